"""Finding damage in the records' file, and making a sound one of what can still be read."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sortd.records.database import DATABASE_NAME, open_file, schema_version

# The line waits for these. Damage among more pieces is found when they are read or trimmed.
CHECKED_WHOLE_BYTES = 50_000_000
MOST_PIECES = 1_000_000
PAGE_BYTES = 4096  # SQLite's default, which sortd keeps
ROWS_AT_ONCE = 4096
LARGEST_ID = 1 << 40
PIECE_FLOOR = "piece floor"  # in `memory`: no id up to this may be given out again
_TABLES = (
    *("memory", "kinds", "batches", "versions", "tone_sums"),
    *("gaps", "alarms", "changes", "states"),
)

# Whatever names a lost row gets a stand-in for it, so that no later row inherits its id.
_STAND_INS = f"""
    DELETE FROM memory WHERE NOT json_valid(value) OR instr(value, char(0));
    INSERT OR IGNORE INTO totals SELECT batch, kind, sum(pieces) FROM pieces GROUP BY batch, kind;
    INSERT OR IGNORE INTO kinds (id, state, outcome) SELECT kind, '', 'unknown' FROM totals;
    INSERT OR IGNORE INTO batches
        SELECT batch, NULL, min(time), max(time), min(id), max(id) FROM pieces GROUP BY batch;
    INSERT OR IGNORE INTO batches SELECT batch, NULL, 0, 0, 1, 0 FROM totals;
    REPLACE INTO memory SELECT '{PIECE_FLOOR}', coalesce(sum(pieces), 0) FROM totals;
"""


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def find_damage(state: Path) -> str | None:
    """What is wrong with the file, if there is one and something is."""
    path = state / DATABASE_NAME
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(path)) as database:
            if schema_version(database, path) == 0 or path.stat().st_size % PAGE_BYTES:
                return "the file is cut short"
            checks = ["PRAGMA quick_check"]
            if path.stat().st_size > CHECKED_WHOLE_BYTES:
                small = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'pieces'"
                checks = [f"PRAGMA quick_check({name})" for (name,) in database.execute(small)]
                database.execute("SELECT max(id) FROM pieces")
            is_sound = all(database.execute(check).fetchone() == ("ok",) for check in checks)
            return None if is_sound else "a part of the file cannot be read"
    except sqlite3.Error as error:
        if is_damage(error):
            return str(error)
        raise


def copy_what_is_readable(state: Path) -> Path:
    """Into a new file, which it returns."""
    damaged = state / DATABASE_NAME
    copy = state / "salvaged.sqlite"
    for part in state.glob(f"{copy.name}*"):
        part.unlink()
    with (
        _without_torn_page(damaged),
        closing(sqlite3.connect(damaged)) as old,
        closing(open_file(copy)) as new,
    ):
        old.execute("PRAGMA writable_schema = ON")  # else a file that is cut short is refused whole
        for table in _TABLES:
            _insert(new, table, _readable_rows(old, table))
        for order in ("ASC", "DESC"):  # this table has no row ids, so it is read from both ends
            with suppress(sqlite3.Error):
                query = f"SELECT * FROM totals ORDER BY batch {order}, kind {order}"
                new.executemany("INSERT OR IGNORE INTO totals VALUES (?, ?, ?)", old.execute(query))
        newest = new.execute("SELECT coalesce(sum(pieces), 0) FROM totals").fetchone()[0]
        with suppress(sqlite3.Error):
            newest = old.execute("SELECT coalesce(max(id), 0) FROM pieces").fetchone()[0]
        _insert(new, "pieces", _readable_rows(old, "pieces", max(0, newest - MOST_PIECES)))
        new.executescript(_STAND_INS)
    return copy


def replace_with(copy: Path, state: Path) -> Path:
    """Returns the folder where the damaged file now is."""
    folder = state / f"damaged-{time.strftime('%Y%m%dT%H%M%S')}"
    folder.mkdir(exist_ok=True)
    for part in state.glob(f"{DATABASE_NAME}*"):
        part.rename(folder / part.name)
    copy.rename(state / DATABASE_NAME)
    return folder


@contextmanager
def _without_torn_page(path: Path) -> Iterator[None]:
    """SQLite would fill a page that is cut short with zeros, and read false rows from it."""
    whole_bytes, torn_bytes = path.stat().st_size // PAGE_BYTES * PAGE_BYTES, b""
    if path.stat().st_size > whole_bytes:
        with path.open("r+b") as file:
            file.seek(whole_bytes)
            torn_bytes = file.read()
            file.truncate(whole_bytes)
    try:
        yield
    finally:
        if torn_bytes and path.stat().st_size == whole_bytes:
            with path.open("ab") as file:
                file.write(torn_bytes)


def _readable_rows(
    database: sqlite3.Connection, table: str, after: int = 0
) -> Iterator[list[sqlite3.Row]]:
    """Steps over what cannot be read: an id at a time, and faster as the hole grows."""
    reader = database.cursor()
    reader.row_factory = sqlite3.Row
    query = f"SELECT rowid AS place, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    limit, skipped = ROWS_AT_ONCE, 0
    while after + skipped < LARGEST_ID:
        try:
            rows = reader.execute(query, (after + skipped, limit)).fetchall()
        except (sqlite3.Error, UnicodeDecodeError):
            skipped += 0 if limit > 1 else 1 + skipped // 200
            limit = max(1, limit // 2)
            continue
        if not rows:
            return
        yield rows
        after = max(rows[-1]["place"], after + skipped + 1)
        limit, skipped = min(2 * limit, ROWS_AT_ONCE), 0


def _insert(database: sqlite3.Connection, table: str, chunks: Iterator[list[sqlite3.Row]]) -> None:
    """By the columns' names, since the damaged file may be of an earlier format."""
    for rows in chunks:
        columns = rows[0].keys()[1:]
        slots = ", ".join("?" * len(columns))
        statement = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({slots})"
        database.executemany(statement, [row[1:] for row in rows])
