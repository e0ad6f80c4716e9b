"""One person against one shape: when they have crossed a line, and when they enter, linger in and leave a zone."""

import math
from collections.abc import Iterator

from sthog.wire.packet import Note, NoteKind
from sthog.wire.shapes import Line, Zone
from sthog.zones.geometry import Area, Fence, Offset
from sthog.zones.steps import CLEAR_HEIGHTS, Step

SETTLED_S = 3.0  # someone who keeps just inside a zone for this long has entered it
TAGGED_S = 5.0
NARROW_SHARE = 0.5  # of its depth, that is far enough inside a zone too narrow for the usual distance


class Gauge:
    """Measures a path against a shape, and saves the work while the feet cannot have come near it."""

    def __init__(self, outline: Fence | Area) -> None:
        self._outline = outline
        self._feet, self._offset = (0.0, 0.0), Offset(0, (0, 0))

    def offset(self, step: Step) -> Offset:
        if abs(self._offset.distance) - math.dist(self._feet, step.feet) <= CLEAR_HEIGHTS * step.height:
            self._feet, self._offset = step.feet, self._outline.offset(step.feet)
        return self._offset


def _note(kind: NoteKind, name: str, step: Step, seconds: float = 0) -> Note:
    return Note(step.track, step.start, kind, name, step.point, seconds)


class Crossing:
    """Which side of a line someone is on."""

    def __init__(self, line: Line, fence: Fence) -> None:
        self._line, self._fence, self._gauge = line, fence, Gauge(fence)
        self._clearly_in: bool | None = None
        self._last: tuple[Step, bool] | None = None
        self._through = False  # whether the last change of sides was over the line, and not round its end

    def follow(self, step: Step) -> Iterator[Note]:
        offset = self._gauge.offset(step)
        is_in = offset.distance > 0
        if self._last and self._last[1] != is_in:
            self._through = self._fence.is_cut_by((self._last[0].feet, step.feet))
        self._last = step, is_in
        if is_in != self._clearly_in and step.is_clear(offset):
            if self._clearly_in is not None and self._through:
                yield _note("in" if is_in else "out", self._line.name, step)
            self._clearly_in = is_in


class Stay:
    """Whether someone is in a zone, and since when."""

    def __init__(self, zone: Zone, area: Area) -> None:
        self.zone, self.entered = zone, False
        self._gauge, self._enough = Gauge(area), NARROW_SHARE * area.depth
        self._since = math.inf  # of the stay, or before it of being just inside
        self._loitered, self._tagged_track = False, 0

    def follow(self, step: Step) -> Iterator[Note]:
        offset = self._gauge.offset(step)
        if not self.entered:
            yield from self._approach(step, offset)
        elif offset.distance < 0 and step.is_clear(offset):
            yield from self.end(step)
        if self.entered:
            yield from self._linger(step)

    def _approach(self, step: Step, offset: Offset) -> Iterator[Note]:
        self._since = min(self._since, step.time) if offset.distance > 0 else math.inf
        if offset.distance > 0 and step.is_clear(offset, self._enough):
            self._since = step.time
        elif step.time - self._since < SETTLED_S:
            return
        self.entered, self._loitered, self._tagged_track = True, False, 0
        yield _note("entered", self.zone.name, step)

    def _linger(self, step: Step) -> Iterator[Note]:
        zone, seconds = self.zone, step.time - self._since
        # Each track earns the tag for itself, since the one that carries a stay on may be someone else's.
        if zone.tag and step.track != self._tagged_track and min(seconds, step.time - step.start) >= TAGGED_S:
            self._tagged_track = step.track
            yield _note("tagged", zone.name, step)
        if zone.loiter_s and not self._loitered and seconds >= zone.loiter_s:
            self._loitered = True
            yield _note("loitering", zone.name, step, seconds)

    def end(self, step: Step) -> Iterator[Note]:
        if self.entered:
            yield _note("exited", self.zone.name, step, step.time - self._since)
        self.entered, self._since = False, math.inf
