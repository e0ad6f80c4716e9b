"""Decides who each sighting is, one track at a time, and changes its mind when later evidence says so."""

import math
from dataclasses import dataclass

from sthog.identity.candidates import Candidate, CandidateFinder
from sthog.identity.changes import Evidence
from sthog.identity.gallery import Gallery
from sthog.identity.ledger import Ledger
from sthog.identity.scoring import by_cue
from sthog.identity.sighting import Sighting
from sthog.identity.topology import LONGEST_WALK_S, Topology, Transit, places_at_once
from sthog.wire.events import Reason

STRONG_CUES = frozenset(("appearance", "sthog"))


@dataclass(frozen=True)
class Thresholds:
    """What each kind of decision needs. Log odds are natural."""

    match_probability: float = 0.9
    last_match_probability: float = 0.65  # once the track is over, and for a revision
    new_probability: float = 0.85
    last_new_probability: float = 0.5
    new_among_models_probability: float = 0.98  # while cameras run different models, and a strong cue may be missing
    rival_probability: float = 0.1  # of a second candidate, for "two candidates"
    revise_log_odds: float = 2.0  # by which an alternative must beat a published decision
    merge_log_odds: float = 2.0
    smallest_pixels: int = 36
    shortest_s: float = 0.4
    settled_probability: float = 0.95  # with `settled_s` of clear view, a track is not looked at again until it ends
    settled_s: float = 3.0
    revisited_tracks: int = 3  # undecided ones, after each report
    walk_looks_log_odds: float = 1.0  # from the cues alone, for a match to teach its walk
    pairing_probability: float = 0.5  # pairings may be bolder, since the ground plane is fitted to those that agree
    pairing_looks_log_odds: float = 0.5
    fewest_pairing_points: int = 3
    most_pairing_points: int = 8


