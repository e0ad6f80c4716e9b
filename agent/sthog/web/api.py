"""The JSON that the page is built on."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Query

from sthog.store.history import END, Filter, History, Person, Traffic
from sthog.web import layout
from sthog.web.asking import Limit, Number, Page, filter_in
from sthog.web.backend import Backend, state_of, timezone_of
from sthog.web.recorder import recording_url
from sthog.web.settings import Web
from sthog.wire.events import EventType

EVENT_TYPES = get_args(EventType)


@dataclass
class Numbered:
    number: int
    event: dict[str, Any]
    recording: str | None


@dataclass
class MapLink(Traffic):
    main: bool


@dataclass
class Map:
    cells: list[layout.Cell]
    left_out: int
    camera: str | None  # whose links these are
    links: list[MapLink]


def routes(backend: Backend, history: History, web: Web) -> APIRouter:
    api, zone = APIRouter(), timezone_of(backend)
    filtered = Depends(filter_in(zone))

    def camera_names(state: dict[str, Any]) -> list[str]:
        return sorted({*history.cameras(), *(camera["name"] for camera in state["cameras"])})

    @api.get("/api/site")
    def site() -> dict[str, Any]:
        """The matcher's and every camera's health. `revision` changes whenever any other answer may have."""
        state = state_of(backend)
        return {
            **state,
            "erasures": backend.matcher.store.site.epoch,
            "revision": history.revision(),
            "timezone": str(zone),
            "camera_names": camera_names(state),
            "event_types": EVENT_TYPES,
            "recorder_links": web.recorder_links,
        }

    @api.get("/api/events")
    def events(
        wanted: Annotated[Filter, filtered],
        after: Number | None = None,
        before: Number = END,
        limit: Limit = 100,
        type: Annotated[list[EventType] | None, Query(max_length=len(EVENT_TYPES))] = None,
    ) -> Page[Numbered]:
        """Newest first, paged by `before`; or oldest first from `after`, which is how to catch up."""
        items = [
            Numbered(number, event, recording_url(web.recorder_links, event["camera"], event["at"], zone))
            for number, event in history.events(after, before, limit + 1, wanted, type or ())
        ]
        return Page(items[:limit], items[limit - 1].number if len(items) > limit else None)

    @api.get("/api/people")
    def people(wanted: Annotated[Filter, filtered], before: Number = END, limit: Limit = 100) -> Page[Person]:
        """The highest numbers first, paged by `before`."""
        found = history.people(before, limit + 1, wanted)
        return Page(found[:limit], found[limit - 1].person if len(found) > limit else None)

    @api.get("/api/links")
    def links(wanted: Annotated[Filter, filtered]) -> list[Traffic]:
        """Camera-to-camera counts, busiest first."""
        return history.traffic(wanted)

    @api.get("/api/map")
    def walk_map(wanted: Annotated[Filter, filtered]) -> Map:
        """The links, with a place for each camera. No filter moves one."""
        every, counts = history.walk_counts(replace(wanted, camera=None))
        names, ways = camera_names(state_of(backend)), layout.main_ways(counts)
        cells = layout.cells(names, every, counts)
        own = history.links([row for row in counts if wanted.camera in (None, *row[:2])], wanted)
        marked = [MapLink(**vars(link), main=frozenset((link.origin, link.camera)) in ways) for link in own]
        return Map(cells, len(names) - len(cells), wanted.camera, marked)

    return api
