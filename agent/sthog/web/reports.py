"""The report, as JSON, CSV and one HTML file."""

import contextlib
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from sthog.errors import UserError
from sthog.localtime import Unit, site_timezone
from sthog.reports.build import Question, build_report
from sthog.reports.charts import charts_of
from sthog.reports.document import STYLE, as_html
from sthog.reports.model import Report
from sthog.reports.tables import sheet
from sthog.store.database import StoreError
from sthog.store.opening import open_database
from sthog.web.asking import Time, with_offset
from sthog.web.spreadsheet import as_csv

MOST_TAGS = 32


def report_routes(location: str, zone: ZoneInfo) -> APIRouter:
    api = APIRouter()

    def asked_for(
        since: Time = None,
        until: Time = None,
        by: Unit = "hour",
        without: Annotated[list[str] | None, Query(max_length=MOST_TAGS)] = None,
        timezone: str | None = None,
    ) -> Report:
        """On a connection of its own, so that a long report holds up nothing else."""
        try:
            start, end = (text and with_offset(text) for text in (since, until))
            question = Question.parse(site_timezone(timezone) if timezone else zone, start, end, by, without or ())
            with contextlib.closing(open_database(location, create=False)) as database:
                return build_report(database, question)
        except StoreError:
            raise
        except UserError as error:
            raise HTTPException(422, str(error)) from None

    @api.get("/api/report", response_class=Response)
    def as_json(report: Annotated[Report, Depends(asked_for)]) -> Response:
        """Visitors, crossings, occupancy, stays and routes. Times without an offset are in the site's zone."""
        return Response(msgspec.json.encode(report), media_type="application/json")

    @api.get("/api/report.csv", response_class=StreamingResponse)
    def as_sheet(report: Annotated[Report, Depends(asked_for)]) -> Response:
        return StreamingResponse(as_csv(*sheet(report)[1:]), media_type="text/csv")

    @api.get("/api/report.html", response_class=Response)
    def as_file(report: Annotated[Report, Depends(asked_for)]) -> Response:
        saved = {"Content-Disposition": 'attachment; filename="report.html"'}
        return Response(as_html(report), media_type="text/html", headers=saved)

    @api.get("/api/report/charts", include_in_schema=False)
    def for_the_page(report: Annotated[Report, Depends(asked_for)]) -> Response:
        return Response(msgspec.json.encode(charts_of(report)), media_type="application/json")

    @api.get("/report.css", include_in_schema=False)
    def style() -> Response:
        return Response(STYLE.read_text(), media_type="text/css")

    return api
