"""A report as one HTML file with plots, which needs no script and no server."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jinja2

from sthog.reports import tables
from sthog.reports.model import LineFigures, Report
from sthog.reports.tables import Column

BAR_SHARE = 0.8  # of a period's width
MOST_LISTED_ROWS = 20_000  # past this a browser labours, and the shapes' tables give only their totals


class Plot(NamedTuple):
    """Paths in a box that is one unit wide for each period, and one high."""

    series: list[tuple[str, str]]  # title and bars
    highest: float
    down: str


def _bars(heights: Sequence[float], offset: float = 0, width: float = 1) -> str:
    return "".join(
        f"M{n + offset:.2f} 1h{width:.2f}v{-height:.3f}h{-width:.2f}z" for n, height in enumerate(heights) if height
    )


def _plot(columns: Sequence[Column], down: Sequence[bool]) -> Plot:
    values = [[float(cell or 0) for cell in column.cells[:-1]] for column in columns]
    highest, width = max(map(max, values)) or 1, BAR_SHARE / len(columns)
    series = [
        (column.title, _bars([value / highest for value in own], (1 - BAR_SHARE) / 2 + place * width, width))
        for place, (column, own) in enumerate(zip(columns, values, strict=True))
    ]
    return Plot(series, highest, _bars(down))


def _plots(report: Report) -> Iterator[Plot]:
    """One for each of the period tables."""
    yield _plot(list(tables.site_columns(report)), [bool(period.down) for period in report.periods])
    for shape in tables.shapes_of(report):
        columns = tables.shape_columns(shape)
        drawn = columns if isinstance(shape, LineFigures) else [c for c in columns if c.title.endswith(" s")]
        yield _plot(drawn, [shape.camera in period.down for period in report.periods])


def as_html(report: Report) -> str:
    site, *others = tables.period_tables(report)
    if len(others) * len(report.periods) > MOST_LISTED_ROWS:
        others = [table._replace(rows=table.rows[-1:]) for table in others]
    loader = jinja2.PackageLoader("sthog.reports", "page")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template("report.html").render(
        report=report,
        heading=tables.heading_of(report),
        sections=zip([site, *others], _plots(report), strict=True),
        routes=tables.route_table(report),
        labels=tables.labels(report)[:-1],
        no_record=tables.NO_RECORD,
    )
