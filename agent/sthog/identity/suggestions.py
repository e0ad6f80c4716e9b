"""Which other visits may be a person's: a question for someone who will look at them, so nothing is ruled out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sthog.identity.candidates import Candidate, CandidateFinder, are_two
from sthog.identity.gallery import Gallery
from sthog.identity.scoring import by_cue
from sthog.identity.sighting import Sighting
from sthog.identity.topology import Topology

AT_ONCE_LOG_ODDS = 6.0  # against, if the person is elsewhere in the picture: that track may be the wrong one
MOST_LOG_ODDS = 30.0
PROBES, SHORTLIST = 16, 200  # sightings: the person's clearest, and the others that are weighed in full
OTHER_NUMBERS = 10


class Chance(NamedTuple):
    """That a visit is a person's."""

    probability: float
    cues: dict[str, float]


NO_CHANCE = Chance(0, {})


class Suggester:
    """Weighs visits against a person. It changes no decision."""

    def __init__(self, gallery: Gallery, topology: Topology) -> None:
        self._gallery, self._finder = gallery, CandidateFinder(gallery, topology)

    def shortlist(self, views: Sequence[Sighting]) -> list[Sighting]:
        """The other sightings that are worth weighing against these."""
        probes, own = sorted(views, key=lambda view: -view.report.clear_s)[:PROBES], set(views)
        likest = self._gallery.likest(probes, len(own) + SHORTLIST) if probes else []
        return [sighting for sighting in likest if sighting not in own]

    def resemblance(self, probe: Sighting, visits: Sequence[Sequence[Sighting]]) -> list[Chance]:
        """For a probe with no number, by looks alone: the chance that each visit's person is the probe's."""
        gallery, scorer = self._gallery, self._gallery.scorer
        owners = [visit[0].person or visit[0].id for visit in visits]
        groups = {owner: gallery.people.get(v[0].person or 0, v) for owner, v in zip(owners, visits, strict=True)}
        if not groups:
            return []
        shares = scorer.evidence(scorer.portrait([probe]), [scorer.portrait(views) for views in groups.values()])
        gallery.used([view for views in groups.values() for view in views])
        # Beforehand it is as likely to be nobody here as anybody.
        odds = np.exp(np.nansum(shares, 1).clip(max=MOST_LOG_ODDS)) / max(len(gallery.people), len(groups))
        chances = dict(zip(groups, map(Chance, (odds / (1 + odds.sum())).tolist(), map(by_cue, shares)), strict=True))
        return [chances[owner] for owner in owners]

    def other_numbers(self, sighting: Sighting) -> dict[int, Chance]:
        """Whom else it may show, should its own number be wrong."""
        people = dict.fromkeys(view.person for view in self.shortlist([sighting]))
        others = [person for person in people if person and person != sighting.person][:OTHER_NUMBERS]
        return {person: self.chance([sighting], person) for person in others}

    def chance(self, visit: Sequence[Sighting], person: int) -> Chance:
        """The visit may have been given to the wrong number, or its whole number may be this person too."""
        if not (theirs := self._weigh(visit, person)):
            return NO_CHANCE
        own = visit[0].person
        rival = self._weigh(visit, own) if own and own != person else None
        others = (c for c in self._finder.candidates(_longest(visit), 0)[0] if c.person not in (person, own))
        rivals = [c.log_odds for c in (*others, rival) if c and not c.holders]
        alone = _probability(theirs.log_odds - float(np.logaddexp.reduce([0, *rivals])))
        together = 0.0
        if rival:
            one = self._finder.evidence_of_one(person, rival.person, 0).log_odds
            together = _probability(one - math.log(len(self._gallery.people)))
        return Chance(together + (1 - together) * alone, by_cue(theirs.shares))

    def _weigh(self, visit: Sequence[Sighting], person: int) -> Candidate | None:
        gallery, scorer = self._gallery, self._gallery.scorer
        probe = _longest(visit)
        if not (views := [view for view in gallery.around(person, probe) if view not in visit]):
            return None
        shares = scorer.evidence(scorer.portrait(visit), [scorer.portrait(views)])[0]
        gallery.used([*visit, *views])
        looks, holders = float(np.nansum(shares)), [view for view in views if are_two(view, probe, 0)]
        candidate = Candidate(person, [view for view in views if view not in holders], holders, looks, looks, shares)
        if candidate.views:
            self._finder.add_context(candidate, probe, 0)
        candidate.log_odds -= AT_ONCE_LOG_ODDS * bool(holders)
        return candidate


def _longest(visit: Sequence[Sighting]) -> Sighting:
    return max(visit, key=lambda view: view.end - view.start)


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-min(max(log_odds, -MOST_LOG_ODDS), MOST_LOG_ODDS)))
