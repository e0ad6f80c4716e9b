"""Which cameras connect, how long the walk takes and where views overlap, learned from the site's own matches."""

import collections
import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from msgspec import Struct

from sthog.arrays import Floats
from sthog.identity.sighting import Sighting
from sthog.matcher.links import GivenLink

MEMORY = 64  # transits of each link
LONGEST_WALK_S = 600
NO_WALKS = np.empty((0, 7))
SAME_SPOT = 0.35  # heights of a person, between where one camera puts the feet and where the other does


class Transit(Struct, array_like=True):
    """One passage, with no person's number and no time of day. With `seconds` None, both cameras saw it at once."""

    source: str
    target: str
    seconds: float | None
    places: list[tuple[float, ...]]  # feet and height at the source, then at the target


def places_at_once(a: Sighting, b: Sighting) -> Floats:
    """Rows of a's feet and height beside b's, for the moments at which both cameras show the feet."""
    times = b.place[:, 0]
    shared = (np.abs(times[:, None] - a.place[:, 0]).min(1) < 0.5) & (times >= a.start) & (times <= a.end)
    rows = np.column_stack(
        [*(np.interp(times[shared], a.place[:, 0], column) for column in a.place.T[1:]), b.place[shared, 1:]]
    )
    return rows[(rows[:, 1] < 0.985) & (rows[:, 4] < 0.985)]


def ground_errors(mapping: Floats, places: Floats) -> Floats:
    """Measured in whichever camera is kinder: near one's horizon, a pixel is a long way in the other."""
    errors = []
    for matrix, source, target in (
        (mapping, places[:, :3], places[:, 3:]),
        (np.linalg.pinv(mapping), places[:, 3:], places[:, :3]),
    ):
        mapped = cv2.perspectiveTransform(source[None, :, :2], matrix)[0]
        errors.append(np.hypot(*(mapped - target[:, :2]).T) / target[:, 2])
    mean: Floats = np.sqrt(errors[0] * errors[1])
    return mean


class Route:
    """What is known of going from one camera to another."""

    def __init__(self) -> None:
        self.walks: dict[str, Transit] = {}
        self.pairings: dict[str, Transit] = {}
        self._mapping: Floats | None = None
        self._unfitted = 0

    def put(self, key: str, transit: Transit) -> list[str]:
        """Returns the keys that this pushes out."""
        kept = self.pairings if transit.seconds is None else self.walks
        kept[key] = transit
        self._unfitted += transit.seconds is None
        return [oldest for oldest in list(kept)[:-MEMORY] if kept.pop(oldest)]

    def drop(self, key: str) -> None:
        self._unfitted += self.pairings.pop(key, None) is not None
        self.walks.pop(key, None)

    @property
    def mapping(self) -> Floats | None:
        """The ground plane from source to target, once most pairings agree on one."""
        if self._unfitted > len(self.pairings) // 8:
            self._unfitted, self._mapping = 0, self._fit()
        return self._mapping

    def _fit(self) -> Floats | None:
        groups = [np.array(transit.places) for _, transit in sorted(self.pairings.items())]
        if len(groups) < 4:
            return None
        places = np.concatenate(groups)
        reach = 0.6 * SAME_SPOT * float(np.median(places[:, 5]))
        mapping: Any = cv2.findHomography(places[:, :2].copy(), places[:, 3:5].copy(), cv2.RANSAC, reach, maxIters=300)[
            0
        ]
        if mapping is None:
            return None
        errors = np.split(ground_errors(mapping, places), np.cumsum([len(group) for group in groups[:-1]]))
        agreeing = [group for group, error in zip(groups, errors, strict=True) if np.median(error) < SAME_SPOT]
        if len(agreeing) < max(4, 0.55 * len(groups)):
            return None
        spread = np.linalg.eigvalsh(np.cov(np.concatenate(agreeing)[:, :2].T))  # a line of points fixes no plane
        return mapping if spread[0] > 0.02**2 else None


