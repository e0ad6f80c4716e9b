"""The way into this package: reports, corrections and the time go in, and `Changes` come out."""

import heapq
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from sthog.errors import UserError
from sthog.identity.candidates import are_two, kept_apart
from sthog.identity.changes import Changes
from sthog.identity.gallery import Gallery
from sthog.identity.ledger import Ledger
from sthog.identity.resolver import Resolver, Thresholds
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Decision, Sighting, Stage
from sthog.identity.suggestions import Chance, Suggester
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
        self._suggester = Suggester(self.gallery, self.topology)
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
        first, *_ = leaving = self._described(tracks)
        staying = [view for view in self.gallery.people.get(first.person or 0, ()) if view not in leaving]
        if not staying:
            raise CorrectionError("that track is matched to no other")
        self.steps += 1
        self._set_apart(leaving, staying)
        for view in [view for view in staying if view.start > first.start][-FOLLOWING_TRACKS:]:
            self._resolver.consider(view, now)  # it may have been matched for its likeness to those
        return self._ledger.take()

    def merge(self, kept: int, dropped: int, link: Sequence[str]) -> Changes:
        """An operator says that two numbers are one person. `link` is the visit at which their journeys meet."""
        visit = [self.gallery.sightings[track] for track in link]
        chance = self._suggester.chance(visit, kept + dropped - (visit[0].person or 0)) if visit else None
        self.steps += 1
        self._unite(list(self.gallery.people.get(dropped, ())), kept)
        for sighting in visit if chance else ():
            self._confirm(sighting, chance)
        return self._ledger.take()

    def confirm(self, tracks: Sequence[str], person: int) -> Changes:
        """An operator says that these tracks are this person's. Whoever was taken for them beside those, is not."""
        visit, views = self._described(tracks), self._views_of(person)
        joining = [sighting for sighting in visit if sighting.person != person]
        beside = [view for view in views if any(are_two(view, sighting, 0) for sighting in joining)]
        chance = self._suggester.chance(visit, person) if joining else None
        self.steps += 1
        self._unite(visit, person)
        if beside:
            self._set_apart(beside, visit)
        for sighting in visit:
            self._confirm(sighting, chance)
        return self._ledger.take()

    def reject(self, tracks: Sequence[str], person: int) -> Changes:
        """An operator says that these tracks, which another has or nobody, are not this person's."""
        visit, views = self._described(tracks), self._views_of(person)
        if visit[0].person == person:
            raise CorrectionError(f"that visit is in person {person}'s journey: split it off instead")
        self.steps += 1
        for sighting in () if kept_apart(visit, views) else visit:
            self._ledger.keep_apart(sighting, views[-APART_TRACKS:])
        return self._ledger.take()

    def reinstate(self, decisions: Mapping[str, Decision]) -> Changes:
        """Put back what these tracks were before a correction."""
        self.steps += 1
        for track, decision in decisions.items():
            self._ledger.overrule(self.gallery.sightings[track], decision)
        return self._ledger.take()

    def _described(self, tracks: Sequence[str]) -> list[Sighting]:
        if not tracks or not all(track in self.gallery.sightings for track in tracks):
            raise CorrectionError(
                "that track's description has expired or been erased, so it can no longer be corrected"
            )
        return [self.gallery.sightings[track] for track in tracks]

    def _views_of(self, person: int) -> list[Sighting]:
        if person not in self.gallery.people:
            raise CorrectionError(f"no description of person {person} is stored")
        return self.gallery.people[person]

    def _set_apart(self, leaving: list[Sighting], others: list[Sighting]) -> None:
        person = self._ledger.new_person(leaving[0], 1)
        for sighting in leaving[1:]:
            self._ledger.move(sighting, person)
        for sighting in leaving:
            self._ledger.overrule(sighting, replace(sighting.decision, confirmed=False))
            self._ledger.keep_apart(sighting, others[-APART_TRACKS:])
            self._ledger.record_walk(sighting, None)

    def _unite(self, joining: list[Sighting], person: int) -> None:
        """It outweighs any earlier word that they are apart."""
        for sighting in joining:
            if sighting.person != person:
                self._ledger.move(sighting, person)
        views = list(self.gallery.people.get(person, ()))
        together = {view.id for view in views}
        for view in (view for view in views if not together.isdisjoint(view.decision.apart)):
            apart = tuple(track for track in view.decision.apart if track not in together)
            self._ledger.overrule(view, replace(view.decision, apart=apart))

    def _confirm(self, sighting: Sighting, chance: Chance | None) -> None:
        evidence = {"verdict": "match", "context": {}, **chance._asdict()} if chance else {}
        self._ledger.overrule(sighting, replace(sighting.decision, confirmed=True, **evidence))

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
