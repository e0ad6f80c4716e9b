"""Who a sighting may be: for each shortlisted person, the odds against "someone new" from looks, time and place."""

import math
from dataclasses import dataclass, field

import numpy as np

from sthog.arrays import Floats
from sthog.identity.gallery import RECENT_S, Gallery, by_start
from sthog.identity.sighting import Sighting
from sthog.identity.topology import LONGEST_WALK_S, Topology

RETURNING_ODDS = 2.0  # the odds that a track is someone in the gallery, before anything is known of it
WALK_ODDS = 20.0  # added by a gap that fits a known walk perfectly
REJOIN_ODDS = 30.0  # added by starting just where and when a track broke off
REJOIN_S = 5.0
AWAY_S = 2.0  # at the side of the picture, a shorter gap is a lost track
SIDE_WIDTHS = 0.04  # of the picture: a box this near its edge is at the side
REJOINED_FIT = 0.03  # the least `rejoin_fit` of a track that carries another on
AT_ONCE_S = 0.7  # a shorter overlap is one track's last breath
HAND_OVER_S = 3.0  # the longest overlap of two tracks of one person, which must lie within a height of each other
HOPELESS_LOG_ODDS = 9.0  # behind the best: no time or place can make that up
TURN_OUT_LOG_ODDS = 2.0  # the price, above its own margin, of taking a number from a track in view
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
MERGE_CHECKED_VIEWS, MERGE_RECENT_VIEWS, MERGE_SCORED_VIEWS = 50, 20, 3
MOST_PLACE_LOG_ODDS = 4


@dataclass
class Candidate:
    """A person whom a sighting may be."""

    person: int
    log_odds: float
    looks: float  # the part of them that the cues give
    shares: Floats  # by column of the fusion
    before: Sighting | None = None  # where the person was last
    at_once: list[Sighting] = field(default_factory=list)  # at other cameras
    blockers: list[Sighting] = field(default_factory=list)  # at the same camera: one of the two is someone else
    rejoins: bool = False
    probability: float = 0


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


def _handed_over(a: Sighting, b: Sighting) -> bool:
    """In a huddle a track can slip off its person, and linger a little after a new one has begun on the same spot."""
    old, new = sorted((a, b), key=by_start)
    if a.camera != b.camera or not old.report.final or old.end > min(new.start + HAND_OVER_S, new.end):
        return False
    x, y, height = (np.interp(new.start, old.place[:, 0], column) for column in old.place.T[1:])
    return bool(math.dist((x, y), new.place[0, 1:3]) < height)


def pooled(evidence: list[float]) -> float:
    """Several views of one person as one piece of evidence. A good view counts for more than a poor one against."""
    top = max(evidence)
    return top + math.log(sum(math.exp(view - top) for view in evidence) / len(evidence))


