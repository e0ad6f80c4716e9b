"""Which cameras connect, how long the walk takes and where views overlap, learned from the site's own matches."""

import collections
import math
from collections.abc import Mapping
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct

from sthog.arrays import Floats
from sthog.identity.sighting import Sighting

KEPT_TRANSITS = 64  # of each link
LONGEST_WALK_S = 600
KNOWN_WALKS = 10  # from this many on, what was never seen is taken to be unlikely
NO_WALKS = np.empty((0, 7))

# Fitting the ground plane between two cameras.
FEET_SHOWN_FRAME_HEIGHTS = 0.985  # a box that ends lower is cut off by the picture's edge
SAME_MOMENT_S = 0.5
SAME_SPOT_HEIGHTS = 0.35  # of a person, between where one camera puts the feet and where the other does
INLIER_HEIGHTS = 0.6 * SAME_SPOT_HEIGHTS
RANSAC_ROUNDS = 300
FEWEST_PAIRINGS, AGREEING_SHARE = 4, 0.55
REFIT_SHARE = 1 / 8  # of the pairings, that may change before it is fitted again
NARROWEST_FRAME_HEIGHTS = 0.02  # the spread of the points across their longest direction: a line fixes no plane

# How well a gap fits a walk that the operator gave.
SLACK_S = 1
GIVEN_WIDTH_S, BEST_GIVEN_FIT = 3, 0.5  # a range this much wider than none halves the fit
GIVEN_QUICKEST_SHARE, GIVEN_TOO_QUICK_ODDS = 0.6, 0.001

# How well it fits the learned walks.
DOOR_HEIGHTS = 0.8  # of a person: the spread of the places at which one walk begins or ends
SPREAD_S, SPREAD_SHARE = 0.8, 0.2  # of a walk's time
UNSEEN_WALKS = 0.7  # from the same exit, to somewhere else
QUICK_WALK_RANK = 10  # the walk that is quicker than all but one in this many
LEARNED_QUICKEST_SHARE, LEARNED_TOO_QUICK_ODDS = 0.4, 0.03

# The log odds of being in view of two cameras at once.
SAME_SPOT_LOG_ODDS, OTHER_SPOT_LOG_ODDS = 4, -8
SPOT_FALL_LOG_ODDS, SPOT_SHARPNESS = 3.5, 1.5
TRUSTED_POINTS = 3
GIVEN_APART_LOG_ODDS, LEARNED_APART_LOG_ODDS = -7, -5
PRIOR_PAIRINGS, OVERLAP_WEIGHT = 0.6, 1.5  # of one transit, before any is seen

Seconds = Annotated[float, Meta(ge=0, le=86400)]


class GivenLink(Struct, forbid_unknown_fields=True):
    """The operator's word on how two cameras connect."""

    between: tuple[str, str]
    seconds: tuple[Seconds, Seconds] | None = None  # the quickest and the slowest usual walk
    overlap: bool = False


class Transit(Struct, array_like=True):
    """One passage, with no person's number and no time of day. With `seconds` None, both cameras saw it at once."""

    source: str
    target: str
    seconds: float | None
    places: list[tuple[float, ...]]  # feet and height at the source, then at the target


def places_at_once(a: Sighting, b: Sighting) -> Floats:
    """Rows of a's feet and height beside b's, for the moments at which both cameras show the feet."""
    times = b.place[:, 0]
    shared = (np.abs(times[:, None] - a.place[:, 0]).min(1) < SAME_MOMENT_S) & (times >= a.start) & (times <= a.end)
    rows = np.column_stack(
        [*(np.interp(times[shared], a.place[:, 0], column) for column in a.place.T[1:]), b.place[shared, 1:]]
    )
    return rows[(rows[:, 1] < FEET_SHOWN_FRAME_HEIGHTS) & (rows[:, 4] < FEET_SHOWN_FRAME_HEIGHTS)]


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
        return [oldest for oldest in list(kept)[:-KEPT_TRANSITS] if kept.pop(oldest)]

    def rename(self, key: str, transit: Transit) -> str | None:
        """Give this key to the same transit under a key that names tracks, in its place. Returns that key."""
        kept = self.pairings if transit.seconds is None else self.walks
        named = next((old for old, known in kept.items() if "/" in old and known == transit), None)
        if named:
            entries = [(key if old == named else old, known) for old, known in kept.items()]
            kept.clear()
            kept.update(entries)
        return named

    def drop(self, key: str) -> None:
        self._unfitted += self.pairings.pop(key, None) is not None
        self.walks.pop(key, None)

    @property
    def mapping(self) -> Floats | None:
        """The ground plane from source to target, once most pairings agree on one."""
        if self._unfitted > len(self.pairings) * REFIT_SHARE:
            self._unfitted, self._mapping = 0, self._fit()
        return self._mapping

    def _fit(self) -> Floats | None:
        groups = [np.array(transit.places) for _, transit in sorted(self.pairings.items())]
        if len(groups) < FEWEST_PAIRINGS:
            return None
        places = np.concatenate(groups)
        reach = INLIER_HEIGHTS * float(np.median(places[:, 5]))
        source, target = places[:, :2].copy(), places[:, 3:5].copy()
        mapping: Any = cv2.findHomography(source, target, cv2.RANSAC, reach, maxIters=RANSAC_ROUNDS)[0]
        if mapping is None:
            return None
        errors = np.split(ground_errors(mapping, places), np.cumsum([len(group) for group in groups[:-1]]))
        agreeing = [group for group, error in zip(groups, errors, strict=True) if np.median(error) < SAME_SPOT_HEIGHTS]
        if len(agreeing) < max(FEWEST_PAIRINGS, AGREEING_SHARE * len(groups)):
            return None
        spread = np.linalg.eigvalsh(np.cov(np.concatenate(agreeing)[:, :2].T))
        return mapping if spread[0] > NARROWEST_FRAME_HEIGHTS**2 else None


