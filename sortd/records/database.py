"""The records' SQLite file: its schema, and how it is opened."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sortd.model.errors import InputError

DATABASE_NAME = "records.sqlite"
RESERVE_NAME = "reserve"
RESERVE_BYTES = 1 << 20

# A release adds a step and never edits one. The schema's version is the number of steps taken.
MIGRATIONS = [
    """
    -- What many pieces have in common is stored once, which keeps rows and totals small.
    CREATE TABLE kinds (
        id INTEGER PRIMARY KEY, recipe_version TEXT, state TEXT NOT NULL, class TEXT, best TEXT,
        earned_lane TEXT, lane TEXT, outcome TEXT NOT NULL, reason TEXT
    );
    CREATE INDEX kinds_by_version ON kinds (recipe_version);
    CREATE TABLE pieces (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, batch INTEGER NOT NULL,
        boot INTEGER NOT NULL, sequence INTEGER NOT NULL, frame_id INTEGER, timestamp_ns INTEGER,
        length_mm REAL, confidence REAL, vision_ms REAL, latency_ms REAL, kind INTEGER NOT NULL
    );
    CREATE INDEX pieces_by_time ON pieces (time);
    CREATE TABLE totals (
        batch INTEGER, kind INTEGER, pieces INTEGER NOT NULL, PRIMARY KEY (batch, kind)
    ) WITHOUT ROWID;
    CREATE TABLE batches (
        id INTEGER PRIMARY KEY, name TEXT, started REAL NOT NULL, ended REAL,
        first_piece INTEGER NOT NULL, last_piece INTEGER
    );
    CREATE TABLE gaps (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, batch INTEGER NOT NULL,
        after_piece INTEGER NOT NULL, pieces INTEGER, cause TEXT NOT NULL
    );
    CREATE TABLE alarms (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, batch INTEGER NOT NULL, name TEXT NOT NULL,
        event TEXT NOT NULL, detail TEXT NOT NULL
    );
    CREATE INDEX alarms_by_batch ON alarms (batch);
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL
    );
    CREATE TABLE versions (
        version TEXT PRIMARY KEY, recipe TEXT NOT NULL, pass TEXT, last_used REAL NOT NULL
    );
    CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE VIEW records AS
        SELECT pieces.id, time, batch, boot, sequence, frame_id, timestamp_ns, length_mm,
            confidence, vision_ms, latency_ms, recipe_version, state, class, best, earned_lane,
            lane, outcome, reason
        FROM pieces JOIN kinds ON kinds.id = kind;
    """,
]


def open_for_writing(state: Path) -> sqlite3.Connection:
    """Creates the database, or brings it up to this release's schema."""
    state.mkdir(parents=True, exist_ok=True)
    path = state / DATABASE_NAME
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        version = schema_version(database, path)
        if version == 0:
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
        database.execute("PRAGMA journal_mode = WAL")
        # Commits are few and large, so each can afford to survive a power cut.
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 4194304")
        for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
            database.executescript(f"BEGIN; {step}; PRAGMA user_version = {number}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def room_to_open(state: Path) -> Iterator[None]:
    """Even to read, SQLite needs 32 kB for its log's index. A spare file holds that much back."""
    reserve = state / RESERVE_NAME
    with suppress(OSError):
        reserve.unlink()
    try:
        yield
    finally:
        # Random, so that it takes room on a disk that compresses. A full disk takes what fits.
        with suppress(OSError):
            reserve.write_bytes(os.urandom(RESERVE_BYTES))


def open_for_reading(state: Path) -> sqlite3.Connection:
    """A connection that can run beside the daemon's, and changes no record."""
    path = state / DATABASE_NAME
    try:
        path.stat()
        database = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False
        )
        try:
            if schema_version(database, path) < len(MIGRATIONS):
                open_for_writing(state).close()
        except BaseException:
            database.close()
            raise
    except FileNotFoundError:
        remedy = "They begin when the line first runs. Check `state` in the line file."
        raise InputError("there are no records", remedy, str(path)) from None
    except (OSError, sqlite3.Error) as error:
        remedy = "Run this as the daemon's user. If the file is damaged, restore a backup."
        raise InputError(f"cannot read the records: {error}", remedy, str(path)) from None
    database.row_factory = sqlite3.Row
    return database


def schema_version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        cause = f"the records have schema {version}, and this sortd knows up to {len(MIGRATIONS)}"
        raise InputError(cause, "Install the newer sortd that wrote them.", str(path))
    return version


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def set_aside(state: Path, stamp: str) -> Path:
    """Moves a damaged database out of the way, where it can still be salvaged."""
    folder = state / f"damaged-{stamp}"
    folder.mkdir(exist_ok=True)
    for part in state.glob(f"{DATABASE_NAME}*"):
        part.rename(folder / part.name)
    return folder