class Topology:
    def __init__(self, given: Mapping[frozenset[str], GivenLink]) -> None:
        self._given = given
        self._routes: dict[tuple[str, str], Route] = collections.defaultdict(Route)
        self._pair_of: dict[str, tuple[str, str]] = {}
        self._tables: dict[tuple[str, str], Floats] = {}
        self._neighbours: dict[str, set[str]] = collections.defaultdict(set)
        for pair in given:
            for camera in pair:
                self._neighbours[camera] |= pair

    def __contains__(self, key: str) -> bool:
        return key in self._pair_of

    def put(self, key: str, transit: Transit | None) -> list[str]:
        """Learn a transit, or with None unlearn it. Returns the keys of those that it makes too old to keep."""
        if pair := self._pair_of.pop(key, None):
            self._changed(pair).drop(key)
        if transit is None:
            return []
        self._neighbours[transit.source].add(transit.target)
        self._neighbours[transit.target].add(transit.source)
        pair = self._pair_of[key] = (transit.source, transit.target)
        return [old for old in self._changed(pair).put(key, transit) if self._pair_of.pop(old)]

    def _changed(self, pair: tuple[str, str]) -> Route:
        self._tables.pop(pair, None)
        self._tables.pop(pair[::-1], None)
        return self._routes[pair]

    def linked(self, camera: str) -> list[str] | None:
        """The cameras that people come here from, or None while too little is known to rule any out."""
        known = sum(
            len(route.walks) for other in self._neighbours[camera] if (route := self._routes.get((other, camera)))
        )
        return (
            [camera, *self._neighbours[camera]] if known >= 10 or any(camera in pair for pair in self._given) else None
        )

    def _walks(self, source: str, target: str) -> Floats:
        """Rows of seconds, exit and entry, quickest first. A walk one way tells as much about the other."""
        if (source, target) not in self._tables:
            there, back = (
                self._routes.get(pair, Route()).walks.values() for pair in ((source, target), (target, source))
            )
            rows = [(t.seconds, *t.places[0]) for t in there] + [
                (t.seconds, *t.places[0][3:], *t.places[0][:3]) for t in back
            ]
            if not rows:
                return NO_WALKS
            self._tables[source, target] = np.array(sorted(rows))
        return self._tables[source, target]

    def walk_odds(self, before: Sighting, after: Sighting) -> tuple[float, float]:
        """How well the gap fits a known walk, from 0 to 1, and a factor below 1 if it is quicker than any."""
        gap, exit_, entry = after.start - before.end, before.place[-1, 1:], after.place[0, 1:]
        fit, possible = 0.0, 1.0
        if (link := self._given.get(frozenset((before.camera, after.camera)))) and link.seconds:
            low, high = link.seconds
            fit = min(3 / (high - low + 3), 0.5) if low - 1 <= gap <= high + 1 else 0
            possible = 0.001 if gap < 0.6 * low - 1 else 1
        if len(table := self._walks(before.camera, after.camera)):
            seconds, exits, entries = table[:, 0], table[:, 1:3], table[:, 4:6]
            same_exit = np.exp(-((exits - exit_[:2]) ** 2).sum(1) / (2 * (0.8 * exit_[2]) ** 2))
            same_entry = np.exp(-((entries - entry[:2]) ** 2).sum(1) / (2 * (0.8 * entry[2]) ** 2))
            spread = 0.8 + 0.2 * np.abs(seconds)
            same_time = np.exp(-0.5 * ((gap - seconds) / spread) ** 2) / spread
            fit = max(fit, float((same_exit * same_entry) @ same_time / (same_exit.sum() + 0.7)))
            if len(table) >= 10 and before.camera != after.camera and gap < 0.4 * seconds[len(table) // 10] - 1:
                possible = min(possible, 0.03)
        return fit, possible

    def at_once(self, a: Sighting, b: Sighting) -> float:
        """The log odds for one person that come from two cameras having them in view together."""
        a, b = sorted((a, b), key=lambda sighting: sighting.camera)
        route, back = (self._routes.get(pair, Route()) for pair in ((a.camera, b.camera), (b.camera, a.camera)))
        if (mapping := route.mapping) is not None:
            if not len(places := places_at_once(a, b)):
                return 0
            error = float(np.median(ground_errors(mapping, places))) / SAME_SPOT
            return max(4 - 3.5 * math.log1p(error**2 * 1.5), -8) * min(len(places) / 3, 1)
        if link := self._given.get(frozenset((a.camera, b.camera))):
            return 0 if link.overlap else -7
        walks, pairings = len(route.walks) + len(back.walks), len(route.pairings)
        return max(math.log((pairings + 0.6) / (pairings + walks + 1)) * 1.5, -5)
