"""What the matcher keeps. Its working state is a log of records that any matcher can read and catch up on."""

import contextlib
import hashlib
import math
import os
import secrets
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from sthog.errors import UserError
from sthog.service import boot_time, kernel_boot
from sthog.store.database import Database, Row
from sthog.store.merges import Merge, is_true
from sthog.store.passages import Passage, Tag, add_passages, add_tags, mark_tags
from sthog.store.totals import Keeping, add_expiring
from sthog.store.unsent import Unsent
from sthog.store.visits import Track, delete_tracks, put_tracks
from sthog.wire.events import Event

Kind = Literal["sighting", "transit", "boot", "forgotten", "merge", "correction", "piece", "setting"]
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
    """One site's records, packet ids, events and tracks, as one matcher uses them."""

    def __init__(self, database: Database) -> None:
        self.database, self.id = database, secrets.token_hex(8)
        self.site, self.unsent = self.read_site(), Unsent(database, self.id)
        self._records: dict[tuple[str, str], Row | None] = {}  # None is to be dropped
        self._tracks: dict[str, Track] = {}
        self._events: list[tuple[Event, float]] = []
        self._passages: list[Passage] = []
        self._tags: list[Tag] = []
        self.tagging = False  # whether events are to name their people's tags
        self.committed_events: list[Event] = []  # of the last transaction
        self._packets: list[Row] = []
        self._places: list[Row] = []
        self._merges: list[Merge] = []
        self.unscrubbed = True  # the files may hold the bytes of deleted rows

    def read_site(self) -> Site:
        return Site(*self.database.run("SELECT revision, epoch, person, event, time, skew FROM site")[0])

    def site_name(self) -> str | None:
        name: str | None = self.database.run("SELECT name FROM site")[0][0]
        return name

    def identity(self) -> str:
        """The same for all matchers on this store. A copy of an SQLite file is another store."""
        place = "" if self.database.shared else f"{socket.gethostname()}:{Path(self.database.name).resolve()}"
        return hashlib.sha256((self.get("setting", "identity") or b"") + os.fsencode(place)).hexdigest()[:16]

    def claim(self, name: str) -> None:
        """Two sites in one store would take each other's people for their own."""
        self.database.run("UPDATE site SET name = ? WHERE name IS NULL", name)
        if (owner := self.site_name()) != name:
            raise UserError(f"the store {self.database.name} belongs to the site {owner!r}, not {name!r}")

    def now_by_wall(self) -> float:
        """The site's clock if the wall clock has not stepped since the last commit. It never runs backwards."""
        return max(time.time() - self.site.skew, self.site.time)

    def now(self) -> float:
        """The site's clock. On the matcher's own machine no step of the wall clock can upset it."""
        stored = self.get("setting", "clock")
        boot, origin = msgspec.msgpack.decode(stored) if stored else (None, 0)
        return max(float(origin + boot_time()), self.site.time) if boot == kernel_boot() else self.now_by_wall()

    def set_clock(self, origin: float, skew: float) -> None:
        """`origin` leads from this machine's `boot_time` to the site's clock."""
        self.put("setting", "clock", 0, (kernel_boot(), origin))
        self.site.skew = skew

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Writes are gathered and made together at the end."""
        self._records, self._tracks, self._events, self._packets, self._merges = {}, {}, [], [], []
        self._passages, self._tags, self._places = [], [], []
        with self.database.transaction():
            site = self.site = self.read_site()
            site.revision += 1
            yield
            self._flush()
            values = (site.revision, site.epoch, site.person, site.event, site.time, site.skew)
            self.database.run(
                "UPDATE site SET revision = ?, epoch = ?, person = ?, event = ?, time = ?, skew = ?", *values
            )
        self.committed_events = [event for event, _ in self._events]

    def _flush(self) -> None:
        database, records = self.database, self._records.items()
        put_tracks(database, list(self._tracks.values()))
        for merge in self._merges:
            if is_true(database, merge):
                self.put("merge", str(merge.dropped), merge.time, merge.lead)
        database.run_many("DELETE FROM records WHERE kind = ? AND key = ?", [key for key, row in records if not row])
        database.run_many(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, key)"
            " DO UPDATE SET revision = excluded.revision, time = excluded.time, body = excluded.body",
            [(*key, self.site.revision, *row) for key, row in records if row],
        )
        database.insert("packets", self._packets)
        database.run_many("INSERT INTO paths VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", self._places)
        add_tags(database, self._tags)
        if self.tagging:
            mark_tags(database, (event for event, _ in self._events))
        # A track that outlives its description starts counting its events again, and an id must stay one event's.
        numbered = enumerate(self._events, self.site.event + 1)
        database.run_many(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
            [
                (n, e.id, e.type, e.track, e.camera, e.person, when, msgspec.json.encode(e).decode(), e.at)
                for n, (e, when) in numbered
            ],
        )
        add_passages(database, self._passages)
        if self._events:
            self.unsent.add_after(self.site.event)
            self.site.event += len(self._events)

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
        self._records[kind, key] = (when, body if isinstance(body, bytes) else msgspec.msgpack.encode(body))

    def drop(self, kind: Kind, key: str) -> None:
        self._records[kind, key] = None

    def known_packets(self, ids: list[tuple[int, int]]) -> set[tuple[int, int]]:
        pairs = " OR ".join(["(boot = ? AND sequence = ?)"] * len(ids))
        return (
            set(self.database.run(f"SELECT boot, sequence FROM packets WHERE {pairs}", *sum(ids, ()))) if ids else set()
        )

    def add_packet(self, boot: int, sequence: int, when: float) -> None:
        self._packets.append((boot, sequence, when))

    def add_event(self, event: Event, when: float) -> None:
        self._events.append((event, when))

    def add_passage(self, passage: Passage) -> None:
        self._passages.append(passage)

    def add_tag(self, tag: Tag) -> None:
        self._tags.append(tag)

    def events_after(self, number: int) -> list[Event]:
        rows = self.database.run("SELECT body FROM events WHERE number > ? ORDER BY number", number)
        return [msgspec.json.decode(body, type=Event) for (body,) in rows]

    def put_track(self, track: Track) -> None:
        self._tracks[track.id] = track

    def add_place(self, track: str, when: float, box: tuple[int, int, int, int]) -> None:
        self._places.append((track, when, *box))

    def add_merge(self, merge: Merge) -> None:
        self._merges.append(merge)

    def renew_lease(self, seconds: float) -> list[str]:
        """Say that this matcher lives. Returns all that have said so within `seconds`, on the database's clock."""
        run, now = self.database.run, self.database.now()
        run("INSERT INTO matchers VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET heard = excluded.heard", self.id, now)
        run("DELETE FROM matchers WHERE heard < ?", now - seconds)
        return sorted({self.id, *(member for (member,) in run("SELECT id FROM matchers"))})

    def end_lease(self) -> None:
        self.database.run("DELETE FROM matchers WHERE id = ?", self.id)

    def expire(self, descriptions_before: float, events_before: float, keeping: Keeping | None = None) -> None:
        """Delete what is past its time, with `keeping` adding it to the totals. It writes nothing when nothing is."""
        totals_before = keeping.before if keeping else -math.inf
        rules = [
            ("records", "kind = 'sighting' AND time < ?", descriptions_before),
            ("records", "kind = 'forgotten' AND time < ?", descriptions_before - ID_MARGIN_S),
            ("records", "kind = 'boot' AND time < ?", descriptions_before - ID_MARGIN_S),
            ("records", "kind = 'transit' AND LENGTH(body) = 1 AND time < ?", descriptions_before),  # unlearned
            ("records", "kind IN ('merge', 'correction') AND time < ?", events_before),
            ("packets", "time < ?", descriptions_before - ID_MARGIN_S),
            ("events", "time < ?", events_before),
            ("tracks", "time < ?", events_before),
            ("tags", "time < ?", events_before),
            ("totals", "unit IN ('hour', 'day') AND began < ?", totals_before),
            ("coverage", "ended < ?", totals_before),
        ]
        due = [rule for rule in rules if self.database.run(f"SELECT 1 FROM {rule[0]} WHERE {rule[1]} LIMIT 1", rule[2])]
        sql = "SELECT key, body FROM records WHERE kind = 'transit' AND time > 0 AND time < ?"
        if aged := due or self.database.run(f"{sql} LIMIT 1", descriptions_before):
            with self.transaction():
                if keeping:
                    add_expiring(self.database, events_before, keeping.timezone)
                for table, condition, before in due:
                    if table == "tracks":
                        delete_tracks(self.database, condition, before)
                    else:
                        self.database.run(f"DELETE FROM {table} WHERE {condition}", before)
                self._unname_transits(self.database.run(f"{sql} ORDER BY time, key", descriptions_before))
        if aged or self.unscrubbed:
            self.scrub(wait=False)

    def _unname_transits(self, rows: list[Row]) -> None:
        """What was learned stays, under a key that gives its order but neither its tracks nor its time."""
        for place, (key, body) in enumerate(rows):
            self.drop("transit", key)
            self.put("transit", f"{self.site.revision:016d}-{place:06d}", 0, body)

    def scrub(self, *, wait: bool) -> bool:
        self.unscrubbed = not self.database.scrub(wait=wait)
        return not self.unscrubbed
