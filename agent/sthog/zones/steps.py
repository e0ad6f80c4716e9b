"""A person's place at one moment, and how clearly it lies on one side of a shape."""

import math
from typing import NamedTuple, Self

from sthog.arrays import Box
from sthog.wire.packet import UNITS, Point
from sthog.zones.geometry import HAIR, Offset, Place

CLEAR_HEIGHTS = 0.15  # of the person, beyond a line or a zone's border
ON_EDGE_HEIGHTS = 0.02  # a box that ends this near the picture's edge is cut off by it
AHEAD = math.cos(math.radians(45))  # an edge stands in for distance only if it lies more ahead than aside


class Step(NamedTuple):
    """One sight of a track. Lengths are in heights of the picture."""

    time: float
    track: int
    start: float  # of the track
    box: Box
    aspect: float
    feet: Place
    occlusion: float  # the share of the box that others cover

    @classmethod
    def of(cls, time: float, track: int, start: float, box: Box, size: tuple[int, int], occlusion: float = 0) -> Self:
        """`box` and `size` are in pixels."""
        left, top, right, bottom = (edge / size[1] for edge in box)
        aspect, cut_off = size[0] / size[1], bottom > 1 - ON_EDGE_HEIGHTS * (bottom - top)
        feet = _within((left + right) / 2, aspect), _within(1 if cut_off else bottom, 1)
        return cls(time, track, start, (left, top, right, bottom), aspect, feet, occlusion)

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def is_on_bottom(self) -> bool:
        return self.feet[1] >= 1 - HAIR

    @property
    def is_at_edge(self) -> bool:
        return self.is_on_bottom or self.at_side() is not None

    @property
    def point(self) -> Point:
        sides = (self.aspect, 1) * 2
        left, top, right, bottom = (
            round(min(max(edge / side, 0), 1) * UNITS) for edge, side in zip(self.box, sides, strict=True)
        )
        return Point(self.time, left, top, right - left, bottom - top)

    def at_side(self) -> Self | None:
        """The same with the feet on the side of the picture that the box touches, if it touches one."""
        margin = ON_EDGE_HEIGHTS * self.height
        for side, gap in ((0, self.box[0]), (self.aspect, self.aspect - self.box[2])):
            if gap < margin:
                return self._replace(feet=(_within(side, self.aspect), self.feet[1]))
        return None

    def is_clear(self, offset: Offset, most: float = math.inf) -> bool:
        """Whether the feet are well to their side of a shape, or as far as the picture lets them be seen."""
        if abs(offset.distance) > min(CLEAR_HEIGHTS * self.height, most):
            return True
        limits = zip(self.feet, offset.away, (self.aspect, 1), strict=True)
        return any((at <= HAIR and way < -AHEAD) or (at >= side - HAIR and way > AHEAD) for at, way, side in limits)


def _within(value: float, side: float) -> float:
    return min(max(value, HAIR), side - HAIR)
