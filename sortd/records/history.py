"""Reading the records. No query here takes longer as the pieces pile up."""

import sqlite3
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Self

from sortd.model.errors import InputError
from sortd.records.database import open_for_reading
from sortd.records.tone_colours import tone_colours
from sortd.records.totals import summarise
from sortd.records.writer import KIND_COLUMNS, PieceOutcome, for_totals

Row = dict[str, Any]  # rows.py describes each kind

# A wide belt that is overloaded leaves many gaps a second, so people are shown one a minute.
_MERGED_GAPS = """(
    SELECT min(id) AS id, min(time) AS time, batch, min(after_piece) AS after_piece, pieces, cause,
        iif(count(*) > 1, max(time) - min(time), duration_s) AS duration_s
    FROM gaps
    GROUP BY batch, cause, iif(coalesce(pieces, duration_s) IS NULL, CAST(time / 60 AS INT), -id)
)"""
_EVENTS = {
    "alarms": "'alarm' AS kind, 'sortd' AS who, name AS code, event, detail",
    "changes": "'change' AS kind, who, coalesce(summary, what) AS code, '' AS event, '' AS detail",
    _MERGED_GAPS: "'gap' AS kind, 'sortd' AS who, cause AS code, '' AS event,"
    " coalesce(CAST(pieces AS TEXT), '') AS detail",
    "states": "'state' AS kind, 'sortd' AS who, state AS code, '' AS event, '' AS detail",
}


class NotFoundError(InputError):
    """Something was asked for by a name or number that nothing has."""


