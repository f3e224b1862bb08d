import sqlite3
from contextlib import closing

from sortd.records.database import DATABASE_NAME
from sortd.records.salvage import PAGE_BYTES


def first_page(state, table):
    with closing(sqlite3.connect(state / DATABASE_NAME)) as database:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        return database.execute(query, (table,)).fetchone()[0]


def zero_page(state, page):
    with (state / DATABASE_NAME).open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
