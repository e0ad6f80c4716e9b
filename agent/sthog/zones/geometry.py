"""Where a point lies against a line or a zone. Lengths are in heights of the picture, and y runs down."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

Place = tuple[float, float]
Segment = tuple[Place, Place]
HAIR = 1e-6  # how far inside the picture its edge is taken to be, so that nothing lies exactly on a shape's border
DEPTH_STEPS = 9  # of the grid, each way, on which a zone's deepest point is sought


class Offset(NamedTuple):
    """How a point lies to a shape."""

    distance: float  # positive on the `in` side of a line, and inside a zone
    away: Place  # the direction in which the point would get further from it


def _turn(a: Place, b: Place, c: Place) -> float:
    """Positive if `c` is to the right, looking from `a` to `b`."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _cuts(step: Segment, segment: Segment) -> bool:
    (a, b), (c, d) = step, segment
    return (_turn(c, d, a) > 0) != (_turn(c, d, b) > 0) and _turn(a, b, c) * _turn(a, b, d) <= 0


def _meet(first: Segment, second: Segment) -> bool:
    (a, b), (c, d) = first, second
    near = all(max(a[n], b[n]) >= min(c[n], d[n]) and max(c[n], d[n]) >= min(a[n], b[n]) for n in (0, 1))
    return near and _turn(a, b, c) * _turn(a, b, d) <= 0 and _turn(c, d, a) * _turn(c, d, b) <= 0


def segments_of(points: Sequence[Place], *, closed: bool) -> list[Segment]:
    return [(a, b) for a, b in itertools.pairwise([*points, *points[:closed]]) if a != b]


def self_crossing(points: Sequence[Place], *, closed: bool) -> tuple[Segment, Segment] | None:
    """Two sides that meet though they are not neighbours."""
    sides = segments_of(points, closed=closed)
    apart = (
        (sides[m], sides[n])
        for m, n in itertools.combinations(range(len(sides)), 2)
        if n - m > 1 and not (closed and n - m == len(sides) - 1)
    )
    return next((pair for pair in apart if _meet(*pair)), None)


def area(points: Sequence[Place]) -> float:
    return abs(sum(_turn((0, 0), a, b) for a, b in segments_of(points, closed=True))) / 2


def _on_border(segment: Segment) -> bool:
    return any(a == b and a in (0, 1) for a, b in zip(*segment, strict=True))


def _scaled(segments: Iterable[Segment], aspect: float) -> list[Segment]:
    return [((a[0] * aspect, a[1]), (b[0] * aspect, b[1])) for a, b in segments]


def _nearest(segments: Sequence[Segment], x: float, y: float) -> tuple[int, float, Place]:
    """The nearest segment, how far along it the point lies as a share of its length, and the way from it."""
    least, nearest = math.inf, (0, 0.0, (math.inf, 0.0))
    for number, ((left, top), (right, bottom)) in enumerate(segments):
        across, down = right - left, bottom - top
        along = ((x - left) * across + (y - top) * down) / (across * across + down * down)
        within = 0 if along < 0 else 1 if along > 1 else along  # min and max would double the time
        way = x - left - within * across, y - top - within * down
        if (squared := way[0] * way[0] + way[1] * way[1]) < least * (1 - HAIR):  # at a corner, the earlier one
            least, nearest = squared, (number, along, way)
    return nearest


def _offset(way: Place, *, positive: bool) -> Offset:
    length = math.hypot(*way) or HAIR
    return Offset(length if positive else -length, (way[0] / length, way[1] / length))


class Fence:
    """A line, which may bend."""

    def __init__(self, points: Sequence[Place], aspect: float) -> None:
        if any(map(_on_border, segments_of(points, closed=False))):  # feet on the picture's edge are beyond it
            points = [(x + 4 * HAIR * (1 - 2 * x), y + 4 * HAIR * (1 - 2 * y)) for x, y in points]
        self._segments = _scaled(segments_of(points, closed=False), aspect)

    def offset(self, place: Place) -> Offset:
        """Past its ends, the line is taken to go straight on."""
        number, along, way = _nearest(self._segments, *place)
        a, b = self._segments[number]
        if along >= 1 and number + 1 < len(self._segments):  # outside a bend
            return _offset(way, positive=_turn(a, b, self._segments[number + 1][1]) < 0)
        way = place[0] - a[0] - along * (b[0] - a[0]), place[1] - a[1] - along * (b[1] - a[1])
        return _offset(way, positive=_turn(a, b, place) > 0)

    def is_cut_by(self, step: Segment) -> bool:
        return any(_cuts(step, segment) for segment in self._segments)


class Area:
    """A zone. Its sides along the picture's edge are no border, since nobody can be seen beyond them."""

    def __init__(self, points: Sequence[Place], aspect: float) -> None:
        sides = segments_of(points, closed=True)
        self._sides, self._border = _scaled(sides, aspect), _scaled(itertools.filterfalse(_on_border, sides), aspect)
        corners = np.multiply(points, (aspect, 1))
        across, down = np.linspace(corners.min(0), corners.max(0), DEPTH_STEPS)[1:-1].T.tolist()
        self.depth = max(0, *(self.offset(place).distance for place in itertools.product(across, down)))

    def offset(self, place: Place) -> Offset:
        x, y = place
        to_the_right = sum(
            x < left + (y - top) * (right - left) / (bottom - top)
            for (left, top), (right, bottom) in self._sides
            if (top > y) != (bottom > y)
        )
        return _offset(_nearest(self._border, x, y)[2], positive=to_the_right % 2 == 1)
