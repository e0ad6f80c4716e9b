"""SQLite and PostgreSQL behind the few calls that the store needs."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sthog.errors import UserError
from sthog.wire.broker import is_loopback

IN_MEMORY = ":memory:"
BUSY_MS = 5000  # how long SQLite waits for another process
OWN_TABLES = {"schema_version", "site", "records", "packets", "events"}  # that every version of the store has
Row = tuple[Any, ...]


class StoreError(UserError):
    """The store cannot be used just now. Nothing of the failed transaction was kept."""


class Database:
    """One connection. Statements mark their values with `?`."""

    shared = False  # whether several matchers may use it
    name: str  # safe to show
    location: str  # may hold a password
    _connection: Any
    _errors: type[Exception]
    types: dict[str, str]  # and the other words that differ between the two
    _begin_reading = "BEGIN"

    def run(self, sql: str, *values: object) -> list[Row]:
        with self._named_errors():
            cursor = self._connection.execute(self._dialect(sql), values)
            return list(cursor.fetchall()) if cursor.description else []

    def run_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            with self._named_errors():
                self._connection.cursor().executemany(self._dialect(sql), rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def _dialect(self, sql: str) -> str:
        return sql

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise StoreError(f"the store {self.name} fails: {str(error).splitlines()[0]}") from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the site's one write lock."""
        try:
            self._begin()
            yield
            self.run("COMMIT")
        except BaseException:
            with contextlib.suppress(StoreError):  # a full disk or a lost connection has rolled back already
                self.run("ROLLBACK")
            raise

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """For reading only: all that is read shows the store at one moment, and no writer is held up."""
        self.run(self._begin_reading)
        try:
            yield
        finally:
            with contextlib.suppress(StoreError):
                self.run("ROLLBACK")

    def _begin(self) -> None:
        raise NotImplementedError

    def now(self) -> float:
        raise NotImplementedError

    def tables(self) -> set[str]:
        raise NotImplementedError

    def scrub(self, *, wait: bool) -> bool:
        """Remove the bytes of deleted rows from the files. False if a reader is in the way."""
        raise NotImplementedError

    def close(self) -> None:
        self._connection.close()


class Sqlite(Database):
    def __init__(self, path: Path, *, new: bool = False) -> None:
        """Unless it is `new`, the file must be a store already. Any other is left as it is."""
        self.name, self._errors, self.types = (
            str(path),
            sqlite3.Error,
            {"real": "REAL", "blob": "BLOB", "join": "GROUP_CONCAT"},
        )
        if not new and not path.stat().st_size:  # SQLite would take it for a new one, and delete its log
            raise StoreError(f"the store {path} is empty: restore it, or delete it to number people from 1 again")
        with self._named_errors():
            self._connection = sqlite3.connect(
                path, timeout=BUSY_MS / 1000, isolation_level=None, check_same_thread=False
            )
        if not new and not self.tables() >= OWN_TABLES:
            self.close()
            raise StoreError(f"{path} is not a store of sthog's")
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            self.run(f"PRAGMA {pragma}")

    def _begin(self) -> None:
        self.run("BEGIN IMMEDIATE")

    def now(self) -> float:
        return float(self.run("SELECT (julianday('now') - 2440587.5) * 86400")[0][0])

    def tables(self) -> set[str]:
        return {name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def scrub(self, *, wait: bool) -> bool:
        self.run(f"PRAGMA busy_timeout = {BUSY_MS if wait else 0}")
        try:
            return not self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
        finally:
            self.run(f"PRAGMA busy_timeout = {BUSY_MS}")


class Postgres(Database):
    shared = True
    _begin_reading = (
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '60s';"
        # A report's joins then hash in memory. Sorting a week's tracks by their ids takes three times as long.
        " SET LOCAL work_mem = '32MB'; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off"
    )
    LOCK = 0x5374686F67

    def __init__(self, url: str) -> None:
        try:
            import psycopg  # noqa: PLC0415
        except ImportError:
            raise UserError("a PostgreSQL store needs the extra named postgres: pip install '.[postgres]'") from None
        self._library, self._url, self._errors = psycopg, url, psycopg.Error
        self.types = {"real": "DOUBLE PRECISION", "blob": "BYTEA", "join": "STRING_AGG"}
        try:
            parts = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:
            raise UserError("the store's URL must look like postgresql://USER@HOST:PORT/DATABASE") from None
        self.name = f"postgresql://{str(parts.get('host', '')).rpartition('@')[2]}"
        self._settings = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 5}
        hosts = str(parts.get("host", "/")).split(",")
        if "sslmode" not in parts and not all(host.startswith("/") or is_loopback(host) for host in hosts):
            self._url += (
                f"{'&' if '?' in url else '?'}sslmode=verify-full"  # libpq's default would settle for plain text
            )
        self._connect()

    def _connect(self) -> None:
        with self._named_errors():
            self._connection = self._library.connect(self._url, autocommit=True, **self._settings)  # type: ignore[arg-type]
            # A matcher that freezes while it holds the lock is thrown out, and the others go on.
            self._connection.execute("SET idle_in_transaction_session_timeout = '3s'")

    def run(self, sql: str, *values: object) -> list[Row]:
        if self._connection.closed and sql not in ("COMMIT", "ROLLBACK") and not self._within:
            self._connect()
        return super().run(sql, *values)

    _within = False

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with super().transaction():
                yield
        finally:
            self._within = False

    def _dialect(self, sql: str) -> str:
        return sql.replace("?", "%s")

    def _begin(self) -> None:
        self.run("BEGIN")
        self._within = True  # a new connection now would write outside the transaction
        self.run("SELECT pg_advisory_xact_lock(?)", self.LOCK)

    def now(self) -> float:
        return float(self.run("SELECT EXTRACT(EPOCH FROM clock_timestamp())")[0][0])

    def tables(self) -> set[str]:
        return {
            name
            for (name,) in self.run("SELECT tablename FROM pg_tables WHERE schemaname = ANY(current_schemas(FALSE))")
        }

    def scrub(self, *, wait: bool) -> bool:
        return True  # autovacuum reclaims the rows; docs/privacy.md says what that leaves
