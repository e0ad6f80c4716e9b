"""The matcher without its plumbing: packets in capture order in, committed decisions out. It is told the time."""

import contextlib
import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from sthog.cues.catalogue import SCORES
from sthog.identity.gallery import Gallery
from sthog.identity.resolver import Identities
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Record, Sighting
from sthog.identity.topology import Topology, Transit
from sthog.learn.calibration import Calibration
from sthog.matcher.announcer import Announcer
from sthog.matcher.intake import Arrival
from sthog.matcher.links import GivenLink
from sthog.store.erasure import EVERY_CAMERA
from sthog.store.site import Store
from sthog.wire.replies import boot_text

ABANDONED_S = 45  # an open track that has had no report for this long has lost its agent
_decode_record = msgspec.msgpack.Decoder(Record).decode
_decode_transit = msgspec.msgpack.Decoder(Transit | None).decode


@dataclass(frozen=True)
class Settings:
    retention_s: float = 3600
    event_retention_s: float = 7 * 86400
    gone_s: float = 300
    links: Mapping[frozenset[str], GivenLink] = field(default_factory=dict)
    calibration: Calibration | None = None  # otherwise the store's, or else the built-in one
    cues: tuple[str, ...] = SCORES
    centring: bool = True


class Matcher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.offsets: dict[str, float] = {}  # of each camera/boot's clock
        self.late_packets = 0
        self._announcer, self._epoch = Announcer(store), -1
        self.catch_up()

    def _start_afresh(self) -> None:
        stored = self.store.get("setting", "calibration")
        calibration = self.settings.calibration or (Calibration.from_bytes(stored) if stored else Calibration.load())
        self.gallery = Gallery(Scorer(calibration, self.settings.cues, by_camera=self.settings.centring))
        self._topology = Topology(self.settings.links)
        self._identities = Identities(self.store, self.gallery, self._topology, self._announcer)
        self._timers: list[tuple[float, str]] = []
        self._forgotten: dict[str, float] = {}
        self._revision, self._decided = 0, -math.inf
        self.present: set[int] = set()

    def catch_up(self) -> None:
        """Read what other processes have written. It takes no lock, so even a long reload holds nobody up."""
        site = self.store.read_site()
        self._apply(site.epoch, site.revision, site.time)

    def _apply(self, epoch: int, revision: int, now: float) -> None:
        if epoch != self._epoch:
            self._start_afresh()
        known, self._epoch = self._revision, -1  # so that a failure on the way leads to a full reload
        for kind, key, body in self.store.changes(known, revision) if revision > known else ():
            if kind == "sighting":
                sighting = Sighting(key, _decode_record(body))
                if sighting.end > now - self.settings.retention_s:
                    self._put(sighting)
            elif kind == "transit":
                self._topology.put(key, _decode_transit(body))
            elif kind in ("boot", "forgotten"):
                (self.offsets if kind == "boot" else self._forgotten)[key] = msgspec.msgpack.decode(body)
        self.gallery.settle()
        self._epoch, self._revision = epoch, revision

    @contextlib.contextmanager
    def _transaction(self, now: float, skew: float) -> Iterator[None]:
        if self.store.database.shared or self._epoch < 0:
            self.catch_up()
        changed = False
        try:
            with self.store.transaction():
                site, changed = self.store.site, True
                self._apply(site.epoch, site.revision - 1, site.time)
                site.time, site.skew = max(site.time, now), skew
                yield
            self._revision = site.revision
        except BaseException:
            if changed:  # memory has run ahead of the store
                self._epoch = -1
            raise

    def process(
        self, arrivals: list[Arrival], settled: float, skew: float = 0, offsets: Mapping[str, float] = {}
    ) -> list[str | None]:
        """Decide and commit. Returns, for each packet, why it is refused, or None if it is stored."""
        with self._transaction(max([settled, *(arrival.time for arrival in arrivals)]), skew):
            for key, offset in offsets.items():
                self.store.put("boot", key, self.store.site.time, offset)
            known = self.store.known_packets([(arrival.boot, arrival.sequence) for arrival in arrivals])
            refusals = [None if (a.boot, a.sequence) in known else self._take(a, settled) for a in arrivals]
            self._announcer.late = False
            self._advance(settled)
        return refusals

    def has_timers(self, settled: float) -> bool:
        while self._timers and self._timers[0][1] not in self.gallery.sightings:
            heapq.heappop(self._timers)
        return bool(self._timers) and self._timers[0][0] < settled

    def split(self, track: str, now: float, skew: float) -> int:
        with self._transaction(now, skew):
            return self._identities.split(track)

    def _take(self, arrival: Arrival, settled: float) -> str | None:
        track = f"{boot_text(arrival.boot)}-{arrival.report.track}"
        self._announcer.late = False
        self._advance(arrival.time)
        earlier, now = self.gallery.sightings.get(track), max(self._decided, arrival.time)
        changes = {"sequence": arrival.sequence, "offset": arrival.offset, "report": arrival.report}
        if earlier and earlier.camera != arrival.camera:
            return "its boot id belongs to another camera"
        record = msgspec.structs.replace(earlier.record, **changes) if earlier else Record(arrival.camera, **changes)  # type: ignore[arg-type]
        sighting = Sighting(track, record)
        if sighting.end <= max(now, min(settled, arrival.received or now)) - self.settings.retention_s:
            return "older than the retention time"
        try:
            _ = sighting.descriptions
        except ValueError as error:
            return f"a cue is damaged: {error}"
        self.store.add_packet(arrival.boot, arrival.sequence, arrival.time)
        erased_at = max(self._forgotten.get(f"camera/{name}", -math.inf) for name in (arrival.camera, EVERY_CAMERA))
        if (
            track in self._forgotten
            or sighting.start <= erased_at
            or (earlier and earlier.record.sequence > arrival.sequence)
        ):
            return None
        self._announcer.late = arrival.time < self._decided - 0.05 or arrival.received - arrival.time > 3
        self.late_packets += self._announcer.late
        self._decided = now
        record.gone = False
        self._put(sighting)
        # Between a track's first seconds and its end, a sure decision is not worth going over again.
        sure = earlier and earlier.report.clear_s > 3 and record.person and record.probability > 0.95
        if sighting.report.final or not sure:
            self._identities.consider(sighting, now)
        if sighting.report.final and not record.closed:
            self._close(sighting)
        self._announcer.save(sighting)
        self._note_presence(sighting)
        return None

    def _put(self, sighting: Sighting) -> None:
        self.gallery.put(sighting)
        self._note_presence(sighting)
        heapq.heappush(self._timers, (self._next_timer(sighting), sighting.id))

    def _note_presence(self, sighting: Sighting) -> None:
        if sighting.person and not sighting.record.gone:
            self.present.add(sighting.person)

    def people_present(self) -> int:
        views = self.gallery.people
        self.present = {
            person for person in self.present if not all(view.record.gone for view in views.get(person, ())[-20:])
        }
        return len(self.present)

    def _close(self, sighting: Sighting) -> None:
        sighting.record.closed = True
        self._announcer.say("left", sighting)

    def _next_timer(self, sighting: Sighting) -> float:
        record, settings = sighting.record, self.settings
        wait = (
            settings.retention_s
            if record.gone
            else settings.gone_s
            if record.closed or record.report.final
            else ABANDONED_S
        )
        return sighting.end + min(wait, settings.retention_s)

    def _advance(self, now: float) -> None:
        while self._timers and self._timers[0][0] < now:
            due, track = heapq.heappop(self._timers)
            sighting = self.gallery.sightings.get(track)
            if sighting is None or due < self._next_timer(sighting):  # a later report has a timer of its own
                continue
            if sighting.record.gone:
                self.gallery.remove(sighting)
                continue
            if not sighting.record.closed:
                self._close(sighting)
            else:
                sighting.record.gone = True
                if sighting.person and all(view.record.gone for view in reversed(self.gallery.people[sighting.person])):
                    self._announcer.say("gone", sighting)
                    self.present.discard(sighting.person)
                self._announcer.save(sighting)
            heapq.heappush(self._timers, (self._next_timer(sighting), track))
