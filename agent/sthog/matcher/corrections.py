"""An operator's word on who is who, on a live site or in a case. Each correction is one transaction."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from sthog.identity.changes import Changes
from sthog.identity.core import CorrectionError
from sthog.identity.sighting import Decision
from sthog.matcher.core import Matcher
from sthog.store.corrections import Correction, Kind, Step, corrections, drop_correction, put_correction
from sthog.store.merges import Lead, Merge, leads
from sthog.store.visits import Track, stored_track, tracks_of_person, tracks_of_visit


@dataclass
class _Draft:
    """A correction in the making."""

    person: int = 0
    other: int | None = None
    changes: Changes = field(default_factory=Changes)
    expired: list[Track] = field(default_factory=list)  # with their new numbers: tracks that have no description


class Corrections:
    """Makes corrections at the site's time `now`. One that cannot be made raises CorrectionError."""

    def __init__(self, matcher: Matcher, now: float, skew: float = 0) -> None:
        self._matcher, self._store, self._database = matcher, matcher.store, matcher.store.database
        self._now, self._skew = now, skew
        self._made: Correction

    def merge(self, kept: int, dropped: int) -> Correction:
        """Two numbers are one person. All of `dropped` becomes `kept`, and that number then leads there."""
        with self._correcting("merge") as draft:
            if kept == dropped:
                raise CorrectionError("give two different numbers")
            ours, theirs = self._tracks_of(kept), self._tracks_of(dropped)
            described = self._matcher.gallery.sightings
            # The link between the two journeys is where the later one begins.
            link = tracks_of_visit(self._database, max(ours[0], theirs[0], key=lambda track: track.start).id)
            draft.person, draft.other = kept, dropped
            draft.changes = self._matcher.identifier.merge(kept, dropped, [id_ for id_ in link if id_ in described])
            draft.expired = [track._replace(person=kept) for track in theirs if track.id not in described]
            last = max(theirs, key=lambda track: track.end)
            self._store.add_merge(Merge(dropped, Lead(last.id, kept), last.end, whole=True))
        return self._made

    def split(self, track: str, *, whole_visit: bool = True, and_later: bool = False) -> Correction:
        """A visit is someone else, and gets the next number; with `and_later`, so do all that follow it."""
        with self._correcting("split", track) as draft:
            tracks = tracks_of_visit(self._database, track) if whole_visit else [track]
            first = stored_track(self._database, tracks[0])
            if and_later and first and first.person:
                tracks = [each.id for each in self._tracks_of(first.person) if each.start >= first.start]
            draft.changes = self._matcher.identifier.split(tracks, self._store.site.time)
            draft.person, draft.other = draft.changes.sightings[track].person or 0, first.person if first else None
        return self._made

    def confirm(self, person: int, track: str) -> Correction:
        """The visit that holds this track is that person's, whoever's it was."""
        with self._correcting("confirm", track) as draft:
            draft.person, draft.other = person, self._person_of(track)
            draft.changes = self._matcher.identifier.confirm(tracks_of_visit(self._database, track), person)
        return self._made

    def reject(self, person: int, track: str) -> Correction:
        """The visit that holds this track is not that person's, and is not to be suggested or matched to them."""
        with self._correcting("reject", track) as draft:
            draft.person, draft.other = person, self._person_of(track)
            draft.changes = self._matcher.identifier.reject(tracks_of_visit(self._database, track), person)
        return self._made

    def undo(self, number: int) -> Correction:
        """Put back what a correction changed, if nothing since has built on it."""
        store, matcher = self._store, self._matcher
        with matcher.transaction(self._now, self._skew):
            correction = self._undoable(number)
            decisions = {}
            for step in correction.steps:
                if step.decision and step.track in matcher.gallery.sightings:
                    decisions[step.track] = msgspec.msgpack.decode(step.decision, type=Decision)
                elif track := stored_track(self._database, step.track):
                    store.put_track(track._replace(person=step.was, probability=step.probability, cues=step.cues))
                if step.was and step.was != step.became:
                    store.drop("merge", str(step.was))
            matcher.commit(matcher.identifier.reinstate(decisions))
            drop_correction(store, correction)
        return correction

    def _undoable(self, number: int) -> Correction:
        standing = corrections(self._store)
        if not (correction := next((each for each in standing if each.number == number), None)):
            raise CorrectionError("that correction is undone already, or what it names has expired or been erased")
        tracks = {step.track for step in correction.steps}
        for later in (each for each in standing if each.number > number):
            # A merge takes all of a number along, so it builds on whatever had made that number what it was.
            merged = later.kind == "merge" and later.other in correction.people
            if merged or any(step.track in tracks for step in later.steps):
                raise CorrectionError(f"a later correction of person {later.person} builds on it: undo that first")
        merged_away = {dropped for dropped, lead in leads(self._database).items() if lead.track not in tracks}
        for step in correction.steps:
            if self._person_of(step.track) != step.became or (step.was != step.became and step.was in merged_away):
                raise CorrectionError("its people have been decided again since, so it can no longer be undone")
        return correction

    @contextlib.contextmanager
    def _correcting(self, kind: Kind, track: str | None = None) -> Iterator[_Draft]:
        store, matcher, draft = self._store, self._matcher, _Draft()
        with matcher.transaction(self._now, self._skew):
            before = {id_: sighting.decision for id_, sighting in matcher.gallery.sightings.items()}
            yield draft
            changed = [each for each in draft.changes.sightings.values() if each.decision != before[each.id]]
            if not changed and not draft.expired:
                raise CorrectionError("that has been said already")
            steps = [_step(each.id, before[each.id], each.person) for each in changed]
            for each in draft.expired:
                steps.append(Step(each.id, draft.other, each.probability, each.cues, None, each.person))
                store.put_track(each)
            matcher.commit(draft.changes)
            self._made = Correction(store.site.revision, kind, draft.person, draft.other, track, steps)
            put_correction(store, self._made, min([*(s.end for s in changed), *(t.end for t in draft.expired)]))

    def _tracks_of(self, person: int) -> list[Track]:
        if not (tracks := tracks_of_person(self._database, person)):
            raise CorrectionError(f"nothing is stored of person {person}")
        return tracks

    def _person_of(self, track: str) -> int | None:
        stored = stored_track(self._database, track)
        return stored.person if stored else None


def _step(track: str, before: Decision, became: int | None) -> Step:
    return Step(
        track, before.person, before.probability, json.dumps(before.cues), msgspec.msgpack.encode(before), became
    )