class Topology:
    """The routes between all cameras, given and learned."""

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

    def put_unnamed(self, key: str, transit: Transit | None) -> None:
        """The same for a transit whose tracks have expired. It may be known already, under their names."""
        if transit and (named := self._routes[transit.source, transit.target].rename(key, transit)):
            self._pair_of[key] = self._pair_of.pop(named)
        else:
            self.put(key, transit)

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
            [camera, *self._neighbours[camera]]
            if known >= KNOWN_WALKS or any(camera in pair for pair in self._given)
            else None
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
            fit = (
                min(GIVEN_WIDTH_S / (high - low + GIVEN_WIDTH_S), BEST_GIVEN_FIT)
                if low - SLACK_S <= gap <= high + SLACK_S
                else 0
            )
            possible = GIVEN_TOO_QUICK_ODDS if gap < GIVEN_QUICKEST_SHARE * low - SLACK_S else 1
        if len(table := self._walks(before.camera, after.camera)):
            seconds, exits, entries = table[:, 0], table[:, 1:3], table[:, 4:6]
            same_exit = np.exp(-((exits - exit_[:2]) ** 2).sum(1) / (2 * (DOOR_HEIGHTS * exit_[2]) ** 2))
            same_entry = np.exp(-((entries - entry[:2]) ** 2).sum(1) / (2 * (DOOR_HEIGHTS * entry[2]) ** 2))
            spread = SPREAD_S + SPREAD_SHARE * np.abs(seconds)
            same_time = np.exp(-0.5 * ((gap - seconds) / spread) ** 2) / spread
            fit = max(fit, float((same_exit * same_entry) @ same_time / (same_exit.sum() + UNSEEN_WALKS)))
            quickest = LEARNED_QUICKEST_SHARE * seconds[len(table) // QUICK_WALK_RANK] - SLACK_S
            if len(table) >= KNOWN_WALKS and before.camera != after.camera and gap < quickest:
                possible = min(possible, LEARNED_TOO_QUICK_ODDS)
        return fit, possible

    def at_once(self, a: Sighting, b: Sighting) -> float:
        """The log odds for one person that come from two cameras having them in view together."""
        a, b = sorted((a, b), key=lambda sighting: sighting.camera)
        route, back = (self._routes.get(pair, Route()) for pair in ((a.camera, b.camera), (b.camera, a.camera)))
        if (mapping := route.mapping) is not None:
            if not len(places := places_at_once(a, b)):
                return 0
            error = float(np.median(ground_errors(mapping, places))) / SAME_SPOT_HEIGHTS
            log_odds = SAME_SPOT_LOG_ODDS - SPOT_FALL_LOG_ODDS * math.log1p(error**2 * SPOT_SHARPNESS)
            return max(log_odds, OTHER_SPOT_LOG_ODDS) * min(len(places) / TRUSTED_POINTS, 1)
        if link := self._given.get(frozenset((a.camera, b.camera))):
            return 0 if link.overlap else GIVEN_APART_LOG_ODDS
        walks, pairings = len(route.walks) + len(back.walks), len(route.pairings)
        overlap_share = (pairings + PRIOR_PAIRINGS) / (pairings + walks + 1)
        return max(math.log(overlap_share) * OVERLAP_WEIGHT, LEARNED_APART_LOG_ODDS)
