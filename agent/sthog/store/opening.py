"""Opens a store by its file name or URL, and brings it up to date."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from sthog.errors import UserError
from sthog.store.database import IN_MEMORY, OWN_TABLES, Database, Postgres, Sqlite
from sthog.store.pieces import latest_zone
from sthog.store.schema import migrate
from sthog.store.site import Store


def open_database(location: str, *, create: bool = True) -> Database:
    if location.startswith(("postgresql://", "postgres://")):
        database: Database = Postgres(location)
        if not create and not database.tables() >= OWN_TABLES:
            database.close()
            raise UserError(f"there is no store at {database.name}")
    elif "://" in location:
        raise UserError("the store must be a file or a postgresql:// URL")
    elif not create and not Path(location).is_file():
        raise UserError(f"there is no store at {location}")
    elif location == IN_MEMORY:
        database = Sqlite(Path(location), new=True)
    else:
        try:
            if not Path(location).exists():
                _create(Path(location).resolve())
            database = Sqlite(Path(location))
        except OSError as error:
            raise UserError(f"cannot keep a store at {location}: {error.strerror}") from None
    database.location = location
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def _create(path: Path) -> None:
    """It gets its name only when it is whole, so an empty file is always a damaged store and never a new one."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder, draft = os.open(path.parent, os.O_RDONLY), path.with_name(f".{path.name}.new")
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if path.exists():  # another process was quicker
            return
        # SQLite would apply a deleted store's log to the new one.
        for file, log in itertools.product((draft, path), ("-wal", "-shm", "-journal")):
            file.with_name(file.name + log).unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with contextlib.closing(Sqlite(draft, new=True)) as database:
            migrate(database)
            database.run("PRAGMA wal_checkpoint(TRUNCATE)")  # closing does it too, but would hide a failure
        draft.rename(path)
        os.fsync(folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def open_store(location: str | Path, site: str | None = None, *, create: bool = True) -> Iterator[Store]:
    """With `site`, the store must be that site's or nobody's yet."""
    with contextlib.closing(open_database(str(location), create=create)) as database:
        store = Store(database)
        if site:
            store.claim(site)
        yield store


def zone_of_case(location: str | None) -> str | None:
    """The name of the time zone that the latest recordings there were read in, if there are any."""
    if location:
        # Whoever opens it next says what is wrong with it.
        with contextlib.suppress(UserError), contextlib.closing(open_database(location, create=False)) as database:
            return latest_zone(database)
    return None
