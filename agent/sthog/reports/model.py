"""A report, as its JSON has it. A figure is None where there is no record, which is not the same as 0."""

from datetime import datetime

from msgspec import Struct, field

from sthog.localtime import Unit


class Period(Struct):
    start: datetime
    end: datetime
    visitors: int | None
    occupancy: int | None  # the most at once, by the entrances
    down: list[str]  # cameras, for some or all of it


class Crossings(Struct):
    inward: int | None = field(name="in")
    outward: int | None = field(name="out")


class Stays(Struct):
    """Those that ended in a period."""

    stays: int | None
    median_s: float | None
    p90_s: float | None
    occupancy: int | None


class LineFigures(Struct):
    camera: str
    name: str
    total: Crossings
    periods: list[Crossings]


class ZoneFigures(Struct):
    camera: str
    name: str
    total: Stays
    periods: list[Stays]


class Route(Struct):
    origin: str = field(name="from")
    camera: str = field(name="to")
    walks: int
    median_transit_s: float


class Report(Struct):
    site: str | None
    timezone: str
    by: Unit
    without: list[str]
    tags: list[str]  # that the site's zones give
    total: Period
    periods: list[Period]
    lines: list[LineFigures]
    zones: list[ZoneFigures]
    routes: list[Route]
    notes: list[str]
