"""Writing the records. Entries wait in memory until a commit succeeds."""

import json
import sqlite3
import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sortd.model.alarms import Alarm
from sortd.records import salvage
from sortd.records.database import DATABASE_NAME, open_for_writing

MAX_WAITING_PIECES = 200_000  # about 100 MB, or five minutes of the fastest line
MAX_WAITING_EVENTS = 20_000
PIECES_PER_COMMIT = 20_000
DAMAGED = "damaged-records"  # a gap's cause


class PieceOutcome(NamedTuple):
    """How a piece was judged and what became of it."""

    recipe_version: str | None
    state: str
    class_name: str | None
    best: str | None
    earned_lane: str | None
    lane: str | None
    outcome: str
    reason: str | None
    confirmed: bool = False
    escaped: bool = False
    answered: bool = False  # its lane was given to a PLC that sorts, and never reports back
    grade: str | None = None
    seen_whole: bool | None = None  # None unless it is a slab


@lru_cache(maxsize=4096)
def for_totals(kind: PieceOutcome) -> PieceOutcome:
    """Without what totals ignore, so that they stay few however many versions have run."""
    return kind._replace(
        recipe_version=None, state="", best=None, earned_lane=None, confirmed=False, seen_whole=None
    )


KIND_COLUMNS = ", ".join(PieceOutcome._fields).replace("class_name", "class")


@lru_cache(maxsize=4096)
def _shared(kind: PieceOutcome) -> PieceOutcome:
    """One copy for all the pieces that wait, which halves their memory."""
    return kind


class Measurements(NamedTuple):
    """What is one piece's own."""

    boot: int
    sequence: int
    frame_id: int | None = None
    timestamp_ns: int | None = None
    length_mm: float | None = None
    confidence: float | None = None
    vision_ms: float | None = None
    latency_ms: float | None = None
    pieces: int = 1
    offset_mm: float = 0.0
    x: float | None = None
    y: float | None = None
    across_mm: float | None = None
    read_from_y: int | None = None
    read_to_y: int | None = None
    lab_l: float | None = None  # this and the rest are a slab's
    lab_a: float | None = None
    lab_b: float | None = None
    seen_length_mm: float | None = None
    width_mm: float | None = None
    defects: int | None = None
    rule: str | None = None


_ADD_PIECE = (
    f"INSERT INTO pieces (id, time, batch, kind, {', '.join(Measurements._fields)})"
    f" VALUES (?, ?, ?, ?{', ?' * len(Measurements._fields)})"
)


@dataclass
class _Waiting:
    pieces: list[tuple[int, float, int, Measurements, PieceOutcome]] = field(default_factory=list)
    totals: Counter[tuple[int, PieceOutcome]] = field(default_factory=Counter)
    statements: list[tuple[str, tuple[object, ...]]] = field(default_factory=list)
    memory: dict[str, str] = field(default_factory=dict)