class CandidateFinder:
    """Weighs a sighting against the gallery. It changes no decision."""

    def __init__(self, gallery: Gallery, topology: Topology) -> None:
        self._gallery, self._topology = gallery, topology

    def candidates(self, probe: Sighting, now: float) -> tuple[list[Candidate], dict[Sighting, float]]:
        """The candidates, likeliest first, and the evidence for each sighting that was scored."""
        gallery = self._gallery
        others = gallery.shortlist(probe, self._topology.linked(probe.camera))
        if not others:
            return [], {}
        shares = gallery.scorer.evidence(probe, others)
        evidence: list[float] = np.nansum(shares, 1).tolist()
        rows: dict[int, list[int]] = {}
        for row, other in enumerate(others):
            if other.person is not None:
                rows.setdefault(other.person, []).append(row)
        found, by_person = [], {person: pooled([evidence[row] for row in own]) for person, own in rows.items()}
        for (person, looks), own in zip(by_person.items(), rows.values(), strict=True):
            candidate = Candidate(person, looks, looks, shares[max(own, key=evidence.__getitem__)])
            hopeless = looks < max(*evidence, 0) - HOPELESS_LOG_ODDS and person != probe.person
            if not hopeless and self._add_context(candidate, probe, now):
                found.append(candidate)
        found.sort(key=lambda candidate: (-candidate.log_odds, candidate.person))
        rarity = self._rarity(list(by_person.values()))
        for candidate in found:
            candidate.log_odds += rarity
        total = np.logaddexp.reduce([0, *(candidate.log_odds for candidate in found)])
        for candidate in found:
            candidate.probability = math.exp(candidate.log_odds - total)
        return found, dict(zip(others, evidence, strict=True))

    def _rarity(self, looks: list[float]) -> float:
        """Strangers look like the people in the gallery. If few of those resemble the probe, few strangers will."""
        ratios, people = np.exp(np.sort(looks).clip(max=MOST_LOOKS_LOG_ODDS))[:-1], len(self._gallery.people)
        if not len(ratios):
            return 0
        unscored = min(people - len(looks), UNSCORED_PEOPLE * len(looks)) * ratios[len(ratios) // 3]
        rarity = math.log((TYPICAL_PEOPLE + people) / (TYPICAL_PEOPLE + 1 + ratios.sum() + unscored))
        return min(max(rarity, 0), MOST_RARITY_LOG_ODDS)

    def _add_context(self, candidate: Candidate, probe: Sighting, now: float) -> bool:
        """Returns False if the probe cannot be this person."""
        gallery, after, place = self._gallery, None, 0.0
        views = gallery.around(candidate.person, probe)
        if kept_apart([probe], gallery.people[candidate.person]):
            return False
        together = [view.together_with(probe, now) for view in views]
        for view, seconds in zip(views, together, strict=True):
            if seconds > AT_ONCE_S and not _handed_over(view, probe):
                (candidate.blockers if view.camera == probe.camera else candidate.at_once).append(view)
            elif view.start > probe.start:
                after = after or view
            elif not candidate.before or view.end > candidate.before.end:
                candidate.before = view
        if len(candidate.blockers) == len(views):
            return False
        if any(blocker.decision.verdict == "new" or blocker.decision.apart for blocker in candidate.blockers):
            return False
        # The more people there are to be, the less likely each is; half the chance goes to those seen lately.
        lately = max(together) > -RECENT_S
        odds = base = RETURNING_ODDS / 2 * (1 / (len(gallery.people) + 1) + lately / (gallery.recent_people(now) + 1))
        for first, second in ((candidate.before, probe), (probe, after)):
            if first and second and second.start - first.end < LONGEST_WALK_S:
                (walk, possible), rejoin = self._topology.walk_odds(first, second), rejoin_fit(first, second)
                odds = max(odds, base + WALK_ODDS * walk + REJOIN_ODDS * rejoin) * possible
                candidate.rejoins |= second is probe and rejoin > REJOINED_FIT and not _stepped_out(first, second)
        if candidate.at_once:
            places = [self._topology.at_once(view, probe) for view in candidate.at_once]
            place = min(places) if min(places) < WRONG_PLACE_LOG_ODDS else max(places)
        price = sum(max(blocker.decision.margin, 0) + TURN_OUT_LOG_ODDS for blocker in candidate.blockers)
        candidate.log_odds += math.log(odds) + place - price
        return True

    def evidence_of_one(self, first: int, second: int, now: float) -> float:
        """The evidence that two people are one; minus infinity if they cannot be."""
        ours, theirs, place = self._gallery.people[first], self._gallery.people[second], 0.0
        if kept_apart(ours, theirs):
            return -math.inf
        for view in min(ours, theirs, key=len)[-MERGE_CHECKED_VIEWS:]:
            for other in self._gallery.around(first + second - (view.person or 0), view):
                if view.together_with(other, now) > AT_ONCE_S and not _handed_over(view, other):
                    if view.camera == other.camera:
                        return -math.inf
                    place += self._topology.at_once(view, other)
        ours, theirs = _clearest(ours), _clearest(theirs)
        looks = np.nansum([self._gallery.scorer.evidence(view, theirs) for view in ours], 2)
        return pooled(looks.ravel().tolist()) + min(place, MOST_PLACE_LOG_ODDS)


def _clearest(views: list[Sighting]) -> list[Sighting]:
    return sorted(views[-MERGE_RECENT_VIEWS:], key=lambda view: -view.report.clear_s)[:MERGE_SCORED_VIEWS]


def kept_apart(ours: list[Sighting], theirs: list[Sighting]) -> bool:
    """Whether an operator has said that these are different people."""
    return any(
        not {view.id for view in b}.isdisjoint(view.decision.apart)
        for a, b in ((ours, theirs), (theirs, ours))
        for view in a
        if view.decision.apart
    )
