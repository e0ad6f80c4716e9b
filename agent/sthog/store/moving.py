"""Copies a site from one store to another."""

from sthog.errors import UserError
from sthog.store.database import Database
from sthog.store.schema import PAGE_ROWS, TABLES


def move(source: Database, target: Database) -> dict[str, int]:
    """Copy a whole site into an unused store, all or nothing. Returns the rows of each table."""
    counts = {}
    with source.transaction(), target.transaction():
        if target.run("SELECT revision FROM site")[0][0]:
            raise UserError(f"the store {target.name} is in use: a site moves only into an empty one")
        for table in TABLES:
            target.run(f"DELETE FROM {table}")
            counts[table], last = 0, 0
            sql = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
            while rows := source.run(sql, last, PAGE_ROWS):
                target.insert(table, [row[1:] for row in rows])
                counts[table], last = counts[table] + len(rows), rows[-1][0]
    return counts
