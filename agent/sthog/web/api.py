"""The JSON and CSV that the page is built on."""

from dataclasses import astuple, dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from sthog.matcher.corrections import Corrections
from sthog.matcher.daemon import MatcherService
from sthog.store.history import END, History, Person, Traffic, Visit
from sthog.web.metrics import SiteMetrics
from sthog.web.reports import report_routes
from sthog.web.settings import Web
from sthog.web.spreadsheet import as_csv
from sthog.wire.events import EventType

Item = TypeVar("Item")
Limit = Annotated[int, Query(ge=1, le=1000)]
Number = Annotated[int, Query(ge=0, le=END)]
PersonNumber = Annotated[int, Path(ge=1, le=END)]
TrackId = Annotated[str, Path(pattern=r"^[0-9a-f]{16}-\d{1,10}$")]


@dataclass
class Page(Generic[Item]):
    """`next` is the value to ask with for the following page, or null at the end."""

    items: list[Item]
    next: int | None


@dataclass
class Numbered:
    number: int
    event: dict[str, Any]


def routes(service: MatcherService, history: History, web: Web) -> APIRouter:
    api, registry = APIRouter(), CollectorRegistry()
    registry.register(SiteMetrics(service))
    api.include_router(report_routes(service.store.database.location, service.matcher.settings.timezone))

    def corrections() -> Corrections:
        return Corrections(service.matcher, service.now(), service.skew())

    @api.get("/api/site")
    def site() -> dict[str, Any]:
        """The matcher's and every camera's health."""
        cameras = sorted(service.roster.cameras.values(), key=lambda camera: camera.name)
        state = {
            "site": service.topics.site,
            "matcher": service.health,
            "cameras": cameras,
            "erasures": service.store.site.epoch,
        }
        return {**msgspec.to_builtins(state), "recorder_links": web.recorder_links}

    @api.get("/api/events")
    def events(
        after: Number | None = None,
        before: Number = END,
        limit: Limit = 100,
        camera: Annotated[str | None, Query(max_length=48, pattern=r"^[^\x00]*$")] = None,
        person: Number | None = None,
        type: EventType | None = None,
    ) -> Page[Numbered]:
        """Newest first, paged by `before`; or oldest first from `after`, which is how to catch up."""
        rows = history.events(after, before, limit, camera=camera, person=person, type=type)
        return Page([Numbered(*row) for row in rows], rows[-1][0] if len(rows) == limit else None)

    @api.get("/api/people")
    def people(before: Number = END, limit: Limit = 100) -> Page[Person]:
        """The highest numbers first, paged by `before`."""
        found = history.people(before, limit)
        return Page(found, found[-1].person if len(found) == limit else None)

    @api.get("/api/people/{person}")
    def journey(person: PersonNumber, skip: Number = 0, limit: Limit = 100) -> Page[Visit]:
        """A person's visits as they now stand, latest first, paged by `skip`."""
        if not (visits := history.journey(person, skip, limit)) and not skip:
            raise HTTPException(404, f"nothing is stored of person {person}")
        return Page(visits, skip + limit if len(visits) == limit else None)

    @api.delete("/api/people/{person}")
    def erase(person: PersonNumber) -> dict[str, int]:
        """Erase a person's descriptions, events and journey. Needs the header `X-Sthog: 1`."""
        return {"tracks": service.ask(lambda: service.matcher.forget(person))}

    @api.post("/api/tracks/{track}/wrong")
    def wrong(track: TrackId) -> dict[str, int]:
        """Say that a match is wrong: the track becomes someone new. Needs the header `X-Sthog: 1`."""
        return {"person": service.ask(lambda: corrections().split(track, whole_visit=False)).person}

    @api.post("/api/visits/{track}/wrong")
    def wrong_visit(track: TrackId) -> dict[str, int]:
        """The same for every track of the visit that holds this one."""
        return {"person": service.ask(lambda: corrections().split(track)).person}

    @api.get("/api/links")
    def links() -> list[Traffic]:
        """Camera-to-camera counts, busiest first."""
        return history.traffic()

    @api.get("/api/counts.csv", response_class=StreamingResponse)
    def counts() -> Response:
        rows = as_csv(("from", "to", "count", "median_transit_s"), map(astuple, history.traffic()))
        return StreamingResponse(rows, media_type="text/csv")

    @api.get("/api/journeys.csv", response_class=StreamingResponse)
    def journeys() -> Response:
        heading = ("person", "camera", "began", "ended", "from", "transit_s", "probability", "track", "tracks")
        rows = (
            (v.person, v.camera, v.began, v.ended, v.origin, v.transit_s, v.probability, v.track, " ".join(v.tracks))
            for v in history.all_visits()
        )
        return StreamingResponse(as_csv(heading, rows), media_type="text/csv")

    @api.get("/metrics", response_class=Response)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return api