class Resolver:
    """The policy. It reads the gallery and the topology, and changes them only through the ledger."""

    def __init__(self, gallery: Gallery, topology: Topology, ledger: Ledger, thresholds: Thresholds) -> None:
        self._gallery, self._ledger, self._needs = gallery, ledger, thresholds
        self._finder = CandidateFinder(gallery, topology)

    def reported(self, sighting: Sighting, earlier: Sighting | None, now: float, *, late: bool) -> None:
        """A track has a new report, which is in the gallery in place of `earlier`."""
        if earlier and self._is_settled(earlier) and not sighting.report.final:
            return
        evidence = self.consider(sighting, now)
        # This sighting may be the view that an undecided one lacked, or, if late, that later ones should have had.
        doubtful = (s for s in evidence if s.person is None or (late and s.start > sighting.start))
        for other in sorted(doubtful, key=lambda s: -evidence[s])[: self._needs.revisited_tracks]:
            if evidence[other] > 0 and sighting.person:
                self.consider(other, now)

    def consider(self, sighting: Sighting, now: float) -> dict[Sighting, float]:
        """Decide a track, or go over its decision again. Returns the evidence for each sighting that was scored."""
        candidates, evidence = self._finder.candidates(sighting, now)
        if sighting.person is None:
            self._decide(sighting, candidates, now)
        elif not sighting.decision.apart:
            self._review(sighting, candidates, now)
        self._learn(sighting, candidates)
        return evidence

    def _is_settled(self, sighting: Sighting) -> bool:
        sure = sighting.person is not None and sighting.decision.probability > self._needs.settled_probability
        return sure and sighting.report.clear_s > self._needs.settled_s

    def _decide(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        needs = self._needs
        match_needs = needs.last_match_probability if sighting.ended else needs.match_probability
        new = 1 - sum(candidate.probability for candidate in candidates)
        if candidates and candidates[0].probability >= match_needs:
            self._match(sighting, candidates, now)
        elif new >= self._new_needs(sighting) and not self._flaw(sighting):
            self._ledger.new_person(sighting, new)
        elif sighting.decision.verdict is None:
            self._ledger.leave_undecided(sighting, self._flaw(sighting) or self._doubt(sighting, candidates, new))

    def _new_needs(self, sighting: Sighting) -> float:
        if self._among_models(sighting):
            return self._needs.new_among_models_probability
        return self._needs.last_new_probability if sighting.ended else self._needs.new_probability

    def _flaw(self, sighting: Sighting) -> Reason | None:
        """Why the track is too poor a view to found a person."""
        if sighting.report.pixels < self._needs.smallest_pixels:
            return "too small"
        if sighting.report.clear_s < self._needs.shortest_s:
            return "too short"
        return None if sighting.descriptions else "no comparable cue"

    def _doubt(self, sighting: Sighting, candidates: list[Candidate], new: float) -> Reason:
        if self._among_models(sighting):
            return "no comparable cue"
        rivals = len(candidates) > 1 and candidates[1].probability > max(new, self._needs.rival_probability)
        return "two candidates" if rivals else "weak match"

    def _among_models(self, sighting: Sighting) -> bool:
        cues = {kind.cue for kind in sighting.descriptions} & STRONG_CUES
        return any(kind.cue in cues and kind not in sighting.descriptions for kind in self._gallery.kinds)

    def _review(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        needs = self._needs
        own = next((c for c in candidates if c.person == sighting.person), None)
        rival = next((c for c in candidates if c.person != sighting.person), None)
        standing = self._standing(sighting, own)
        if own and rival and self._are_one(own, rival, now):
            self._merge(own.person, rival.person)
        elif (
            rival
            and rival.log_odds > max(standing, 0) + needs.revise_log_odds
            and rival.probability > needs.last_match_probability
        ):
            self._match(sighting, candidates, now)
        elif standing < -needs.revise_log_odds and not self._is_alone(sighting):
            self._ledger.release(sighting)
        elif own and sighting.decision.verdict != "new":
            self._ledger.set_margin(sighting, _margin(own, candidates))

    def _standing(self, sighting: Sighting, own: Candidate | None) -> float:
        """The log odds of the track's present number. A person's first track is never worse than someone new."""
        if sighting.decision.verdict == "new":
            return max(own.log_odds, 0) if own else 0
        if own:
            return own.log_odds
        return 0 if self._is_alone(sighting) else -math.inf

    def _is_alone(self, sighting: Sighting) -> bool:
        return len(self._gallery.people.get(sighting.person or 0, ())) == 1

    def _are_one(self, first: Candidate, second: Candidate, now: float) -> bool:
        least = self._needs.merge_log_odds
        fits_both = min(first.log_odds, second.log_odds) > least
        return fits_both and self._finder.evidence_of_one(first.person, second.person, now) >= least

    def _merge(self, first: int, second: int) -> None:
        """The number with more tracks is kept, or else the older."""
        kept, dropped = sorted((first, second), key=lambda person: (-len(self._gallery.people[person]), person))
        for view in list(self._gallery.people[dropped]):
            self._ledger.move(view, kept)

    def _match(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        chosen = candidates[0]
        for blocker in chosen.blockers:
            self._ledger.release(blocker)
        self._ledger.match(sighting, chosen.person, self._evidence(sighting, candidates))
        for blocker in chosen.blockers:
            others = self._finder.candidates(blocker, now)[0]
            # One that has just been turned out turns out no other, or look-alikes would take turns for ever.
            if not (others and others[0].blockers):
                self._decide(blocker, others, now)
                self._learn(blocker, others)

    def _evidence(self, sighting: Sighting, candidates: list[Candidate]) -> Evidence:
        chosen = candidates[0]
        before = chosen.before
        if chosen.at_once and not chosen.rejoins:
            before = max(chosen.at_once, key=lambda view: view.end)
        neighbour = before or self._gallery.around(chosen.person, sighting)[0]
        return Evidence(
            probability=chosen.probability,
            margin=_margin(chosen, candidates),
            cues=by_cue(chosen.shares),
            neighbour=neighbour,
            follows=before is not None,
            gap_s=max(sighting.start - neighbour.end, 0) if neighbour is chosen.before else 0.0,
            rejoins=chosen.rejoins,
        )

    def _learn(self, sighting: Sighting, candidates: list[Candidate]) -> None:
        """Only the cues' own word teaches, or a link would come to vouch for itself."""
        needs, chosen = self._needs, candidates[0] if candidates else None
        self._ledger.record_walk(sighting, self._walk_to(sighting, chosen) if chosen else None)
        if chosen and chosen.probability > needs.pairing_probability and chosen.looks > needs.pairing_looks_log_odds:
            for view in chosen.at_once:
                a, b = sorted((view, sighting), key=lambda s: s.camera)
                if len(rows := places_at_once(a, b)) >= needs.fewest_pairing_points:
                    places = list(map(tuple, rows[:: len(rows) // needs.most_pairing_points + 1].tolist()))
                    self._ledger.record_pairing(a, b, Transit(a.camera, b.camera, None, places))

    def _walk_to(self, sighting: Sighting, chosen: Candidate) -> Transit | None:
        needs, before = self._needs, chosen.before
        sure = chosen.probability > needs.match_probability and chosen.looks > needs.walk_looks_log_odds
        if not (sure and before and chosen.person == sighting.person) or chosen.rejoins or chosen.at_once:
            return None
        seconds, places = sighting.start - before.end, (*before.place[-1, 1:].tolist(), *sighting.place[0, 1:].tolist())
        return Transit(before.camera, sighting.camera, seconds, [places]) if seconds < LONGEST_WALK_S else None


def _margin(chosen: Candidate, candidates: list[Candidate]) -> float:
    return chosen.log_odds - max([0, *(other.log_odds for other in candidates if other is not chosen)])
