"""Who a sighting may be: for each shortlisted person, the odds against "someone new" from looks, time and place."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.identity.assignment import Assignment
from sthog.identity.gallery import RECENT_S, Gallery, by_start
from sthog.identity.sighting import Sighting
from sthog.identity.topology import LONGEST_WALK_S, Topology

RETURNING_ODDS = (1.0, 8.0)  # the range of the odds that a track is someone in the gallery, before it is looked at
WALK_ODDS = 20.0  # added by a gap that fits a known walk perfectly
REJOIN_ODDS = 30.0  # added by starting just where and when a track broke off
REJOIN_S = 5.0
AWAY_S = 2.0  # at the side of the picture, a shorter gap is a lost track
SIDE_WIDTHS = 0.04  # of the picture: a box this near its edge is at the side
REJOINED_FIT = 0.03  # the least `rejoin_fit` of a track that carries another on
AT_ONCE_S = 0.7  # a shorter overlap is one track's last breath
HAND_OVER_S = 3.0  # the longest overlap of two tracks of one person in one camera
HAND_OVER_SHARE = 0.5  # the same, of the shorter track
HAND_OVER_HEIGHTS = 1.0  # the furthest apart that the two can be when the later begins
OVERLAP_LOG_ODDS = 16.0  # against one person, for all of the shorter track
HOPELESS_LOG_ODDS = 9.0  # behind the best: no time or place can make that up
WRONG_PLACE_LOG_ODDS = -3.0  # one camera's word against a place outweighs the others' for it

# Where a track that broke off would be by now.
COURSE_POINTS, SHORTEST_COURSE_S = 4, 0.5  # the end of its path, that gives its speed
CARRIED_S = 2.0
CARRIED_SHARES = (0.3, 1)  # people who are hidden keep going or stop, so anywhere between the two will do
SPREAD_HEIGHTS, SPREAD_HEIGHTS_A_SECOND = 0.3, 0.2  # of the person
TALLEST_FRAME_HEIGHTS = 0.4
REJOIN_FADE_POWER = 1.5

# How rare the probe's looks are.
TYPICAL_PEOPLE = 20  # how long the fitted odds are believed over what the gallery itself shows
MOST_RARITY_LOG_ODDS = 3.0
MOST_LOOKS_LOG_ODDS = 20
UNSCORED_PEOPLE = 5  # for each on the shortlist, who are taken to score like its lowest third

# Whether two people are one.
MERGE_CHECKED_VIEWS, MERGE_RECENT_VIEWS = 50, 20
MOST_PLACE_LOG_ODDS = 4


@dataclass
class Candidate:
    """A person whom a sighting may be."""

    person: int
    views: list[Sighting]  # that it was compared with
    holders: list[Sighting]  # of the number, in view with the sighting: one of the two is someone else
    log_odds: float
    looks: float  # the part of them that the cues give
    shares: Floats  # by column of the fusion
    before: Sighting | None = None  # where the person was last
    at_once: list[Sighting] = field(default_factory=list)  # at other cameras
    rejoins: bool = False
    timing: float = 0  # the part of the log odds that a walk's time, or a track that broke off, gives
    place: float = 0  # and the part that being in view at once gives


class Oneness(NamedTuple):
    """The evidence that two people are one."""

    shares: Floats  # by column of the fusion
    place: float  # minus infinity if they cannot be

    @property
    def log_odds(self) -> float:
        return float(np.nansum(self.shares)) + self.place


def rejoin_fit(before: Sighting, after: Sighting) -> float:
    """From 0 to 1: how well `after` carries on where `before` broke off."""
    gap = max(after.start - before.end, 0)
    if before.camera != after.camera or gap > REJOIN_S:
        return 0
    (t0, x0, y0, _), (t1, x1, y1, height) = (
        before.place[max(len(before.place) - COURSE_POINTS, 0)].tolist(),
        before.place[-1].tolist(),
    )
    _, x, y, new_height = after.place[0].tolist()
    ahead = min(gap, CARRIED_S) / max(t1 - t0, SHORTEST_COURSE_S)
    miss = min(
        math.hypot(x1 + share * ahead * (x1 - x0) - x, y1 + share * ahead * (y1 - y0) - y) for share in CARRIED_SHARES
    )
    spread = (SPREAD_HEIGHTS + SPREAD_HEIGHTS_A_SECOND * gap) * min(max(height, new_height), TALLEST_FRAME_HEIGHTS)
    return math.exp(-0.5 * (miss / spread) ** 2) / math.pow(1 + gap, REJOIN_FADE_POWER)


def _stepped_out(before: Sighting, after: Sighting) -> bool:
    """Someone who walks out of the picture and comes back has made two visits, and subscribers must hear of both."""
    left, _, width, _ = before.box
    return after.start - before.end > AWAY_S and min(left, 1 - left - width) < SIDE_WIDTHS


def clash(a: Sighting, b: Sighting, now: float) -> float:
    """The log odds against one person that come from being in one camera at once.

    In a huddle a track can slip off its person, and linger a little after a new one has begun on them.
    """
    if a.camera != b.camera or (seconds := a.together_with(b, now)) <= AT_ONCE_S:
        return 0
    shorter_s = min(a.end - a.start, b.end - b.start)
    if not (a.ended or b.ended) or seconds > min(HAND_OVER_S, HAND_OVER_SHARE * shorter_s):
        return math.inf
    earlier, later = sorted((a, b), key=by_start)
    time, x, y, height = later.place[0].tolist()
    their_x, their_y, their_height = (np.interp(time, earlier.place[:, 0], column) for column in earlier.place.T[1:])
    if math.hypot(x - their_x, y - their_y) > HAND_OVER_HEIGHTS * max(height, their_height):
        return math.inf
    return OVERLAP_LOG_ODDS * seconds / (shorter_s + 1)


def are_two(a: Sighting, b: Sighting, now: float) -> bool:
    return clash(a, b, now) == math.inf


class CandidateFinder:
    """Weighs a sighting against the gallery. It changes no decision."""

    def __init__(self, gallery: Gallery, topology: Topology) -> None:
        self._gallery, self._topology = gallery, topology

    def candidates(self, probe: Sighting, now: float) -> tuple[list[Candidate], list[Sighting]]:
        """The candidates, and the shortlisted sightings whose looks speak for the probe, each best first."""
        gallery, scorer = self._gallery, self._gallery.scorer
        listed = gallery.shortlist(probe, self._topology.linked(probe.camera))
        people: dict[int, tuple[list[Sighting], list[Sighting]]] = {}
        for person in dict.fromkeys(view.person for view in listed if view.person):
            views = dict.fromkeys([*(view for view in listed if view.person == person), *gallery.around(person, probe)])
            holders = [view for view in views if are_two(view, probe, now)]
            if len(holders) < len(views) and not kept_apart([probe], gallery.people[person]):
                people[person] = [view for view in views if view not in holders], holders
        groups = [*(views for views, _ in people.values()), *([view] for view in listed if not view.person)]
        if not groups:
            return [], []
        shares = scorer.evidence(scorer.portrait([probe]), [scorer.portrait(views) for views in groups])
        gallery.used([view for views in groups for view in views])
        evidence: list[float] = np.nansum(shares, 1).tolist()
        hopeless, rarity = max(*evidence, 0) - HOPELESS_LOG_ODDS, self._rarity(evidence[: len(people)])
        found = [
            Candidate(person, *people[person], looks + rarity, looks, own)
            for person, looks, own in zip(people, evidence, shares, strict=False)
            if looks > hopeless or person == probe.person
        ]
        for candidate in found:
            self.add_context(candidate, probe, now)
        found.sort(key=lambda candidate: (-candidate.log_odds, candidate.person))
        ranked = sorted(zip(evidence, groups, strict=True), key=lambda pair: -pair[0])
        return found, [view for looks, views in ranked if looks > 0 for view in views if view in listed]

    def chances(self, probe: Sighting, now: float) -> dict[int | None, float]:
        """The probability of each person, and of someone new, if no other track wants their numbers."""
        free = [candidate for candidate in self.candidates(probe, now)[0] if not candidate.holders]
        return Assignment([{None: 0, **{candidate.person: candidate.log_odds for candidate in free}}]).chances(0)

    def _rarity(self, looks: list[float]) -> float:
        """Strangers look like the people in the gallery. If few of those resemble the probe, few strangers will."""
        ratios, people = np.exp(np.sort(looks).clip(max=MOST_LOOKS_LOG_ODDS))[:-1], len(self._gallery.people)
        if not len(ratios):
            return 0
        unscored = min(people - len(looks), UNSCORED_PEOPLE * len(looks)) * ratios[len(ratios) // 3]
        rarity = math.log((TYPICAL_PEOPLE + people) / (TYPICAL_PEOPLE + 1 + ratios.sum() + unscored))
        return min(max(rarity, 0), MOST_RARITY_LOG_ODDS)

    def add_context(self, candidate: Candidate, probe: Sighting, now: float) -> None:
        gallery, place = self._gallery, 0.0
        together, later = [view.together_with(probe, now) for view in candidate.views], []
        for view, seconds in zip(candidate.views, together, strict=True):
            if seconds > AT_ONCE_S and view.camera != probe.camera:
                candidate.at_once.append(view)
            elif view.start > probe.start:
                later.append(view)
            elif not candidate.before or view.end > candidate.before.end:
                candidate.before = view
        after = min(later, key=by_start, default=None)
        # The more people there are to be, the less likely each is; half the chance goes to those seen lately.
        least, most = RETURNING_ODDS
        returning = min(max(len(gallery.sightings) / len(gallery.people) - 1, least), most)
        lately = max(together) > -RECENT_S
        odds = base = returning / 2 * (1 / (len(gallery.people) + 1) + lately / (gallery.recent_people(now) + 1))
        for first, second in ((candidate.before, probe), (probe, after)):
            if first and second and second.start - first.end < LONGEST_WALK_S:
                (walk, possible), rejoin = self._topology.walk_odds(first, second), rejoin_fit(first, second)
                odds = max(odds, base + WALK_ODDS * walk + REJOIN_ODDS * rejoin) * possible
                candidate.rejoins |= second is probe and rejoin > REJOINED_FIT and not _stepped_out(first, second)
        if candidate.at_once:
            places = [self._topology.at_once(view, probe) for view in candidate.at_once]
            place = min(places) if min(places) < WRONG_PLACE_LOG_ODDS else max(places)
        candidate.timing = math.log(odds / base)
        candidate.place = place - sum(clash(view, probe, now) for view in candidate.views)
        candidate.log_odds += math.log(odds) + candidate.place

    def evidence_of_one(self, first: int, second: int, now: float) -> Oneness:
        ours, theirs, place, against = self._gallery.people[first], self._gallery.people[second], 0.0, 0.0
        if kept_apart(ours, theirs):
            return Oneness(np.empty(0), -math.inf)
        for view in min(ours, theirs, key=len)[-MERGE_CHECKED_VIEWS:]:
            for other in self._gallery.around(first + second - (view.person or 0), view):
                if (against := against + clash(view, other, now)) == math.inf:
                    return Oneness(np.empty(0), -math.inf)
                if view.camera != other.camera and view.together_with(other, now) > AT_ONCE_S:
                    place += self._topology.at_once(view, other)
        scorer = self._gallery.scorer
        one, another = (scorer.portrait(views[-MERGE_RECENT_VIEWS:]) for views in (ours, theirs))
        self._gallery.used([*ours[-MERGE_RECENT_VIEWS:], *theirs[-MERGE_RECENT_VIEWS:]])
        return Oneness(scorer.evidence(one, [another])[0], min(place, MOST_PLACE_LOG_ODDS) - against)


def kept_apart(ours: list[Sighting], theirs: list[Sighting]) -> bool:
    """Whether an operator has said that these are different people."""
    return any(
        not {view.id for view in b}.isdisjoint(view.decision.apart)
        for a, b in ((ours, theirs), (theirs, ours))
        for view in a
        if view.decision.apart
    )
