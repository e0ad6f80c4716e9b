"""Decides who each track is, together with those that contend for the same numbers, and revises with hysteresis."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sthog.identity.assignment import Assignment, Options
from sthog.identity.candidates import Candidate, CandidateFinder, are_two
from sthog.identity.changes import Evidence
from sthog.identity.gallery import Gallery, by_start
from sthog.identity.ledger import Ledger
from sthog.identity.lessons import Lessons
from sthog.identity.scoring import by_cue
from sthog.identity.sighting import Sighting
from sthog.identity.topology import Topology
from sthog.wire.events import Reason

STRONG_CUES = frozenset(("appearance", "sthog"))
MOST_TRACKS, MOST_OPTIONS = 5, 3  # in one assignment; the options are beside a track's own number and someone new
CERTAIN = 1 - 1e-12  # a probability that has too few digits left to give its odds


class Patience(NamedTuple):
    """The probabilities that a match and a `new` need, once a track is this old."""

    age_s: float
    match: float
    new: float


LAST_WORD = Patience(15, 0, 0)  # also at a track's end: the likelier of the two


@dataclass(frozen=True)
class Thresholds:
    """What each kind of decision needs. Log odds are natural."""

    patience: tuple[Patience, ...] = (LAST_WORD, Patience(4, 0.75, 0.7), Patience(0, 0.9, 0.9))
    new_among_models_probability: float = 0.98  # while cameras run different models, and a strong cue may be missing
    flawed_match_probability: float = 0.6  # for a track that could not be `new` instead
    rival_probability: float = 0.1  # of a second candidate, for "two candidates"
    keep_log_odds: float = 2.0  # added to a published number
    keep_probability: float = 0.4  # under which it is revised all the same
    contend_log_odds: float = 1.0  # for a number, before whoever holds it is looked at again
    merge_log_odds: float = 2.0
    smallest_pixels: int = 36
    shortest_clear_s: float = 0.4
    shortest_s: float = 3.0  # with no clear view
    revisited_tracks: int = 3  # after each report


class Resolver:
    """The policy. It reads the gallery and the topology, and changes them only through the ledger."""

    def __init__(self, gallery: Gallery, topology: Topology, ledger: Ledger, thresholds: Thresholds) -> None:
        self._gallery, self._ledger, self._needs = gallery, ledger, thresholds
        self._finder, self._lessons = CandidateFinder(gallery, topology), Lessons(ledger)

    def reported(self, sighting: Sighting, now: float, *, late: bool) -> None:
        """A track has a new report, which is in the gallery."""
        alike = self.consider(sighting, now)
        # This may be the view that an undecided track lacked, or, if late, that later ones should have had.
        doubtful = [view for view in alike if view.person is None or (late and view.start > sighting.start)]
        for other in doubtful[: self._needs.revisited_tracks] if sighting.person else ():
            self.consider(other, now)

    def consider(self, sighting: Sighting, now: float) -> list[Sighting]:
        """Decide a track, or go over its decision again. Returns the sightings that resemble it, likest first."""
        if sighting.decision.is_operators:
            return []
        candidates, alike = self._finder.candidates(sighting, now)
        if self._merge(sighting, candidates, now):
            candidates, alike = self._finder.candidates(sighting, now)
        field = {sighting: candidates}
        for rival in self._rivals(sighting, candidates, now):
            field[rival] = self._finder.candidates(rival, now)[0]
        assignment = Assignment([self._options(track, field) for track in field])
        for place, (track, own) in enumerate(field.items()):
            chances = assignment.chances(place)
            self._decide(track, own, chances)
            if track.person:
                assignment.fix(place, track.person if track.person in chances else None)
            self._lessons.learn(track, own, chances)
        return alike

    def _rivals(self, sighting: Sighting, candidates: list[Candidate], now: float) -> list[Sighting]:
        """Those who hold or may want a number that the track wants, and were all in view with it and each other."""
        wanted = [c for c in candidates if c.log_odds > self._needs.contend_log_odds or c.person == sighting.person]
        holders = [holder for candidate in wanted for holder in candidate.holders]
        waiting = self._gallery.undecided_beside(sighting) if wanted else []
        group = [sighting]
        for other in (*holders, *waiting):
            if len(group) < MOST_TRACKS and other not in group and not other.decision.is_operators:
                group += [other] if all(are_two(other, member, now) for member in group) else []
        return group[1:]

    def _options(self, track: Sighting, field: dict[Sighting, list[Candidate]]) -> Options:
        free = [candidate for candidate in field[track] if field.keys() >= set(candidate.holders)]
        options: dict[int | None, float] = {
            c.person: c.log_odds for place, c in enumerate(free) if place < MOST_OPTIONS or c.person == track.person
        }
        if track.person and self._is_alone(track):
            options[track.person] = 0
        if track.person in options:
            options[track.person] += self._needs.keep_log_odds
        return options | {None: 0}

    def _is_alone(self, sighting: Sighting) -> bool:
        return len(self._gallery.people.get(sighting.person or 0, ())) == 1

    def _decide(self, track: Sighting, candidates: list[Candidate], chances: dict[int | None, float]) -> None:
        needs, new = self._needs, chances[None]
        if track.person and chances.get(track.person, 0) + new * self._is_alone(track) >= needs.keep_probability:
            return
        others = (c for c in candidates if c.person != track.person and chances.get(c.person))
        ranked = sorted(others, key=lambda candidate: -chances[candidate.person])
        best, second, *_ = *(chances[candidate.person] for candidate in ranked), 0, 0
        flaw, (_, match_needs, new_needs) = self._flaw(track), self._patience(track)
        if among_models := self._among_models(track):
            new_needs = needs.new_among_models_probability
        if flaw or among_models:
            match_needs = max(match_needs, needs.flawed_match_probability)
        if new >= max(new_needs, best) and not flaw:
            self._ledger.new_person(track, new)
        elif ranked and best >= match_needs:
            self._ledger.match(track, ranked[0].person, _evidence(track, ranked[0], best))
        elif track.person:
            self._ledger.release(track)
        elif track.decision.verdict is None:
            doubt: Reason = "two candidates" if second > max(new, needs.rival_probability) else "weak match"
            self._ledger.leave_undecided(track, flaw or ("no comparable cue" if among_models else doubt))

    def _patience(self, track: Sighting) -> Patience:
        age_s = math.inf if track.ended or track.person else track.end - track.start
        return next(step for step in self._needs.patience if max(age_s, 0) >= step.age_s)

    def _flaw(self, sighting: Sighting) -> Reason | None:
        """Why the track is too poor a view to found a person."""
        needs = self._needs
        if sighting.report.pixels < needs.smallest_pixels:
            return "too small"
        if sighting.report.clear_s < needs.shortest_clear_s and sighting.end - sighting.start < needs.shortest_s:
            return "too short"
        return None if sighting.descriptions else "no comparable cue"

    def _among_models(self, sighting: Sighting) -> bool:
        cues = {kind.cue for kind in sighting.descriptions} & STRONG_CUES
        return any(kind.cue in cues and kind not in sighting.descriptions for kind in self._gallery.kinds)

    def _merge(self, sighting: Sighting, candidates: list[Candidate], now: float) -> bool:
        """A track that fits another person as well as its own may show that the two are one."""
        least = self._needs.merge_log_odds
        fitting = [c.person for c in candidates if c.log_odds > least and not c.holders]
        if sighting.person not in fitting or not (others := [p for p in fitting if p != sighting.person]):
            return False
        if (one := self._finder.evidence_of_one(sighting.person, others[0], now)).log_odds < least:
            return False
        # The number with more tracks is kept, or else the older.
        people = self._gallery.people
        kept, dropped = sorted((sighting.person, others[0]), key=lambda person: (-len(people[person]), person))
        link = max((min(people[person], key=by_start) for person in (kept, dropped)), key=by_start)
        for view in list(people[dropped]):
            self._ledger.move(view, kept)
        if not link.decision.cues:
            self._ledger.explain(link, 1 / (1 + math.exp(-one.log_odds)), by_cue(one.shares), one.place)
        return True


def _evidence(sighting: Sighting, chosen: Candidate, probability: float) -> Evidence:
    before = chosen.before
    if chosen.at_once and not chosen.rejoins:
        before = max(chosen.at_once, key=lambda view: view.end)
    neighbour = before or chosen.views[0]
    return Evidence(
        probability=probability,
        cues=by_cue(chosen.shares),
        context=_context(chosen, probability),
        neighbour=neighbour,
        follows=before is not None,
        gap_s=max(sighting.start - neighbour.end, 0) if neighbour is chosen.before else 0.0,
        rejoins=chosen.rejoins,
    )


def _context(chosen: Candidate, probability: float) -> dict[str, float]:
    """What the cues' log odds lack of the probability's."""
    parts = {
        "prior": chosen.log_odds - chosen.looks - chosen.timing - chosen.place,
        "time": chosen.timing,
        "place": chosen.place,
    }
    if 0 < probability < CERTAIN:
        parts["rivals"] = math.log(probability / (1 - probability)) - chosen.log_odds
    return {part: round(log_odds, 2) for part, log_odds in parts.items()}
