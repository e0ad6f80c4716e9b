"""What a decision teaches about the site: how long a walk takes, and where two cameras see the same ground."""

from sthog.identity.assignment import Options
from sthog.identity.candidates import Candidate
from sthog.identity.ledger import Ledger
from sthog.identity.sighting import Sighting
from sthog.identity.topology import LONGEST_WALK_S, Transit, places_at_once

WALK_PROBABILITY, WALK_LOOKS_LOG_ODDS = 0.9, 1.0
# Pairings may be bolder, since the ground plane is fitted to those that agree.
PAIRING_PROBABILITY, PAIRING_LOOKS_LOG_ODDS = 0.5, 0.5
FEWEST_PAIRING_POINTS, MOST_PAIRING_POINTS = 3, 8


class Lessons:
    """Only the cues' own word teaches, or a link would come to vouch for itself."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def learn(self, sighting: Sighting, candidates: list[Candidate], chances: Options) -> None:
        chosen = max(candidates, key=lambda candidate: chances.get(candidate.person, 0), default=None)
        probability = chances.get(chosen.person, 0) if chosen else 0
        self._ledger.record_walk(
            sighting, _walk(sighting, chosen) if chosen and probability > WALK_PROBABILITY else None
        )
        if chosen and probability > PAIRING_PROBABILITY and chosen.looks > PAIRING_LOOKS_LOG_ODDS:
            for view in chosen.at_once:
                a, b = sorted((view, sighting), key=lambda seen: seen.camera)
                if len(rows := places_at_once(a, b)) >= FEWEST_PAIRING_POINTS:
                    places = list(map(tuple, rows[:: len(rows) // MOST_PAIRING_POINTS + 1].tolist()))
                    self._ledger.record_pairing(a, b, Transit(a.camera, b.camera, None, places))


def _walk(sighting: Sighting, chosen: Candidate) -> Transit | None:
    before, sure = chosen.before, chosen.looks > WALK_LOOKS_LOG_ODDS and chosen.person == sighting.person
    if not (sure and before) or chosen.rejoins or chosen.at_once:
        return None
    seconds, places = sighting.start - before.end, (*before.place[-1, 1:].tolist(), *sighting.place[0, 1:].tolist())
    return Transit(before.camera, sighting.camera, seconds, [places]) if seconds < LONGEST_WALK_S else None