class History:
    """One reader's view. Times are seconds since 1970, and lists run from old to new."""

    def __init__(self, state: Path) -> None:
        self.database: sqlite3.Connection = open_for_reading(state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def pieces(self, after: int | None = None, limit: int = 100) -> list[Row]:
        """The pieces that follow an id, or without one the newest."""
        return [*map(_with_booleans, self._page("records", after, limit))]

    def pieces_before(self, time: float, before_id: int, limit: int = 100) -> list[Row]:
        """The newest that were seen before a time. Those of that very time need a lower id."""
        found = self.rows(
            "SELECT * FROM records WHERE time <= ? AND (time < ? OR id < ?)"
            " ORDER BY time DESC, id DESC LIMIT ?",
            *(time, time, before_id, limit),
        )
        return [*map(_with_booleans, reversed(found))]

    def piece(self, number: int) -> Row:
        """With the names of its recipe, pass and batch."""
        query = (
            "SELECT records.*, recipe, pass, batches.name AS batch_name FROM records"
            " LEFT JOIN versions ON version = recipe_version"
            " LEFT JOIN batches ON batches.id = batch WHERE records.id = ?"
        )
        if found := self._by_id(query, number):
            return _with_booleans(found)
        raise NotFoundError(f"there is no piece {number}", "The oldest make room for new ones.")

    def pieces_in_frame(self, timestamp_ns: int, time: float, within_s: float) -> list[Row]:
        query = "SELECT id, timestamp_ns, x, y FROM pieces WHERE time BETWEEN ? AND ?"
        span = time - within_s, time + within_s
        return self.rows(f"{query} AND timestamp_ns = ?", *span, timestamp_ns)

    def events(self, before: float, limit: int = 100) -> list[Row]:
        """The newest alarms, changes, gaps and states before a time, in one list."""
        found = [
            row
            for table, columns in _EVENTS.items()
            for row in self.rows(
                f"SELECT time, {columns} FROM {table} WHERE time < ? ORDER BY time DESC LIMIT ?",
                *(before, limit),
            )
        ]
        return sorted(found, key=lambda row: row["time"])[-limit:]

    def alarms(self, after: int | None = None, limit: int = 100) -> list[Row]:
        return self._page("alarms", after, limit)

    def gaps(self, after: int | None = None, limit: int = 100) -> list[Row]:
        return self._page("gaps", after, limit)

    def changes(self, after: int | None = None, limit: int = 100) -> list[Row]:
        return self._page("changes", after, limit)

    def batches(self, after: int | None = None, limit: int = 100) -> list[Row]:
        return [*map(self._with_count, self._page("batches", after, limit))]

    def batches_before(self, time: float, limit: int = 100) -> list[Row]:
        """The newest that began before a time, but for unnamed ones that ended empty."""
        found = self.rows(
            "SELECT * FROM batches WHERE started < ? AND (name IS NOT NULL OR ended IS NULL"
            " OR last_piece >= first_piece) ORDER BY started DESC LIMIT ?",
            *(time, limit),
        )
        return [*map(self._with_count, reversed(found))]

    def versions(self, limit: int = 100) -> list[Row]:
        return self.rows("SELECT * FROM versions ORDER BY last_used DESC LIMIT ?", limit)[::-1]

    def batch(self, number: int) -> Row:
        if found := self._by_id("SELECT * FROM batches WHERE id = ?", number):
            return found
        raise NotFoundError(f"there is no batch {number}", "`sortd batches` lists them.")

    def counts(self, batch: int) -> Counter[PieceOutcome]:
        rows = self.database.execute(
            f"SELECT {KIND_COLUMNS}, sum(pieces) FROM totals JOIN kinds ON id = kind"
            " WHERE batch = ? GROUP BY class, lane, outcome, reason, escaped, answered, grade",
            (batch,),
        )
        return Counter({for_totals(PieceOutcome(*row[:-1])): row[-1] for row in rows})

    def batch_report(self, number: int) -> Row:
        return self.batch(number) | {
            "totals": summarise(self.counts(number)).model_dump(),
            "has_pieces": self.has_pieces(number),
            "passes": self._passes(number),
            "tones": tone_colours(self.database, number),
            "recipes": self.rows(
                "SELECT recipe, pass, version, sum(pieces) AS pieces FROM totals"
                " JOIN kinds ON id = kind JOIN versions ON version = recipe_version"
                " WHERE batch = ? GROUP BY version ORDER BY min(kind)",
                number,
            ),
            "alarms": self.rows(
                "SELECT name, count(*) AS times FROM alarms WHERE batch = ? AND event = 'raised'"
                " GROUP BY name ORDER BY times DESC",
                number,
            ),
            "gaps": self.rows(f"SELECT * FROM {_MERGED_GAPS} WHERE batch = ? ORDER BY id", number),
        }

    def has_pieces(self, batch: int) -> bool:
        """False once the disk limit has taken all of the batch's."""
        oldest = self.database.execute("SELECT min(id) FROM pieces").fetchone()[0]
        last = self.batch(batch)["last_piece"]
        return last is None or oldest is None or last >= oldest or not self.counts(batch)

    def _passes(self, batch: int) -> list[Row]:
        rows = self.database.execute(
            f"SELECT recipe, pass, pieces, {KIND_COLUMNS} FROM totals JOIN kinds ON id = kind"
            " JOIN versions ON version = recipe_version WHERE batch = ? ORDER BY kind",
            (batch,),
        )
        counts: defaultdict[tuple[str, str | None], Counter[PieceOutcome]] = defaultdict(Counter)
        for recipe, pass_name, pieces, *kind in rows:
            counts[recipe, pass_name][PieceOutcome(*kind)] += pieces
        return [
            {"recipe": recipe, "pass": pass_name, "totals": summarise(counted).model_dump()}
            for (recipe, pass_name), counted in counts.items()
        ]

    def rows(self, query: str, *values: object) -> list[Row]:
        found = self.database.execute(query, values)
        names = [column[0] for column in found.description or ()]
        return [dict(zip(names, row, strict=True)) for row in found]

    def _by_id(self, query: str, number: int) -> Row | None:
        return next(iter(self.rows(query, number)), None) if 0 < number < 2**63 else None

    def _with_count(self, batch: Row) -> Row:
        count = "SELECT coalesce(sum(pieces), 0) AS pieces FROM totals WHERE batch = ?"
        return batch | self.rows(count, batch["id"])[0]

    def _page(self, table: str, after: int | None, limit: int) -> list[Row]:
        if after is None:
            return self.rows(f"SELECT * FROM {table} ORDER BY id DESC LIMIT ?", limit)[::-1]
        return self.rows(f"SELECT * FROM {table} WHERE id > ? ORDER BY id LIMIT ?", after, limit)


def _with_booleans(piece: Row) -> Row:
    for column in ("confirmed", "escaped", "seen_whole"):
        piece[column] = None if piece[column] is None else bool(piece[column])
    return piece
