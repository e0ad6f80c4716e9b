"""One person's journey, and the operator's corrections of it. Each change needs the header `X-Sthog: 1`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query

from sthog.errors import UserError
from sthog.matcher.corrections import Corrections
from sthog.store.corrections import Correction, Kind
from sthog.store.history import END, History
from sthog.store.journeys import Became, Dossier, ExplainedVisit
from sthog.store.visits import stored_track
from sthog.web.asking import Limit, Number, Page, PersonNumber, TrackId
from sthog.web.backend import Backend, timezone_of
from sthog.web.recorder import recording_url
from sthog.web.settings import Web


@dataclass
class Corrected:
    """`person` is the number that was kept or made, and `other` the one that the visits had."""

    number: int
    kind: Kind
    person: int
    other: int | None

    @classmethod
    def of(cls, correction: Correction) -> "Corrected":
        return cls(correction.number, correction.kind, correction.person, correction.other)


@dataclass
class Journey(Page[ExplainedVisit]):
    visits: int
    became: Became | None
    corrections: list[Corrected]  # that can be undone


def people_routes(backend: Backend, history: History, web: Web) -> APIRouter:
    api, zone = APIRouter(), timezone_of(backend)

    def correct() -> Corrections:
        return Corrections(backend.matcher, backend.now(), backend.skew())

    @api.get("/api/people/{person}")
    def journey(person: PersonNumber, skip: Number = 0, limit: Limit = 100) -> Journey:
        """A person's visits as they now stand, latest first, paged by `skip`. A merged number says whom it `became`."""
        with history.lock, history.database.snapshot():
            dossier = Dossier(history, person)
            visits, total, became = dossier.visits(skip, limit), dossier.count(), dossier.became()
        if not (total or became or skip):
            raise HTTPException(404, f"nothing is stored of person {person}")
        for visit in visits:
            visit.recording = recording_url(web.recorder_links, visit.camera, visit.began, zone)
        following = skip + limit if skip + limit < total else None
        return Journey(visits, following, total, became, list(map(Corrected.of, dossier.corrections)))

    @api.delete("/api/people/{person}")
    def erase(person: PersonNumber) -> dict[str, int]:
        """Erase a person's descriptions, events and journey."""
        return {"tracks": backend.ask(lambda: backend.matcher.forget(person))}

    @api.post("/api/people/{person}/merge")
    def merge(person: PersonNumber, other: Annotated[int, Query(ge=1, le=END)]) -> Corrected:
        """Say that `other` is this person too."""
        return Corrected.of(backend.ask(lambda: correct().merge(person, other)))

    @api.post("/api/tracks/{track}/wrong")
    def wrong(track: TrackId) -> dict[str, int]:
        """Say that a match is wrong: the track becomes someone new."""
        return {"person": backend.ask(lambda: correct().split(track, whole_visit=False)).person}

    @api.post("/api/visits/{track}/wrong")
    def wrong_visit(track: TrackId, and_later: bool = False, person: Number | None = None) -> dict[str, int]:
        """The same for the whole visit that holds the track. With `person`, only if it is still theirs."""

        def split() -> Correction:
            stored = stored_track(backend.matcher.store.database, track)
            if person and stored and stored.person != person:
                raise UserError(f"that visit is no longer person {person}'s")
            return correct().split(track, and_later=and_later)

        return {"person": backend.ask(split).person}

    @api.delete("/api/corrections/{number}")
    def undo(number: Annotated[int, Path(ge=0, le=END)]) -> Corrected:
        """Put back what a correction changed."""
        return Corrected.of(backend.ask(lambda: correct().undo(number)))

    return api