class RecordWriter:
    """Adding never touches the disk and never fails. One thread calls the rest."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self.damage: str | None = None  # the last that was found, in words
        if found := salvage.find_damage(state):
            folder = salvage.replace_with(salvage.copy_what_is_readable(state), state)
            self.damage = _in_words(found, folder)
        self.was_intact = not found and (state / DATABASE_NAME).exists()
        self._database = database = open_for_writing(state)
        self._lock = threading.RLock()
        self._waiting = _Waiting()
        self._kind_ids: dict[PieceOutcome, int] = {}
        self._unwritten = 0
        try:
            # After damage, the highest id that is left in each table. Later ones are given again.
            self.salvaged_ends = self._last_ids() if found else {}
            self._memory = dict(database.execute("SELECT key, value FROM memory"))
            newest = self._value("SELECT max(id) FROM pieces")
            self.last_piece: int = max(newest or 0, self.recall(salvage.PIECE_FLOOR) or 0)
            self.batch: int = self._value("SELECT max(id) FROM batches") or 0
            is_open = self._value("SELECT ended IS NULL FROM batches WHERE id = ?", self.batch)
        except BaseException:
            database.close()
            raise
        if not is_open:
            self.start_batch(None)
        if found:
            self.add_gap(None, DAMAGED)
        self.identity: str = self.recall("identity") or uuid.uuid4().hex[:12]
        self.remember("identity", self.identity)

    def add_piece(self, seen: float, measurements: Measurements, kind: PieceOutcome) -> None:
        kind = _shared(kind)
        with self._lock:
            self._waiting.totals[self.batch, kind] += measurements.pieces
            if len(self._waiting.pieces) < MAX_WAITING_PIECES:
                self.last_piece += 1
                self._waiting.pieces.append((self.last_piece, seen, self.batch, measurements, kind))
            else:
                self._unwritten += measurements.pieces

    @property
    def waiting_pieces(self) -> int:
        return self._waiting.totals.total()

    @property
    def has_waiting_events(self) -> bool:
        return bool(self._waiting.statements)

    def add_gap(self, pieces: int | None, cause: str, began: float | None = None) -> None:
        """With `began`, it has lasted from then until now."""
        now = time.time()
        self._later(
            "INSERT INTO gaps VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            *(began or now, self.batch, self.last_piece, pieces, cause, began and now - began),
        )

    def count_gap(self, after_piece: int, pieces: int) -> None:
        """Fills in a gap whose size was not known when it was noticed."""
        self._later(
            "UPDATE gaps SET pieces = ? WHERE id ="
            " (SELECT max(id) FROM gaps WHERE after_piece = ? AND pieces IS NULL)",
            *(pieces, after_piece),
        )

    def add_alarm_event(self, name: str, event: str, detail: str) -> None:
        self._later(
            "INSERT INTO alarms VALUES (NULL, ?, ?, ?, ?, ?)",
            *(time.time(), self.batch, name, event, detail),
        )

    def add_change(self, who: str, what: str, summary: str | None = None) -> None:
        statement = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?)"
        self._later(statement, time.time(), who, what, summary)

    def add_state(self, state: str) -> None:
        self._later("INSERT INTO states VALUES (NULL, ?, ?)", time.time(), state)

    def add_version(self, version: str, recipe: str, pass_name: str | None) -> None:
        self._later(
            "REPLACE INTO versions VALUES (?, ?, ?, ?)", version, recipe, pass_name, time.time()
        )

    def start_batch(self, name: str | None) -> None:
        """Ends the open batch. There is always one, so every piece is in exactly one report."""
        with self._lock:
            now = time.time()
            self._later(
                "UPDATE batches SET ended = ?, last_piece = ? WHERE id = ? AND ended IS NULL",
                *(now, self.last_piece, self.batch),
                essential=True,
            )
            self.batch += 1
            self.remember("batch", name)
            self._later(
                "REPLACE INTO batches VALUES (?, ?, ?, NULL, ?, NULL)",
                *(self.batch, name, now, self.last_piece + 1),
                essential=True,
            )

    def remember(self, key: str, value: object) -> None:
        """Keeps a JSON value across restarts."""
        text = json.dumps(value)
        with self._lock:
            if self._memory.get(key) != text:
                self._memory[key] = self._waiting.memory[key] = text

    def recall(self, key: str) -> Any:
        return json.loads(self._memory.get(key, "null"))

    def commit(self) -> None:
        """Writes all that waits, or raises `sqlite3.Error` and keeps it."""
        while self._commit_some() == PIECES_PER_COMMIT:
            pass

    def _commit_some(self) -> int:
        waiting = self._waiting
        with self._lock:
            # Bounded, so that retrying on a full disk stays cheap however much has piled up.
            pieces = waiting.pieces[:PIECES_PER_COMMIT]
            if self._unwritten and len(waiting.pieces) < MAX_WAITING_PIECES:
                self.add_gap(self._unwritten, Alarm.DISK_FULL)
                self._unwritten = 0
            taken = _Waiting(
                pieces, waiting.totals.copy(), waiting.statements.copy(), waiting.memory.copy()
            )
        try:
            with self._database:
                self._write(taken)
        except BaseException:
            self._kind_ids.clear()  # the newest were rolled back
            raise
        with self._lock:
            del waiting.pieces[: len(pieces)]
            del waiting.statements[: len(taken.statements)]
            waiting.totals -= taken.totals
            waiting.memory = dict(waiting.memory.items() - taken.memory.items())
        return len(pieces)

    def _write(self, taken: _Waiting) -> None:
        for statement, values in taken.statements:
            self._database.execute(statement, values)
        self._database.executemany("REPLACE INTO memory VALUES (?, ?)", taken.memory.items())
        self._database.executemany(
            _ADD_PIECE,
            [
                (number, seen, batch, self._kind_id(kind), *measurements)
                for number, seen, batch, measurements, kind in taken.pieces
            ],
        )
        self._database.executemany(
            "INSERT INTO totals VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET pieces = pieces + excluded.pieces",
            [(batch, self._kind_id(kind), n) for (batch, kind), n in taken.totals.items()],
        )
        self._database.executemany(
            "INSERT INTO tone_sums VALUES (?, ?, ?, 1, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " slabs = slabs + 1, l_sum = l_sum + excluded.l_sum,"
            " a_sum = a_sum + excluded.a_sum, b_sum = b_sum + excluded.b_sum",
            [
                (batch, kind.recipe_version, kind.class_name, own.lab_l, own.lab_a, own.lab_b)
                for _, _, batch, own, kind in taken.pieces
                if own.lab_l is not None and kind.class_name and kind.recipe_version
            ],
        )

    def _kind_id(self, kind: PieceOutcome) -> int:
        if kind not in self._kind_ids:
            slots = ", ".join("?" * len(kind))
            self._kind_ids[kind] = self._value(
                f"SELECT id FROM kinds WHERE ({KIND_COLUMNS}) IS ({slots})", *kind
            ) or self._value(f"INSERT INTO kinds VALUES (NULL, {slots}) RETURNING id", *kind)
        return self._kind_ids[kind]

    def trim(self, limit_bytes: int) -> bool:
        """Drops some of the oldest entries if the file is too big, and says whether it did.

        Totals and batches stay, so old reports outlive their pieces.
        """
        if self._value("PRAGMA page_count") * self._value("PRAGMA page_size") <= limit_bytes:
            return False
        step = min(PIECES_PER_COMMIT, max(1, limit_bytes // 2000))
        with self._database as database:
            # The newest piece stays, so that its id is never given out again.
            dropped = database.execute(
                "DELETE FROM pieces WHERE id <"
                " min((SELECT min(id) FROM pieces) + ?, (SELECT max(id) FROM pieces))",
                (step,),
            ).rowcount
            for table in ("alarms", "changes", "gaps", "states"):
                dropped += database.execute(
                    f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?", (step,)
                ).rowcount
        self._database.executescript("PRAGMA incremental_vacuum")
        return dropped > 0

    def mend(self, error: sqlite3.Error) -> None:
        """Goes on in a new file, with what can be read of the damaged one and all that waits."""
        copy = salvage.copy_what_is_readable(self._state)
        self._database.close()
        try:
            self.damage = _in_words(str(error), salvage.replace_with(copy, self._state))
        finally:
            self._database = open_for_writing(self._state)
        self._kind_ids.clear()
        self.salvaged_ends = self._last_ids()
        with self._lock:
            self._waiting.memory = self._memory.copy()
            self._later(
                "INSERT INTO batches VALUES (?, ?, ?, NULL, ?, NULL)"
                " ON CONFLICT DO UPDATE SET name = excluded.name, ended = NULL, last_piece = NULL",
                *(self.batch, self.recall("batch"), time.time(), self.last_piece + 1),
                essential=True,
            )
            self.add_gap(None, DAMAGED)

    def close(self) -> None:
        self._database.close()

    def _later(self, statement: str, *values: object, essential: bool = False) -> None:
        # A file name that is not valid text would otherwise fail every later commit.
        values = tuple(
            value.encode(errors="replace").decode() if isinstance(value, str) else value
            for value in values
        )
        with self._lock:
            if essential or len(self._waiting.statements) < MAX_WAITING_EVENTS:
                self._waiting.statements.append((statement, values))

    def _last_ids(self) -> dict[str, int]:
        tables = ("pieces", "alarms", "gaps", "batches")
        return {table: self._value(f"SELECT max(id) FROM {table}") or 0 for table in tables}

    def _value(self, query: str, *values: object) -> Any:
        rows = self._database.execute(query, values).fetchall()
        return rows[0][0] if rows else None


def _in_words(damage: str, folder: Path) -> str:
    return f"{DATABASE_NAME}: {damage}. The damaged file is kept in {folder}."
