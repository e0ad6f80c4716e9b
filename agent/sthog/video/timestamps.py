"""Repairs a stream's timestamps. In the long run they are believed; a frame's own is only a hint."""

import collections
import statistics
from collections.abc import Iterable, Iterator
from typing import TypeVar

Picture = TypeVar("Picture")
LONGEST_STALL_S = 5.0  # a longer pause is a gap in the recording, whatever follows it
MOST_AHEAD_S = 0.5  # of the stamps, while a small step back is being made up
RESET_S = 1.0  # a larger step back is a new clock
CATCH_UP = 0.75  # the share of the usual step that time advances by meanwhile
SHORTEST_STEP_S = 0.001
REMEMBERED_STEPS = 64


class Clock:
    """Gives each picture a time in seconds from the first, always later than the one before."""

    def __init__(self, stated_step_s: float) -> None:
        self._steps = collections.deque([stated_step_s] * 4, REMEMBERED_STEPS)
        self._usual = stated_step_s  # the mean, since bunching spoils a median
        self._time = -stated_step_s
        self._offset: float | None = None
        self._stamp: float | None = None
        self._learned_to: float | None = None
        self._unlearned = 0

    def times(self, stamped: Iterable[tuple[float | None, Picture]]) -> Iterator[tuple[float, Picture]]:
        """A picture with an odd stamp is held until the next, which tells what the oddness means."""
        held: tuple[float, Picture] | None = None
        for stamp, picture in stamped:
            if held:
                yield self._advance(held[0], stamp), held[1]
                held = None
            if stamp is None:
                self._time += self._usual
                yield self._time, picture
            elif abs(self._lateness(stamp)) > self._usual / 2:
                held = stamp, picture
            else:
                yield self._advance(stamp, None), picture
        if held:
            yield self._advance(held[0], None), held[1]

    def _lateness(self, stamp: float) -> float:
        due = self._time + self._usual
        if self._offset is None:
            self._offset = due - stamp
        return stamp + self._offset - due

    def _advance(self, stamp: float, following: float | None) -> float:
        usual, late = self._usual, self._lateness(stamp)
        stalled = False
        if following is not None:
            if abs(self._lateness(following) - usual) < abs(late) / 4:  # the next is on time, so this one is a stray
                stamp, late = stamp - late, 0
            stalled = 0 < late < LONGEST_STALL_S and following - stamp < usual / 2
        repeated, self._stamp = stamp == self._stamp, stamp
        self._learn(stamp, bunched=stalled or repeated)
        if late < -RESET_S - usual:
            self._offset, late = self._time + usual - stamp, 0
        step = usual if stalled or (repeated and late < 0) else usual + late
        if step < usual / 2:
            step = max(min(CATCH_UP * usual, step + MOST_AHEAD_S), SHORTEST_STEP_S)
        self._time += step
        return self._time

    def _learn(self, stamp: float, *, bunched: bool) -> None:
        """A bunch tells the rate only when it is over."""
        self._unlearned += 1
        if bunched:
            return
        if self._learned_to is not None and abs(step := (stamp - self._learned_to) / self._unlearned) < LONGEST_STALL_S:
            self._steps.extend([min(max(step, -self._usual), 3 * self._usual)] * min(self._unlearned, REMEMBERED_STEPS))
            self._usual = max(statistics.fmean(self._steps), SHORTEST_STEP_S)
        self._learned_to, self._unlearned = stamp, 0
