"""Judges all of one camera's tracks against its lines and zones. It does no I/O and is told the time."""

import collections
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sthog.wire.packet import Note
from sthog.wire.shapes import Line, Shapes, Zone, digest
from sthog.zones.geometry import Area, Fence
from sthog.zones.rules import Crossing, Stay
from sthog.zones.steps import Step
from sthog.zones.walker import Bridging, Walker

EARLY_STEPS = 16  # kept of a track that is not yet known to be a person


class Seen(NamedTuple):
    """A track that was detected in this frame."""

    step: Step
    confirmed: bool
    predecessor: int | None = None  # the track that it was cut from


class Lookout:
    def __init__(self, shapes: Shapes = (), limits: Bridging | None = None) -> None:
        self.shapes, self.digest = shapes, digest(shapes)
        self._limits, self._aspect = limits or Bridging(), 0.0
        self._walkers: dict[int, Walker] = {}  # by their latest track
        self._early: dict[int, collections.deque[Step]] = {}
        self._notes: list[Note] = []

    def take_notes(self) -> list[Note]:
        notes, self._notes = self._notes, []
        return notes

    def inside(self) -> dict[str, int]:
        """How many people are in each zone that has any, by its key."""
        stays = (stay for walker in self._walkers.values() for stay in walker.stays)
        return dict(collections.Counter(stay.zone.key for stay in stays if stay.entered))

    def change(self, shapes: Shapes) -> None:
        """A stay goes on in a zone that is still the same."""
        self.shapes, self.digest = shapes, digest(shapes)
        if self._aspect:
            self._lay_out(self._aspect)
        for walker in self._walkers.values():
            kept = {stay.zone: stay for stay in walker.stays}
            walker.crossings, fresh = self._rules()
            walker.stays = [kept.pop(stay.zone, stay) for stay in fresh]
            self._notes += [note for stay in kept.values() for note in stay.end(walker.last)]
        if not shapes:
            self.finish()

    def watch(self, time: float, seen: Iterable[Seen], alive: Collection[int]) -> None:
        """`alive` are the numbers of all tracks, whether or not they were seen in this frame."""
        newcomers = []
        for step, confirmed, predecessor in seen:
            if step.aspect != self._aspect:
                self.finish()
                self._lay_out(step.aspect)
            if predecessor in self._walkers:
                self._walkers[step.track] = self._walkers.pop(predecessor)
            if walker := self._walkers.get(step.track):
                self._notes += walker.follow([step])
            else:
                self._early.setdefault(step.track, collections.deque(maxlen=EARLY_STEPS)).append(step)
                newcomers += [step.track] * confirmed
        for track in newcomers:
            self._admit(list(self._early.pop(track)), time)
        if seen or self._early:
            self._early = {track: steps for track, steps in self._early.items() if track in alive}
        for track in self._walkers.keys() - alive:
            self._wait_for(track, time)

    def finish(self) -> None:
        """The picture has ended, and with it every stay."""
        self._notes += [note for walker in self._walkers.values() for note in walker.end()]
        self._walkers, self._early = {}, {}

    def _lay_out(self, aspect: float) -> None:
        self._aspect = aspect
        self._fences = [(line, Fence(line.points, aspect)) for line in self.shapes if isinstance(line, Line)]
        self._areas = [(zone, Area(zone.points, aspect)) for zone in self.shapes if isinstance(zone, Zone)]

    def _rules(self) -> tuple[list[Crossing], list[Stay]]:
        return [Crossing(*fence) for fence in self._fences], [Stay(*area) for area in self._areas]

    def _admit(self, steps: list[Step], time: float) -> None:
        """The track carries on for the nearest of those who are missing, or else is someone who has just come."""
        first = steps[0]
        missing = (item for item in self._walkers.items() if item[1].last.time < time)
        miss, earlier = min(((walker.miss(first, self._limits), track) for track, walker in missing), default=(2, 0))
        if miss <= 1:
            walker = self._walkers.pop(earlier)
        else:
            walker = Walker(*self._rules(), first)
            if outside := first.at_side():
                steps.insert(0, outside)
        self._walkers[first.track] = walker
        self._notes += walker.follow(steps)

    def _wait_for(self, track: int, time: float) -> None:
        """Someone whose track has ended is given up once they cannot merely be hidden."""
        walker, limits = self._walkers[track], self._limits
        self._notes += walker.catch_up()
        if way_out := walker.way_out(limits):
            self._notes += walker.follow([way_out])
        elif time - walker.last.time <= self._patience_s(walker):
            return
        self._notes += self._walkers.pop(track).end()

    def _patience_s(self, walker: Walker) -> float:
        limits = self._limits
        if any(walker.miss(steps[0], limits) <= 1 for steps in self._early.values()):
            return limits.suspected_s
        return limits.standing_s if walker.is_still(limits) else limits.hidden_s
