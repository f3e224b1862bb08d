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
    """
    ALTER TABLE kinds ADD confirmed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE kinds ADD escaped INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE kinds ADD answered INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE kinds ADD grade TEXT;
    ALTER TABLE kinds ADD seen_whole INTEGER;
    ALTER TABLE pieces ADD pieces INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE pieces ADD offset_mm REAL NOT NULL DEFAULT 0.0;
    ALTER TABLE pieces ADD x REAL;
    ALTER TABLE pieces ADD y REAL;
    ALTER TABLE pieces ADD lab_l REAL;
    ALTER TABLE pieces ADD lab_a REAL;
    ALTER TABLE pieces ADD lab_b REAL;
    ALTER TABLE pieces ADD seen_length_mm REAL;
    ALTER TABLE pieces ADD width_mm REAL;
    ALTER TABLE pieces ADD defects INTEGER;
    ALTER TABLE pieces ADD rule TEXT;
    CREATE TABLE tone_sums (
        batch INTEGER NOT NULL, recipe_version TEXT NOT NULL, class TEXT NOT NULL,
        slabs INTEGER NOT NULL, l_sum REAL NOT NULL, a_sum REAL NOT NULL, b_sum REAL NOT NULL,
        PRIMARY KEY (batch, recipe_version, class)
    );
    ALTER TABLE gaps ADD duration_s REAL;
    ALTER TABLE changes ADD summary TEXT;
    CREATE TABLE states (id INTEGER PRIMARY KEY, time REAL NOT NULL, state TEXT NOT NULL);
    CREATE INDEX states_by_time ON states (time);
    CREATE INDEX alarms_by_time ON alarms (time);
    CREATE INDEX changes_by_time ON changes (time);
    DROP VIEW records;
    CREATE VIEW records AS
        SELECT pieces.id, time, batch, boot, sequence, frame_id, timestamp_ns, length_mm,
            confidence, vision_ms, latency_ms, recipe_version, state, class, best, earned_lane,
            lane, outcome, reason, confirmed, escaped, pieces, offset_mm, x, y,
            grade, seen_whole, lab_l, lab_a, lab_b, seen_length_mm, width_mm, defects, rule
        FROM pieces JOIN kinds ON kinds.id = kind;
    """,
    """
    ALTER TABLE pieces ADD across_mm REAL;
    DROP VIEW records;
    CREATE VIEW records AS
        SELECT pieces.id, time, batch, boot, sequence, frame_id, timestamp_ns, length_mm,
            confidence, vision_ms, latency_ms, recipe_version, state, class, best, earned_lane,
            lane, outcome, reason, confirmed, escaped, pieces, offset_mm, x, y,
            grade, seen_whole, lab_l, lab_a, lab_b, seen_length_mm, width_mm, defects, rule,
            across_mm
        FROM pieces JOIN kinds ON kinds.id = kind;
    """,
    """
    ALTER TABLE pieces ADD read_from_y INTEGER;
    ALTER TABLE pieces ADD read_to_y INTEGER;
    DROP VIEW records;
    CREATE VIEW records AS
        SELECT pieces.id, time, batch, boot, sequence, frame_id, timestamp_ns, length_mm,
            confidence, vision_ms, latency_ms, recipe_version, state, class, best, earned_lane,
            lane, outcome, reason, confirmed, escaped, pieces, offset_mm, x, y,
            grade, seen_whole, lab_l, lab_a, lab_b, seen_length_mm, width_mm, defects, rule,
            across_mm, read_from_y, read_to_y
        FROM pieces JOIN kinds ON kinds.id = kind;
    """,
]


def open_for_writing(state: Path) -> sqlite3.Connection:
    state.mkdir(parents=True, exist_ok=True)
    return open_file(state / DATABASE_NAME)


def open_file(path: Path) -> sqlite3.Connection:
    """Creates the database, or brings it up to this release's schema."""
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
def reserve_released(state: Path) -> Iterator[None]:
    """A spare file holds back room to open the records on a full disk, and to write the last."""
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
