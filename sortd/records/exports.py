"""Records as CSV that a spreadsheet opens safely: no cell can be taken for a formula."""

import codecs
import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from defusedcsv import csv

from sortd.model.reasons import Fate
from sortd.records.history import History, Row

PIECES_PER_CHUNK = 20_000  # each is its own read, so a long export holds up no checkpoint
_OWN = ["id", "time_utc", "batch", "boot", "sequence", "frame_id", "timestamp_ns"]
_MEASURED = {"length_mm": 2, "confidence": 4, "vision_ms": 3, "latency_ms": 3}  # decimals
_SHARED = ["recipe", "pass", "recipe_version", "state", "class", "best", "earned_lane", "lane"]
_SHARED += ["outcome", "reason", "confirmed", "escaped", "grade", "seen_whole"]
_PLACED = {"pieces": 0, "offset_mm": 2, "x": 1, "y": 1}
_PLACED |= {"lab_l": 2, "lab_a": 2, "lab_b": 2, "seen_length_mm": 1, "width_mm": 1, "defects": 0}
_PLACED |= {"across_mm": 2}
COLUMNS = [*_OWN, *_MEASURED, *_SHARED, *_PLACED]


def _figures(decimals: dict[str, int]) -> list[str]:
    return [f"iif({name} IS NULL, '', printf('%.{n}f', {name}))" for name, n in decimals.items()]


_TIME = "strftime('%Y-%m-%d %H:%M:%f', time, 'unixepoch')"
_CELLS = [
    *("pieces.id", _TIME, "batch", "boot", "sequence", "frame_id", "timestamp_ns"),
    *(*_figures(_MEASURED), "cells", *_figures(_PLACED)),
]
_LINE = ",".join(["%s"] * len(_CELLS)) + "\r\n"
# Text is escaped once for each kind, and SQLite joins the lines. That is several times faster
# than a CSV writer, and leaves the interpreter free for the service's other threads.
_CHUNK = f"""
    SELECT CAST(group_concat(printf('{_LINE}', {", ".join(_CELLS)}), '') AS BLOB)
    FROM pieces CROSS JOIN kind_cells ON kind_cells.id = kind
    WHERE pieces.id BETWEEN ? AND ? AND +time >= ? AND +time < ?
"""


def pieces_csv(
    state: Path,
    batch: int | None = None,
    since: float = 0,
    until: float = float("inf"),
    threads: int = 1,
) -> Iterator[bytes]:
    """A line for each piece, and one with the outcome `gap` wherever pieces have no record."""
    with ExitStack() as stack:
        readers = [stack.enter_context(History(state)) for _ in range(threads)]
        pool = stack.enter_context(ThreadPoolExecutor(threads))
        first, last = _id_range(readers[0], batch, since, until)
        gaps = readers[0].rows(
            f"SELECT *, {_TIME} AS time_utc FROM gaps"
            " WHERE batch = coalesce(?, batch) AND time >= ? AND time < ? ORDER BY after_piece",
            *(batch, since, until),
        )
        _escape_kinds(readers)

        def chunk(reader: History, ids: range) -> bytes:
            bounds = (ids.start, ids.stop - 1, since, until)
            return reader.database.execute(_CHUNK, bounds).fetchone()[0] or b""

        yield codecs.BOM_UTF8 + _lines([COLUMNS]).encode()  # Excel needs the mark to read UTF-8
        for gap in [*gaps, None]:
            ids = range(first, (min(gap["after_piece"], last) if gap else last) + 1)
            chunks = [
                ids[at : at + PIECES_PER_CHUNK] for at in range(0, len(ids), PIECES_PER_CHUNK)
            ]
            for at in range(0, len(chunks), threads):  # a round at a time, which bounds the memory
                yield from pool.map(chunk, readers, chunks[at : at + threads])
            first += len(ids)
            if gap:
                cells = {"time_utc": gap["time_utc"], "batch": gap["batch"], "outcome": "gap"}
                cells["reason"] = describe_gap(gap)
                yield _lines([[cells.get(column) for column in COLUMNS]]).encode()


def report_csv(report: Row) -> bytes:
    """A batch's totals, one figure a line."""
    totals = report["totals"]
    sections = {
        "total": {name: totals[name] for name in ("pieces", *Fate, "escaped", "answered")},
        "lane": totals["lanes"],
        "class": totals["classes"],
        "grade": totals["grades"],
        "reason": totals["reasons"],
        **{
            f"lane in {pass_label(each)}": each["totals"]["lanes"]
            for each in several_passes(report)
        },
        "recipe": {f"{use['recipe']} {use['version']}": use["pieces"] for use in report["recipes"]},
    }
    batch = [report["id"], report["name"]]
    rows: list[list[object]] = [["batch", "batch_name", "section", "name", "pieces", "share"]]
    for section, counts in sections.items():
        for name, pieces in counts.items():
            is_share = section != "total" or name not in ("pieces", Fate.TEACHING)
            whole = totals["to_sort"] if is_share else totals["pieces"]
            rows.append([*batch, section, name, pieces, round(pieces / (whole or 1), 4)])
    rows += [[*batch, "gap", gap["cause"], gap["pieces"], None] for gap in report["gaps"]]
    return codecs.BOM_UTF8 + _lines(rows).encode()


def several_passes(report: Row) -> list[Row]:
    """Nothing if there was only one, whose totals are the batch's."""
    return report["passes"] if len(report["passes"]) > 1 else []


def pass_label(used: Row) -> str:
    return " / ".join(filter(None, (used["recipe"], used["pass"])))


def describe_gap(gap: Row) -> str:
    count = "an unknown number of" if gap["pieces"] is None else gap["pieces"]
    return f"{gap['cause']}: {count} pieces have no record"


def _id_range(history: History, batch: int | None, since: float, until: float) -> tuple[int, int]:
    query = "SELECT (SELECT min(id) FROM pieces), (SELECT max(id) FROM pieces)"
    if since > 0 or until < float("inf"):
        # After a clock step, times are not in the order of the ids.
        query = "SELECT min(id), max(id) FROM pieces WHERE time >= :since AND time < :until"
    first, last = history.database.execute(query, {"since": since, "until": until}).fetchone()
    first, last = first or 1, last or 0
    if batch is not None:
        found = history.batch(batch)
        first = max(first, found["first_piece"])
        last = last if found["last_piece"] is None else min(last, found["last_piece"])
    return first, last


def _escape_kinds(readers: list[History]) -> None:
    kinds = readers[0].rows(
        f"SELECT id, {', '.join(_SHARED)} FROM kinds LEFT JOIN versions ON version = recipe_version"
    )
    escaped = [(kind.pop("id"), _lines([kind.values()]).removesuffix("\r\n")) for kind in kinds]
    for reader in readers:
        with reader.database as database:
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("CREATE TEMP TABLE kind_cells (id INTEGER PRIMARY KEY, cells TEXT)")
            database.executemany("INSERT INTO kind_cells VALUES (?, ?)", escaped)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Some spreadsheets skip leading blanks before they look for a formula.
    csv.writer(text).writerows(
        [cell.lstrip() if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()
