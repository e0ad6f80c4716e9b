"""Decides who each sighting is, and changes its mind when later evidence says so."""

import math
from typing import Any

from sthog.errors import UserError
from sthog.identity.candidates import Candidate, Judge
from sthog.identity.gallery import Gallery
from sthog.identity.scoring import by_cue
from sthog.identity.sighting import Sighting
from sthog.identity.topology import LONGEST_WALK_S, Topology, Transit, places_at_once
from sthog.matcher.announcer import Announcer
from sthog.store.site import Store
from sthog.wire.events import Origin, Reason

MATCH, LAST_MATCH = 0.9, 0.65  # the probability that a match needs, and what will do once the track is over
NEW, LAST_NEW = 0.85, 0.5
NEW_AMONG_MODELS = 0.98  # while cameras run different models, and the strongest cue may be missing
REVISE = 2.0  # the log odds by which an alternative must beat a published decision
MERGE = 2.0
SMALLEST_PIXELS, SHORTEST_S = 36, 0.4
MOST_REVISITED = 3


class Identities:
    def __init__(self, store: Store, gallery: Gallery, topology: Topology, announcer: Announcer) -> None:
        self._store, self._gallery, self._topology, self._announcer = store, gallery, topology, announcer
        self._judge = Judge(gallery, topology)

    def consider(self, sighting: Sighting, now: float, *, revisit: bool = True) -> None:
        candidates, evidence = self._judge.candidates(sighting, now)
        if sighting.person is None:
            self._decide(sighting, candidates, now)
        elif not sighting.record.apart:
            self._review(sighting, candidates, now)
        self._learn(sighting, candidates)
        if revisit:
            # This sighting may be the view that an undecided one lacked, or, if late, that later ones should have had.
            open_ = (s for s in evidence if s.person is None or (self._announcer.late and s.start > sighting.start))
            for other in sorted(open_, key=lambda s: -evidence[s])[:MOST_REVISITED]:
                if evidence[other] > 0 and sighting.person:
                    self.consider(other, now, revisit=False)

    def _decide(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        record, over = sighting.record, sighting.report.final or sighting.record.closed
        new = 1 - sum(candidate.probability for candidate in candidates)
        flaw = self._flaw(sighting)
        needed = NEW_AMONG_MODELS if self._among_models(sighting) else LAST_NEW if over else NEW
        if candidates and candidates[0].probability >= (LAST_MATCH if over else MATCH):
            self._join(sighting, candidates, now)
        elif new >= needed and not flaw:
            self._found(sighting, new)
        elif record.verdict is None:
            rivals = len(candidates) > 1 and candidates[1].probability > max(new, 0.1)
            reason = flaw or (
                "no comparable cue" if needed == NEW_AMONG_MODELS else "two candidates" if rivals else "weak match"
            )
            record.verdict = "unsure"
            self._announcer.say("unsure", sighting, reason=reason)

    @staticmethod
    def _flaw(sighting: Sighting) -> Reason | None:
        report = sighting.report
        if report.pixels < SMALLEST_PIXELS:
            return "too small"
        return "too short" if report.clear_s < SHORTEST_S else None if sighting.descriptions else "no comparable cue"

    def _among_models(self, sighting: Sighting) -> bool:
        cues = {kind.cue for kind in sighting.descriptions} & {"appearance", "sthog"}
        return any(kind.cue in cues and kind not in sighting.descriptions for kind in self._gallery.kinds)

    def _review(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        own = next((c for c in candidates if c.person == sighting.person), None)
        rival = next((c for c in candidates if c.person != sighting.person), None)
        founder = sighting.record.verdict == "new"
        standing = (
            max(own.log_odds, 0)
            if own and founder
            else own.log_odds
            if own
            else 0
            if founder or self._alone(sighting)
            else -math.inf
        )
        if own and rival and min(own.log_odds, rival.log_odds) > MERGE and self._merge(own.person, rival.person, now):
            return
        if rival and rival.log_odds > max(standing, 0) + REVISE and (rival.probability > LAST_MATCH):
            self._join(sighting, candidates, now)
        elif standing < -REVISE and not self._alone(sighting):
            self._release(sighting)
        elif own and not founder:
            sighting.record.margin = _margin(own, candidates)

    def _alone(self, sighting: Sighting) -> bool:
        return len(self._gallery.people.get(sighting.person or 0, ())) == 1

    def _merge(self, first: int, second: int, now: float) -> bool:
        if self._judge.evidence_of_one(first, second, now) < MERGE:
            return False
        kept, dropped = sorted((first, second), key=lambda person: (-len(self._gallery.people[person]), person))
        for view in list(self._gallery.people[dropped]):
            view.record.verdict = "match" if view.record.verdict == "new" else view.record.verdict
            self._move(view, kept)
        return True

    def _move(self, sighting: Sighting, person: int | None, **more: Any) -> None:
        """Give a sighting to someone else, and take back whatever has been said of it."""
        record, was = sighting.record, sighting.person
        self._gallery.assign(sighting, person)
        if record.standing_event:
            self._announcer.say("revised", sighting, replaces=record.standing_event, was=was, **more)
        self._announcer.save(sighting)

    def _found(self, sighting: Sighting, probability: float) -> None:
        record, person = sighting.record, self._store.new_person()
        record.verdict, record.probability, record.origin, record.transit, record.cues = (
            "new",
            probability,
            None,
            None,
            {},
        )
        if sighting.person is None:
            self._gallery.assign(sighting, person)
        else:
            self._move(sighting, person)
        self._announcer.say("new", sighting, probability=round(min(max(probability, 0), 1), 3))

    def _release(self, sighting: Sighting) -> None:
        """It is not who we said. Who it is instead is left to the next look at it."""
        record = sighting.record
        record.verdict, record.probability, record.origin, record.transit, record.cues = "unsure", 0, None, None, {}
        self._move(sighting, None)
        self._teach(f"{sighting.id}/walk", None)

    def _join(self, sighting: Sighting, candidates: list[Candidate], now: float) -> None:
        record, chosen = sighting.record, candidates[0]
        for blocker in chosen.blockers:
            self._release(blocker)
        before = (
            chosen.before if chosen.rejoins else max(chosen.at_once, key=lambda view: view.end, default=chosen.before)
        )
        # A late or long undecided track may be the first of all, and then the person came from nowhere.
        other = before or self._gallery.around(chosen.person, sighting)[0]
        gap = round(max(sighting.start - other.end, 0), 2) if other is chosen.before else 0.0
        record.verdict, record.probability = "rejoined" if chosen.rejoins else "match", chosen.probability
        record.margin, record.cues = _margin(chosen, candidates), by_cue(chosen.shares)
        record.origin, record.transit = (before.camera, gap) if before and not chosen.rejoins else (None, None)
        why = {
            "probability": round(chosen.probability, 3),
            "origin": Origin(other.camera, self._announcer.when(other.end)),
            "transit_s": gap,
            "cues": record.cues,
        }
        if sighting.person is not None or chosen.rejoins or (record.standing_event and not before):
            self._move(sighting, chosen.person, **why)
        else:
            self._gallery.assign(sighting, chosen.person)
            self._announcer.say("match", sighting, **why)
        for blocker in chosen.blockers:
            others = self._judge.candidates(blocker, now)[0]
            # One that has just been turned out turns out no other, or look-alikes would take turns for ever.
            if not (others and others[0].blockers):
                self._decide(blocker, others, now)
                self._learn(blocker, others)

    def _learn(self, sighting: Sighting, candidates: list[Candidate]) -> None:
        """Only the cues' own word teaches, or a link would come to vouch for itself."""
        chosen = candidates[0] if candidates else None
        walk = None
        if chosen and chosen.person == sighting.person and chosen.probability > MATCH and chosen.looks > 1:
            before = chosen.before
            if before and not chosen.rejoins and not chosen.at_once and sighting.start - before.end < LONGEST_WALK_S:
                places = (*before.place[-1, 1:].tolist(), *sighting.place[0, 1:].tolist())
                walk = Transit(before.camera, sighting.camera, sighting.start - before.end, [places])
        self._teach(f"{sighting.id}/walk", walk)
        # Pairings may be bolder, since the ground plane is fitted to those that agree.
        for view in chosen.at_once if chosen and chosen.probability > 0.5 and chosen.looks > 0.5 else ():
            a, b = sorted((view, sighting), key=lambda s: s.camera)
            if len(rows := places_at_once(a, b)) >= 3:
                self._teach(
                    f"{a.id}/{b.id}",
                    Transit(a.camera, b.camera, None, list(map(tuple, rows[:: len(rows) // 8 + 1].tolist()))),
                )

    def _teach(self, key: str, transit: Transit | None) -> None:
        if transit or key in self._topology:
            self._store.put("transit", key, self._store.site.time, transit)
            for old in self._topology.put(key, transit):
                self._store.drop("transit", old)

    def split(self, track: str) -> int:
        """An operator says that this track is not the person it was given to. Returns its new number."""
        sighting = self._gallery.sightings.get(track)
        if sighting is None:
            raise UserError("that track's description has expired or been erased, so it can no longer be corrected")
        if sighting.person is None or self._alone(sighting):
            raise UserError("that track is matched to no other")
        others = [view for view in self._gallery.people[sighting.person] if view is not sighting]
        sighting.record.apart = [*sighting.record.apart, *(view.id for view in others[-200:])]
        self._found(sighting, 1)
        self._teach(f"{track}/walk", None)
        for view in [view for view in others if view.start > sighting.start][-10:]:  # they may have followed it
            self.consider(view, self._store.site.time, revisit=False)
        return sighting.person


def _margin(chosen: Candidate, candidates: list[Candidate]) -> float:
    return chosen.log_odds - max([0, *(other.log_odds for other in candidates if other is not chosen)])
