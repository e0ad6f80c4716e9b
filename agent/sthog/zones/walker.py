"""One person's way through a camera's shapes, over however many tracks it takes."""

import collections
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sthog.wire.packet import Note
from sthog.zones.footing import HIDDEN_SHARE, steadied
from sthog.zones.geometry import Place
from sthog.zones.rules import Crossing, Stay
from sthog.zones.steps import Step

PACE_STEPS = 5  # over which the velocity is taken


@dataclass(frozen=True)
class Bridging:
    """When a new track carries on from one that has broken off. Heights are the person's."""

    hidden_s: float = 5.0
    standing_s: float = 15.0  # for someone who was keeping still
    suspected_s: float = 60.0  # while something that has not yet moved stands in their place
    still_heights_s: float = 0.15
    coast_s: float = 1.5  # for how long they are taken to have walked on
    reach_heights: float = 0.5
    reach_heights_s: float = 0.25
    farthest_heights: float = 1.5
    size_ratio: float = 1.5
    overlap_s: float = 0.5  # by which the new track may have begun before the old was last seen


class Walker:
    def __init__(self, crossings: list[Crossing], stays: list[Stay], first: Step) -> None:
        self.crossings, self.stays = crossings, stays
        self._steps = collections.deque([first], PACE_STEPS)
        self._unsteadied: Step | None = None  # the last, as its box has it

    @property
    def last(self) -> Step:
        return self._steps[-1]

    @property
    def velocity(self) -> Place:
        first, last = self._steps[0], self.last
        seconds = last.time - first.time or math.inf
        return (last.feet[0] - first.feet[0]) / seconds, (last.feet[1] - first.feet[1]) / seconds

    def follow(self, steps: Iterable[Step]) -> Iterator[Note]:
        for step in steps:
            if step.time >= self.last.time:
                self._steps.append(steadied(step, self.last))
                self._unsteadied = step
                yield from self._judge(self.last)

    def catch_up(self) -> Iterator[Note]:
        """The track has ended, so no later step will bring the steadied feet to where they were last seen."""
        step, self._unsteadied = self._unsteadied, None
        if step and step.occlusion < HIDDEN_SHARE:
            self._steps[-1] = step
            yield from self._judge(step)

    def _judge(self, step: Step) -> Iterator[Note]:
        for crossing in self.crossings:
            yield from crossing.follow(step)
        for stay in self.stays:
            yield from stay.follow(step)

    def end(self) -> Iterator[Note]:
        yield from self.catch_up()
        for stay in self.stays:
            yield from stay.end(self.last)

    def is_still(self, limits: Bridging) -> bool:
        return math.hypot(*self.velocity) < limits.still_heights_s * self.last.height

    def way_out(self, limits: Bridging) -> Step | None:
        """The step on to the picture's edge, if they were last seen walking out there."""
        first, last = self._steps[0], self.last
        sunk = last.box[1] - first.box[1]  # with the feet below the picture, only the head shows the way
        if last.is_on_bottom and sunk > limits.still_heights_s * last.height * (last.time - first.time):
            return last
        beyond = self.last.at_side()
        outward = beyond and (beyond.feet[0] - self.last.aspect / 2) * self.velocity[0] > 0
        return beyond if outward and not self.is_still(limits) else None

    def miss(self, step: Step, limits: Bridging) -> float:
        """How far a new track's step is from where this person could be. Up to 1, it may be theirs."""
        last, gap_s = self.last, step.time - self.last.time
        small, large = sorted((last.height, step.height))
        if gap_s < -limits.overlap_s or large > limits.size_ratio * small:
            return math.inf
        if gap_s > limits.coast_s and step.is_at_edge and not last.is_at_edge:  # the next caller, who has just come
            return math.inf
        coast_s = min(max(gap_s, 0), limits.coast_s)
        ahead = [at + speed * coast_s for at, speed in zip(last.feet, self.velocity, strict=True)]
        # Only someone who keeps their place is waited for any longer than one who is hidden.
        walked_s = max(gap_s, 0) if gap_s <= limits.hidden_s else 0
        reach = min(limits.reach_heights + limits.reach_heights_s * walked_s, limits.farthest_heights)
        return min(math.dist(step.feet, ahead), math.dist(step.feet, last.feet)) / (reach * large)
