"""The matcher without its plumbing: packets in capture order in, committed decisions out. It is told the time."""

import contextlib
import logging
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import msgspec

from sthog.cues.catalogue import SCORES
from sthog.durations import DAY_S
from sthog.identity.candidates import CandidateFinder
from sthog.identity.changes import Changes, Matched, Moved
from sthog.identity.core import Identifier
from sthog.identity.gallery import Gallery
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Sighting
from sthog.identity.topology import GivenLink, Transit
from sthog.learn.calibration import Calibration
from sthog.localtime import site_timezone
from sthog.matcher.announcer import Announcer
from sthog.matcher.intake import Arrival
from sthog.matcher.records import Record, decode_record
from sthog.matcher.site_files import NamedCameras
from sthog.matcher.tally import Tally
from sthog.store.counting import EMPTY_S
from sthog.store.damage import DAMAGE
from sthog.store.erasure import forget, is_erased
from sthog.store.merges import Lead, Merge
from sthog.store.site import Kind, Store
from sthog.store.totals import Keeping
from sthog.store.visits import Track
from sthog.wire.packet import Note, Report
from sthog.wire.repeats import put_back
from sthog.wire.shapes import Shapes

log = logging.getLogger(__name__)
OUT_OF_ORDER_S, SLOW_S = 0.05, 3.0  # a packet is late if it is this far behind another's capture, or its own
PROBABLY_THEIRS = 0.25  # the probability from which an undecided track is erased with a person
STALE = -1  # the epoch of a memory that has to be read afresh
_decode_transit = msgspec.msgpack.Decoder(Transit | None).decode


@dataclass(frozen=True)
class Settings:
    """What an operator can set about deciding and keeping."""

    retention_s: float = 3600
    event_retention_s: float = 7 * 86400
    gone_s: float = 300
    links: Mapping[frozenset[str], GivenLink] = field(default_factory=dict)
    calibration: Calibration | None = None  # otherwise the store's, or else the built-in one
    cues: tuple[str, ...] = SCORES
    centring: bool = True
    shapes: Shapes = ()
    empty_s: float = EMPTY_S
    totals_retention_s: float = 400 * DAY_S
    timezone: ZoneInfo | None = None  # otherwise the machine's
    whole_paths: bool = False  # as a case needs them: a report holds only the start of a path and its last seconds

    @property
    def named_cameras(self) -> list[NamedCameras]:
        linked = (camera for pair in self.links for camera in pair)
        return [NamedCameras("links", linked), NamedCameras("zones", (shape.camera for shape in self.shapes))]

    def keeping(self, time_of_day: float) -> Keeping:
        return Keeping(self.timezone or site_timezone(), time_of_day - self.totals_retention_s)


KEEP_ALL = Settings(retention_s=math.inf, event_retention_s=math.inf, gone_s=math.inf)  # for work on what is stored


class UndecidableError(Exception):
    """Deciding one packet has failed halfway, so its transaction must be made again without it."""

    def __init__(self, place: int) -> None:
        self.place = place


