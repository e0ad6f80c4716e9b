"""Opens a store by its file name or URL, and brings it up to date."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sthog.errors import UserError
from sthog.store.database import Database, Postgres, Sqlite
from sthog.store.schema import migrate
from sthog.store.site import Store


def open_database(location: str, *, create: bool = True) -> Database:
    if location.startswith(("postgresql://", "postgres://")):
        database: Database = Postgres(location)
    elif "://" in location:
        raise UserError("the store must be a file or a postgresql:// URL")
    elif not create and not Path(location).is_file():
        raise UserError(f"there is no store at {location}")
    else:
        database = Sqlite(Path(location))
    database.location = location
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


@contextlib.contextmanager
def open_store(location: str | Path, site: str | None = None, *, create: bool = True) -> Iterator[Store]:
    """With `site`, the store must be that site's or nobody's yet."""
    with contextlib.closing(open_database(str(location), create=create)) as database:
        store = Store(database)
        if site:
            store.claim(site)
        yield store
