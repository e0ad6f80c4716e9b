"""Journeys and counts for a spreadsheet: CSV in UTC, and workbooks in the site's zone."""

from collections.abc import Iterator
from dataclasses import astuple
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse

from sthog.store.history import Filter, History, Visit
from sthog.web.asking import filter_in
from sthog.web.spreadsheet import XLSX, as_csv, as_xlsx

COUNTS = ("from", "to", "count", "median_transit_s")
AFTER_TIMES = ("from", "transit_s", "probability", "track", "tracks")


def _after_times(visit: Visit) -> tuple[object, ...]:
    return visit.origin, visit.transit_s, visit.probability, visit.track, " ".join(visit.tracks)


def download_routes(history: History, zone: ZoneInfo) -> APIRouter:
    api, filtered = APIRouter(), Depends(filter_in(zone))

    def counts(wanted: Filter) -> Iterator[tuple[object, ...]]:
        return map(astuple, history.traffic(wanted, medians=None))

    def local_row(visit: Visit) -> tuple[object, ...]:
        began, ended = (datetime.fromisoformat(time).astimezone(zone) for time in (visit.began, visit.ended))
        # The offset tells apart the two hours that read alike when the clocks go back.
        return visit.person, visit.camera, began, ended, *_after_times(visit), began.strftime("%z")

    @api.get("/api/counts.csv", response_class=StreamingResponse)
    def counts_csv(wanted: Annotated[Filter, filtered]) -> Response:
        return StreamingResponse(as_csv(COUNTS, counts(wanted)), media_type="text/csv")

    @api.get("/api/counts.xlsx", response_class=Response)
    def counts_xlsx(wanted: Annotated[Filter, filtered]) -> Response:
        return Response(as_xlsx("Walks", COUNTS, counts(wanted)), media_type=XLSX)

    @api.get("/api/journeys.csv", response_class=StreamingResponse)
    def journeys_csv(wanted: Annotated[Filter, filtered]) -> Response:
        rows = ((v.person, v.camera, v.began, v.ended, *_after_times(v)) for v in history.all_visits(wanted))
        return StreamingResponse(
            as_csv(("person", "camera", "began", "ended", *AFTER_TIMES), rows), media_type="text/csv"
        )

    @api.get("/api/journeys.xlsx", response_class=Response)
    def journeys_xlsx(wanted: Annotated[Filter, filtered]) -> Response:
        heading = ("person", "camera", f"began ({zone})", f"ended ({zone})", *AFTER_TIMES, "utc_offset")
        return Response(as_xlsx("Journeys", heading, map(local_row, history.all_visits(wanted))), media_type=XLSX)

    return api
