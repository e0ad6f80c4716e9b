"""One person's visits, and the likeliest of the others."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from sthog.errors import UserError
from sthog.identity.candidates import are_two, kept_apart
from sthog.identity.sighting import Sighting
from sthog.identity.suggestions import NO_CHANCE, Chance, Suggester
from sthog.matcher.core import Matcher
from sthog.store.merges import final_owner
from sthog.store.visits import Track, cameras_in, group, stored_track, tracks_near, tracks_of_person, tracks_of_visit
from sthog.wire.packet import Report

by_probability = attrgetter("probability")
SUGGESTIONS = 10
IN_VIEW_S = 1.5  # how far a time that is read off a player may be out
NEAREST_S = 3600  # how far to look for something to say when nobody is in view
SAME_PERSON = 0.5  # the probability from which a picture is taken to show the likest person


@dataclass(frozen=True)
class Visit:
    """A stay at one camera, with the evidence that it is the sought person's. Times are the time of day."""

    person: int | None
    camera: str
    began: float
    ended: float
    tracks: tuple[str, ...]
    probability: float | None  # None where a number began, with nothing before it to be linked to
    cues: dict[str, float]
    confirmed: bool
    beside: bool = False  # of a suggestion: the person is thought to be elsewhere in that picture at that time


@dataclass(frozen=True)
class Findings:
    person: int | None
    journey: list[Visit]  # in order of time
    suggestions: list[Visit]  # the likeliest first
    likeness: float | None = None  # the probability that a picture shows this person


class Finder:
    """Questions of a store, through a matcher that keeps all of it in memory. It changes nothing."""

    def __init__(self, matcher: Matcher, suggestions: int = SUGGESTIONS) -> None:
        matcher.catch_up()
        self._database, self._gallery, self._most = matcher.store.database, matcher.gallery, suggestions
        self._suggester = Suggester(matcher.gallery, matcher.identifier.topology)

    def person(self, number: int, start: Sighting | None = None) -> Findings:
        """A number that was merged into another leads there. `start` is the sighting that the user pointed at."""
        owner = final_owner(self._database, number)
        if isinstance(owner, str):
            return self.visit(owner)
        if not (journey := self.journey(owner)):
            raise UserError(f"the store holds nothing of person {number}")
        views = self._gallery.people.get(owner, [])
        instead, theirs = {}, []
        if start and not start.decision.is_operators:
            instead = self._suggester.other_numbers(start)
            theirs = [view for other in instead for view in self._gallery.around(other, start)]
        others = self._visits_of([*self._suggester.shortlist(views), *theirs])
        chances = {
            tracks: max(
                self._suggester.chance(visit, owner), instead.get(visit[0].person or 0, NO_CHANCE), key=by_probability
            )
            for tracks, visit in others.items()
            if visit[0].person != owner and not kept_apart(visit, views)
        }
        suggestions = [
            replace(visit, beside=any(are_two(view, other, 0) for other in others[visit.tracks] for view in views))
            for visit in self._likeliest(chances)
        ]
        return Findings(owner, journey, suggestions)

    def journey(self, person: int) -> list[Visit]:
        return [self._visit(stay.tracks) for stay in group(tracks_of_person(self._database, person))]

    def visit(self, track: str) -> Findings:
        """Whoever made the visit that holds this track, though they have no number."""
        visit, sighting = self.visit_of(track), self._gallery.sightings.get(track)
        if visit.person:
            return self.person(visit.person, sighting)
        if not sighting:
            return Findings(None, [visit], [])
        by_looks, placed = self._resembling(sighting), self._suggester.other_numbers(sighting)
        people = {tracks: self._gallery.sightings[tracks[-1]].person or 0 for tracks in by_looks}
        return Findings(None, [visit], self._likeliest({t: placed.get(people[t], by_looks[t]) for t in by_looks}))

    def visit_of(self, track: str) -> Visit:
        tracks = (stored_track(self._database, each) for each in tracks_of_visit(self._database, track))
        if not (stored := list(filter(None, tracks))):
            raise UserError("the store holds no such visit")
        return self._visit(stored)

    def picture(self, report: Report) -> Findings:
        """The picture's description is in the gallery only while it is compared, and never in the store."""
        sighting = Sighting("picture", "", report)
        if not self._gallery.kinds.keys() >= {kind for kind in sighting.vectors if kind.cue == "appearance"}:
            raise UserError("nobody in the case was described by this embedder: give the --embedder of its run")
        self._gallery.put(sighting)
        try:
            chances = self._resembling(sighting)
        finally:
            self._gallery.remove(sighting)
        best = next(iter(self._likeliest(chances, 1)), None)
        if not (best and best.person and (best.probability or 0) >= SAME_PERSON):
            return Findings(None, [], self._likeliest(chances))
        return replace(self.person(best.person), likeness=best.probability)

    def in_view(self, camera: str, time: float) -> list[Track]:
        """One track for each person who is in the camera's view at that time of day. Raises if there is nobody."""
        present = {each.person or each.id: each for each in tracks_near(self._database, camera, time, IN_VIEW_S)[::-1]}
        if present:
            return list(present.values())
        if camera not in (cameras := cameras_in(self._database)):
            raise UserError(f"nobody was seen by a camera named {camera!r}; there are: {', '.join(cameras) or 'none'}")
        hint = ""
        for near in tracks_near(self._database, camera, time, NEAREST_S)[:1]:
            after_s = near.start + near.skew - time
            gap = f"{after_s:.0f} s later" if after_s > 0 else f"{time - near.end - near.skew:.0f} s earlier"
            hint = f": the nearest is {f'person {near.person}' if near.person else 'someone'}, {gap}"
        raise UserError(f"nobody is in view of {camera!r} at that time{hint}")

    def _resembling(self, sighting: Sighting) -> dict[tuple[str, ...], Chance]:
        others = self._visits_of(self._suggester.shortlist([sighting]))
        return dict(zip(others, self._suggester.resemblance(sighting, list(others.values())), strict=True))

    def _visits_of(self, sightings: Iterable[Sighting]) -> dict[tuple[str, ...], list[Sighting]]:
        visits = dict.fromkeys(tuple(tracks_of_visit(self._database, sighting.id)) for sighting in sightings)
        return {tracks: list(filter(None, map(self._gallery.sightings.get, tracks))) for tracks in visits}

    def _likeliest(self, chances: Mapping[tuple[str, ...], Chance], most: int | None = None) -> list[Visit]:
        ranked = sorted(chances, key=lambda tracks: (-chances[tracks].probability, tracks))
        return [
            replace(self.visit_of(tracks[0]), **chances[tracks]._asdict(), confirmed=False)
            for tracks in ranked[: most or self._most]
        ]

    def _visit(self, tracks: Sequence[Track]) -> Visit:
        first, cues = tracks[0], json.loads(tracks[0].cues)
        sighting = self._gallery.sightings.get(first.id)
        return Visit(
            first.person,
            first.camera,
            first.start + first.skew,
            max(track.end + track.skew for track in tracks),
            tuple(track.id for track in tracks),
            first.probability if cues else None,
            cues,
            bool(sighting and sighting.decision.confirmed),
        )
