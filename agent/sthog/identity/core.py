"""The way into this package: reports, corrections and the time go in, and `Changes` come out."""

import heapq
from collections.abc import Mapping, Sequence

from sthog.errors import UserError
from sthog.identity.changes import Changes
from sthog.identity.gallery import Gallery
from sthog.identity.ledger import Ledger
from sthog.identity.resolver import Resolver, Thresholds
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Sighting, Stage
from sthog.identity.topology import GivenLink, Topology

SILENT_S = 45  # an open track that has not been heard of for this long has lost its agent or its link
APART_TRACKS = 200  # of a person, that a correction names as someone else
FOLLOWING_TRACKS = 10  # later ones that are looked at again after a correction


class CorrectionError(UserError):
    """The correction cannot be made, and nothing has changed."""


class Identifier:
    """Who is who at one site. It owns each track's life, and leaves who it is to the resolver."""

    def __init__(
        self,
        scorer: Scorer,
        *,
        retention_s: float,
        gone_s: float,
        links: Mapping[frozenset[str], GivenLink] = {},
        thresholds: Thresholds | None = None,
    ) -> None:
        self.gallery, self.topology = Gallery(scorer), Topology(links)
        self.steps = 0  # goes up before anything is changed, so a caller can tell whether a failure left a mark
        self._retention_s, self._gone_s = retention_s, gone_s
        self._ledger = Ledger(self.gallery, self.topology)
        self._resolver = Resolver(self.gallery, self.topology, self._ledger, thresholds or Thresholds())
        self._timers: list[tuple[float, str]] = []

    @property
    def last_person(self) -> int:
        return self._ledger.last_person

    def number_after(self, person: int) -> None:
        """Numbers up to this one have been given, perhaps to people who are no longer in the gallery."""
        self._ledger.last_person = max(self._ledger.last_person, person)

    def restore(self, sighting: Sighting) -> None:
        """Take in a sighting as it was decided before, or elsewhere."""
        self.gallery.put(sighting)
        self.number_after(sighting.person or 0)
        self._set_timer(sighting)

    def observe(self, sighting: Sighting, now: float, *, late: bool = False) -> Changes:
        """Take a track's newest report. `late` says that later captures may have been decided without it."""
        self.steps += 1
        self._ledger.put(sighting)
        self._resolver.reported(sighting, now, late=late)
        if sighting.report.final and sighting.stage is Stage.OPEN:
            self._ledger.close(sighting)
        self._set_timer(sighting)
        return self._ledger.take()

    def split(self, tracks: Sequence[str], now: float) -> Changes:
        """An operator says that these tracks of one person are someone else. They get the next number."""
        if not tracks or not all(track in self.gallery.sightings for track in tracks):
            raise CorrectionError(
                "that track's description has expired or been erased, so it can no longer be corrected"
            )
        first, *rest = leaving = [self.gallery.sightings[track] for track in tracks]
        staying = [view for view in self.gallery.people.get(first.person or 0, ()) if view not in leaving]
        if not staying:
            raise CorrectionError("that track is matched to no other")
        self.steps += 1
        person = self._ledger.new_person(first, 1)
        for sighting in rest:
            self._ledger.move(sighting, person)
        for sighting in leaving:
            self._ledger.keep_apart(sighting, staying[-APART_TRACKS:])
            self._ledger.record_walk(sighting, None)
        for view in [view for view in staying if view.start > first.start][-FOLLOWING_TRACKS:]:
            self._resolver.consider(view, now)  # it may have been matched for its likeness to those
        return self._ledger.take()

    def has_timers(self, now: float) -> bool:
        """Whether `advance` may have something to do."""
        while self._timers and self._timers[0][1] not in self.gallery.sightings:
            heapq.heappop(self._timers)
        return bool(self._timers) and self._timers[0][0] < now

    def advance(self, now: float) -> Changes:
        """Let time pass: silent tracks are closed, people go, and descriptions expire."""
        while self.has_timers(now):
            self.steps += 1
            due, track = heapq.heappop(self._timers)
            sighting = self.gallery.sightings[track]
            if due < self._due(sighting):  # a later report has a timer of its own
                continue
            if sighting.stage is Stage.GONE:
                self._ledger.expire(sighting)
                continue
            if sighting.stage is Stage.OPEN:
                self._ledger.close(sighting)
                if sighting.person is None:  # nothing more will come to wait for
                    self._resolver.consider(sighting, now)
            else:
                self._ledger.retire(sighting)
            self._set_timer(sighting)
        return self._ledger.take()

    def _set_timer(self, sighting: Sighting) -> None:
        heapq.heappush(self._timers, (self._due(sighting), sighting.id))

    def _due(self, sighting: Sighting) -> float:
        """When the track's stage is over."""
        expiry = sighting.end + self._retention_s
        if sighting.stage is Stage.OPEN:  # from its arrival, or each report of a backlog would time out in turn
            return min(sighting.heard + SILENT_S, expiry)
        return min(sighting.end + self._gone_s, expiry) if sighting.stage is Stage.CLOSED else expiry
