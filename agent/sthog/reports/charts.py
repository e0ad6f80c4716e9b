"""A report laid out for the eye, as both the HTML file and the page show it."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sthog.reports import tables
from sthog.reports.model import LineFigures, Report
from sthog.reports.tables import Cell, Column, Table

BAR_SHARE = 0.8  # of a period's width
MOST_LISTED_ROWS = 20_000  # past this a browser labours, and only the site's own figures are listed for each period
MOST_TICKS, LAST_TICK_SHARE = 8, 0.93
HOUR_STEPS = (1, 2, 3, 6, 12)
ROUND_HALVES = (1, 2, 3, 4, 5, 6, 8, 10)  # of a plot's height, times a power of ten


class Plot(Struct):
    """SVG paths in a box that is one unit wide for each period, and one high."""

    layers: list[tuple[str, str, str]]  # CSS class, title and path, the hindmost first
    scale: list[int]  # at the top, in the middle and at the bottom


class Section(Struct):
    title: str
    totals: list[tuple[str, Cell]]
    plot: Plot
    heading: list[str]
    rows: list[Sequence[Cell]]


class Charts(Struct):
    heading: str
    by: str
    periods: int
    ticks: list[tuple[float, str]]  # percent of the width, and label
    sections: list[Section]  # the site's, and then each shape's
    routes: Table
    notes: list[str]
    tags: list[str]


def _bars(heights: Sequence[float], offset: float = 0, width: float = 1) -> str:
    bar = f"M%.2f 1h{width:.2f}v-%.3fh-{width:.2f}z"
    return "".join([bar % (n + offset, height) for n, height in enumerate(heights) if height])


def _scale(highest: float) -> list[int]:
    power = 10 ** math.floor(math.log10(max(highest / 2, 1)))
    half = next(step * power for step in ROUND_HALVES if 2 * step * power >= highest)
    return [2 * half, half, 0]


def _plot(columns: Sequence[Column], counted: Column, down: Sequence[bool]) -> Plot:
    values = [[float(cell or 0) for cell in column.cells[:-1]] for column in columns]
    scale, width = _scale(max(map(max, values))), BAR_SHARE / len(columns)
    unknown = [cell is None and not was for cell, was in zip(counted.cells, down, strict=False)]
    marks = ("was-down", "camera down", down), ("no-record", "no record", unknown)
    layers = [(kind, title, _bars(marked)) for kind, title, marked in marks if any(marked)]
    for place, (column, own) in enumerate(zip(columns, values, strict=True)):
        bars = _bars([value / scale[0] for value in own], (1 - BAR_SHARE) / 2 + place * width, width)
        layers.append((f"series-{place + 1}", column.title, bars))
    return Plot(layers, scale)


def _figures(report: Report) -> Iterator[tuple[list[Column], Plot]]:
    """For each of the period tables."""
    columns = list(tables.site_columns(report))
    yield columns, _plot(columns, columns[0], [bool(period.down) for period in report.periods])
    for shape in tables.shapes_of(report):
        columns = tables.shape_columns(shape)
        drawn = columns if isinstance(shape, LineFigures) else [c for c in columns if c.title.endswith(" s")]
        yield columns, _plot(drawn, columns[0], [shape.camera in period.down for period in report.periods])


def _ticks(report: Report) -> list[tuple[float, str]]:
    """At round hours while those are few enough, and otherwise at midnights."""
    count, starts = len(report.periods), list(enumerate(period.start for period in report.periods))
    hours = next((step for step in HOUR_STEPS if report.by == "hour" and count <= step * MOST_TICKS), 24)
    marked = [(n, start) for n, start in starts if report.by == "day" or start.hour % hours == 0]
    return [
        (round(100 * n / count, 2), f"{start:%H:%M}" if report.by == "hour" and start.hour else f"{start:%-d %b}")
        for n, start in marked[:: math.ceil(len(marked) / MOST_TICKS) or 1]
        if n <= LAST_TICK_SHARE * count
    ]


def charts_of(report: Report) -> Charts:
    sections = [
        Section(title, [(column.title, column.cells[-1]) for column in columns], plot, heading, rows[:-1])
        for (title, heading, rows), (columns, plot) in zip(tables.period_tables(report), _figures(report), strict=True)
    ]
    if len(sections) * len(report.periods) > MOST_LISTED_ROWS:
        for section in sections[1:]:
            section.rows = []
    heading, routes = tables.heading_of(report), tables.route_table(report)
    return Charts(heading, report.by, len(report.periods), _ticks(report), sections, routes, report.notes, report.tags)
