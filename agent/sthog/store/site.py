"""What the matcher keeps. Its working state is a log of records that any matcher can read and catch up on."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from sthog.errors import UserError
from sthog.store.database import TABLES, Database, Row
from sthog.wire.events import Event

Kind = Literal["sighting", "transit", "boot", "forgotten", "setting"]
ID_MARGIN_S = 86400  # packet ids outlive their descriptions, so that no resend is taken for news


@dataclass
class Site:
    """The row that every transaction reads first."""

    revision: int = 0
    epoch: int = 0  # goes up with each erasure: whoever holds records in memory must then read them afresh
    person: int = 0
    event: int = 0
    time: float = 0
    skew: float = 0  # the wall clock less the site's steady clock


class Store:
    def __init__(self, database: Database) -> None:
        self.database, self.id = database, secrets.token_hex(8)
        self.site = self.read_site()
        self._records: dict[tuple[str, str], Row] = {}
        self._visits: dict[str, Row] = {}
        self._events: list[Row] = []
        self._packets: list[Row] = []
        self._unscrubbed = True

    def read_site(self) -> Site:
        return Site(*self.database.run("SELECT revision, epoch, person, event, time, skew FROM site")[0])

    def claim(self, name: str) -> None:
        """Two sites in one store would take each other's people for their own."""
        self.database.run("UPDATE site SET name = ? WHERE name IS NULL", name)
        if (owner := self.database.run("SELECT name FROM site")[0][0]) != name:
            raise UserError(f"the store {self.database.name} belongs to the site {owner!r}, not {name!r}")

    def steady_start(self) -> float:
        """Where the site's clock stands now. It never runs backwards, whatever the wall clock did meanwhile."""
        return max(time.time() - self.site.skew, self.site.time)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Writes are gathered and made together at the end."""
        self._records, self._visits, self._events, self._packets = {}, {}, [], []
        with self.database.transaction():
            site = self.site = self.read_site()
            site.revision += 1
            yield
            self._flush()
            values = (site.revision, site.epoch, site.person, site.event, site.time, site.skew)
            self.database.run(
                "UPDATE site SET revision = ?, epoch = ?, person = ?, event = ?, time = ?, skew = ?", *values
            )

    def _flush(self) -> None:
        run_many = self.database.run_many
        run_many(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, key)"
            " DO UPDATE SET revision = excluded.revision, time = excluded.time, body = excluded.body",
            [(*key, self.site.revision, when, _packed(body)) for key, (when, body) in self._records.items()],
        )
        run_many("INSERT INTO packets VALUES (?, ?, ?)", self._packets)
        run_many("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING", self._events)
        changes = ("person", "time", "ended", "origin", "transit", "probability", "cues")
        run_many(
            "INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (track) DO UPDATE SET "
            + ", ".join(f"{column} = excluded.{column}" for column in changes),
            list(self._visits.values()),
        )

    def changes(self, after: int, upto: int) -> list[Row]:
        """Kind, key and body of the records written in those revisions, in capture order."""
        rows = self.database.run(
            "SELECT time, kind, key, body FROM records WHERE revision > ? AND revision <= ?", after, upto
        )
        return [row[1:] for row in sorted(rows, key=lambda row: row[:3])]

    def get(self, kind: Kind, key: str) -> bytes | None:
        rows = self.database.run("SELECT body FROM records WHERE kind = ? AND key = ?", kind, key)
        return rows[0][0] if rows else None

    def all_of(self, kind: Kind) -> list[Row]:
        return self.database.run("SELECT key, body FROM records WHERE kind = ? ORDER BY time, key", kind)

    def put(self, kind: Kind, key: str, when: float, body: object) -> None:
        """`body` is encoded as it stands when the transaction ends."""
        self._records[kind, key] = (when, body)

    def drop(self, kind: Kind, key: str) -> None:
        self._records.pop((kind, key), None)
        self.database.run("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)

    def known_packets(self, ids: list[tuple[int, int]]) -> set[tuple[int, int]]:
        pairs = " OR ".join(["(boot = ? AND sequence = ?)"] * len(ids))
        return (
            set(self.database.run(f"SELECT boot, sequence FROM packets WHERE {pairs}", *sum(ids, ()))) if ids else set()
        )

    def add_packet(self, boot: int, sequence: int, when: float) -> None:
        self._packets.append((boot, sequence, when))

    def new_person(self) -> int:
        self.site.person += 1
        return self.site.person

    def add_event(self, event: Event, when: float) -> None:
        self.site.event += 1
        body = msgspec.json.encode(event).decode()
        self._events.append(
            (self.site.event, event.id, event.type, event.track, event.camera, event.person, when, body, self.id)
        )

    def put_visit(self, row: Row) -> None:
        self._visits[row[0]] = row

    def unsent_events(self, after: int, most: int) -> list[Row]:
        sql = "SELECT number, type, body FROM events WHERE sender = ? AND number > ? ORDER BY number LIMIT ?"
        return self.database.run(sql, self.id, after, most)

    def mark_sent(self, numbers: list[int]) -> None:
        if numbers:
            self.database.run(
                f"UPDATE events SET sender = NULL WHERE number IN ({', '.join('?' * len(numbers))})", *numbers
            )

    def adopt_events(self, living: list[str]) -> bool:
        """Take over the unsent events of matchers that are gone. Says whether there were any."""
        orphans = f"sender IS NOT NULL AND sender NOT IN ({', '.join('?' * len(living))})"
        return bool(self.database.run(f"UPDATE events SET sender = ? WHERE {orphans} RETURNING 1", self.id, *living))

    def expire(self, descriptions_before: float, events_before: float) -> None:
        """Delete what is past its time. It writes nothing when nothing is."""
        rules = [
            ("records", "kind = 'sighting' AND time < ?", descriptions_before),
            ("records", "kind = 'forgotten' AND time < ?", descriptions_before - ID_MARGIN_S),
            ("records", "kind = 'boot' AND time < ?", descriptions_before - ID_MARGIN_S),
            ("records", "kind = 'transit' AND LENGTH(body) = 1 AND time < ?", descriptions_before),  # unlearned
            ("packets", "time < ?", descriptions_before - ID_MARGIN_S),
            ("events", "time < ?", events_before),
            ("visits", "time < ?", events_before),
        ]
        due = [rule for rule in rules if self.database.run(f"SELECT 1 FROM {rule[0]} WHERE {rule[1]} LIMIT 1", rule[2])]
        if due:
            with self.database.transaction():
                for table, condition, before in due:
                    self.database.run(f"DELETE FROM {table} WHERE {condition}", before)
        if due or self._unscrubbed:
            self.scrub()

    def scrub(self) -> bool:
        self._unscrubbed = not self.database.scrub()
        return not self._unscrubbed


def _packed(body: object) -> bytes:
    return body if isinstance(body, bytes) else msgspec.msgpack.encode(body)


def move(source: Database, target: Database) -> dict[str, int]:
    """Copy a whole site into an unused store, all or nothing. Returns the rows of each table."""
    counts = {}
    with source.transaction(), target.transaction():
        if target.run("SELECT revision FROM site")[0][0]:
            raise UserError(f"the store {target.name} is in use: a site moves only into an empty one")
        target.run("DELETE FROM site")
        for table in TABLES:
            counts[table], last = 0, 0
            while rows := source.run(f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 2000", last):
                target.run_many(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * (len(rows[0]) - 1))})", [r[1:] for r in rows]
                )
                counts[table], last = counts[table] + len(rows), rows[-1][0]
    return counts