class Matcher:
    """Keeps an `Identifier` in step with the store, and commits what it decides together with the events."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.offsets: dict[str, float] = {}  # of each camera/boot's clock
        self.late_packets = 0
        self.damaged: set[tuple[Kind, str]] = set()  # records that could not be read
        self._epoch = self._enrolled = STALE
        self._tally = Tally(store, settings.shapes, settings.retention_s, settings.empty_s)
        self.catch_up()

    @property
    def gallery(self) -> Gallery:
        return self.identifier.gallery

    def _start_afresh(self) -> None:
        settings = self.settings
        calibration = settings.calibration or installed_calibration(self.store)
        scorer = Scorer(calibration, settings.cues, by_camera=settings.centring)
        self.identifier = Identifier(
            scorer, retention_s=settings.retention_s, gone_s=settings.gone_s, links=settings.links
        )
        self._announcer = Announcer()
        self._forgotten: dict[str, float] = {}
        self._revision, self._decided = 0, -math.inf

    def catch_up(self) -> None:
        """Read what other processes have written. It takes no lock, so even a long reload holds nobody up."""
        site = self.store.read_site()
        self._read(site.epoch, site.revision, site.time)

    def _read(self, epoch: int, revision: int, now: float) -> None:
        if epoch != self._epoch:
            self._start_afresh()
        known, self._epoch = self._revision, STALE  # so that a failure on the way leads to a full reload
        for kind, key, body in self.store.changes(known, revision) if revision > known else ():
            try:
                self._restore(kind, key, body, now)
            except DAMAGE as error:
                log.warning("setting aside the store's damaged %s %r: %s", kind, key, error)
                self.damaged.add((kind, key))
        self.gallery.settle()
        self._epoch, self._revision = epoch, revision

    def _restore(self, kind: Kind, key: str, body: bytes, now: float) -> None:
        if kind == "sighting":
            record = decode_record(body)
            if (sighting := record.sighting(key)).end > now - self.settings.retention_s:
                _ = sighting.descriptions  # damage must show before the gallery is touched
                self.identifier.restore(sighting)
                self._announcer.restore(key, record.announced)
        elif kind == "transit" and "/" in key:
            self.identifier.topology.put(key, _decode_transit(body))
        elif kind == "transit":
            self.identifier.topology.put_unnamed(key, _decode_transit(body))
        elif kind in ("boot", "forgotten"):
            (self.offsets if kind == "boot" else self._forgotten)[key] = msgspec.msgpack.decode(body)

    def recount_damage(self) -> None:
        """What was set aside expires as it would have."""
        self.damaged = {record for record in self.damaged if self.store.get(*record) is not None}

    @contextlib.contextmanager
    def transaction(self, now: float, skew: float) -> Iterator[None]:
        """Within it, memory is in step with the store, and `commit` may be called."""
        if self.store.database.shared or self._epoch == STALE:
            self.catch_up()
        steps, late_packets = None, self.late_packets
        try:
            with self.store.transaction():
                site = self.store.site
                self._read(site.epoch, site.revision - 1, site.time)
                self.identifier.number_after(site.person)
                site.time, site.skew, steps = max(site.time, now), skew, self.identifier.steps
                yield
                site.person = self.identifier.last_person
            self._revision = site.revision
        except BaseException:
            if steps not in (None, self.identifier.steps):  # memory has run ahead of the store
                self._epoch, self.late_packets = STALE, late_packets
            raise

    def process(
        self, arrivals: list[Arrival], settled: float, skew: float = 0, offsets: Mapping[str, float] = {}
    ) -> list[str | None]:
        """Decide and commit. Returns, for each packet, why it is refused, or None if it is stored."""
        refusals: list[str | None] = [None] * len(arrivals)
        while True:
            try:
                with self.transaction(max([settled, *(max(each.time, each.received) for each in arrivals)]), skew):
                    for key, offset in offsets.items():
                        self.store.put("boot", key, self.store.site.time, offset)
                    if self._enrolled != self._epoch:
                        self._tally.enrol()
                    self._tally.begin()
                    self._take_all(arrivals, refusals, settled)
                    self._tally.finish()
                    self.commit(self.identifier.advance(settled))
            except UndecidableError as error:
                log.exception("deciding a packet from %r has failed", arrivals[error.place].camera)
                refusals[error.place] = f"it could not be decided: {type(error.__cause__).__name__}"
            else:
                self._enrolled = self._epoch
                return refusals

    def _take_all(self, arrivals: list[Arrival], refusals: list[str | None], settled: float) -> None:
        known = self.store.known_packets([(arrival.boot, arrival.sequence) for arrival in arrivals])
        for place, arrival in enumerate(arrivals):
            if not refusals[place] and (arrival.boot, arrival.sequence) not in known:
                self.commit(self.identifier.advance(arrival.time))
                try:
                    refusals[place] = self._take(arrival, settled)
                except MemoryError:  # no fault of the packet's, which must not be lost for it
                    raise
                except Exception as error:
                    raise UndecidableError(place) from error

    def _take(self, arrival: Arrival, settled: float) -> str | None:
        """It reads and writes only memory, so whatever it raises is this packet's own failure."""
        report, earlier = arrival.report, self.gallery.sightings.get(arrival.track)
        if earlier and earlier.camera != arrival.camera:
            return "its boot id belongs to another camera"
        end = (report.point if isinstance(report, Note) else report.path[-1]).time + arrival.offset
        now = max(self._decided, arrival.time)
        if end <= max(now, min(settled, arrival.received or now)) - self.settings.retention_s:
            return "older than the retention time"
        if isinstance(report, Note):
            return self._take_note(arrival, report, earlier.person if earlier else None)
        return self._take_report(arrival, report, earlier, now)

    def _take_note(self, arrival: Arrival, note: Note, person: int | None) -> str | None:
        if not (shape := self._tally.shape_of(arrival.camera, note)):
            return f"the matcher's zones file has no {note.name!r} for this camera"
        self.store.add_packet(arrival.boot, arrival.sequence, arrival.time)
        if not is_erased(self._forgotten, arrival.track, arrival.camera, note.start + arrival.offset):
            self._tally.take(arrival, note, shape, person, late=arrival.received - arrival.time > SLOW_S)
        return None

    def _take_report(self, arrival: Arrival, report: Report, earlier: Sighting | None, now: float) -> str | None:
        track = arrival.track
        sighting = Sighting(
            track,
            arrival.camera,
            put_back(report, earlier.report) if earlier else report,
            offset=arrival.offset,
            sequence=arrival.sequence,
            heard=arrival.received,
        )
        try:
            _ = sighting.descriptions
        except ValueError as error:
            return f"a cue is damaged: {error}"
        self.store.add_packet(arrival.boot, arrival.sequence, arrival.time)
        outdated = earlier and earlier.sequence > arrival.sequence
        if not outdated and not is_erased(self._forgotten, track, arrival.camera, sighting.start):
            late = arrival.time < self._decided - OUT_OF_ORDER_S or arrival.received - arrival.time > SLOW_S
            self.late_packets, self._decided = self.late_packets + late, now
            self._tally.saw(sighting.start, sighting.end)
            for point in report.path if self.settings.whole_paths else ():
                if not earlier or point.time + arrival.offset > earlier.end:
                    box = point.left, point.top, point.width, point.height
                    self.store.add_place(track, point.time + arrival.offset, box)
            self.commit(self.identifier.observe(sighting, now, late=late), late=late)
        return None

    def forget(self, person: int) -> int:
        """Erase a person, with the undecided tracks that were probably theirs. Returns how many tracks that was."""
        self.catch_up()
        finder, now = CandidateFinder(self.gallery, self.identifier.topology), self.store.site.time
        undecided = [sighting for sighting in self.gallery.sightings.values() if sighting.person is None]
        # Weighed before the lock is taken, since it may be slow.
        chances = {sighting.id: finder.chances(sighting, now) for sighting in undecided}

        def probably_of(numbers: Collection[int]) -> Iterator[str]:
            for track, own in chances.items():
                if sum(own.get(number, 0) for number in numbers) >= PROBABLY_THEIRS:
                    yield track

        return forget(self.store, person, probably_of=probably_of)

    def commit(self, changes: Changes, *, late: bool = False) -> None:
        """Add the changes and their events to the open transaction."""
        store, skew = self.store, self.store.site.skew
        for outcome in changes.outcomes:
            for event in self._announcer.events(outcome, skew, late=late):
                store.add_event(event, outcome.sighting.end)
        for merge in self._merges(changes):
            store.add_merge(merge)
        for track, sighting in changes.sightings.items():
            store.put("sighting", track, sighting.end, Record.of(sighting, self._announcer.of(track)))
            decision, times = sighting.decision, (sighting.start, sighting.end, skew)
            evidence = (msgspec.json.encode(part).decode() for part in (decision.cues, decision.context))
            store.put_track(Track(track, decision.person, sighting.camera, *times, decision.probability, *evidence))
        for key in changes.outdated_transits:
            store.drop("transit", key)
        for key, transit in changes.transits.items():
            # Its key names tracks, so it ages with the first of them.
            named = filter(None, map(self.gallery.sightings.get, key.split("/")))
            store.put("transit", key, min((sighting.end for sighting in named), default=store.site.time), transit)
        for track in changes.expired:
            self._announcer.drop(track)

    def _merges(self, changes: Changes) -> Iterator[Merge]:
        """Each number that has lost all its live tracks, the latest track last."""
        moves = (outcome for outcome in changes.outcomes if isinstance(outcome, Matched | Moved))
        for move in sorted(moves, key=lambda outcome: outcome.sighting.end):
            if move.was and move.was not in self.gallery.people:
                whole = isinstance(move, Moved) and move.person is not None
                yield Merge(move.was, Lead(move.sighting.id, move.person), move.sighting.end, whole)


def installed_calibration(store: Store) -> Calibration:
    """The site's own, or else the built-in one."""
    stored = store.get("setting", "calibration")
    return Calibration.from_bytes(stored) if stored else Calibration.load()
