"""A report as tables: for the terminal and the HTML file, and as one sheet for a spreadsheet."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sthog.reports.model import LineFigures, Period, Report, ZoneFigures

Cell = str | int | float | None
NO_RECORD = "-"


class Column(NamedTuple):
    """A figure for each period, and last for the whole time."""

    title: str
    cells: Sequence[Cell]


class Table(NamedTuple):
    title: str
    heading: list[str]
    rows: list[Sequence[Cell]]


def site_columns(report: Report) -> Iterator[Column]:
    periods = [*report.periods, report.total]
    yield Column("visitors", [period.visitors for period in periods])
    if report.total.occupancy is not None:
        yield Column("peak occupancy", [period.occupancy for period in periods])


def shape_columns(shape: LineFigures | ZoneFigures) -> list[Column]:
    if isinstance(shape, LineFigures):
        crossings = [*shape.periods, shape.total]
        return [Column("in", [c.inward for c in crossings]), Column("out", [c.outward for c in crossings])]
    titles = {"stays": "stays", "median_s": "median s", "p90_s": "90th percentile s", "occupancy": "peak occupancy"}
    stays = [*shape.periods, shape.total]
    return [Column(title, [getattr(each, name) for each in stays]) for name, title in titles.items()]


def shapes_of(report: Report) -> list[LineFigures | ZoneFigures]:
    return [*report.lines, *report.zones]


def title_of(shape: LineFigures | ZoneFigures) -> str:
    """It begins with a word of ours, so that no spreadsheet takes the name for a number, a date or a formula."""
    return f"{'Line' if isinstance(shape, LineFigures) else 'Zone'} {shape.name} at {shape.camera}"


def labels(report: Report) -> list[str]:
    """Where the clocks change, each hour has its offset."""
    changes = len({period.start.utcoffset() for period in report.periods}) > 1
    form = "%Y-%m-%d" if report.by == "day" else "%Y-%m-%d %H:%M" + " %z" * changes
    return [*(period.start.strftime(form) for period in report.periods), "total"]


def heading_of(report: Report) -> str:
    total, left_out = report.total, f", without {', '.join(report.without)}" if report.without else ""
    return f"{total.start:%Y-%m-%d %H:%M} to {total.end:%Y-%m-%d %H:%M}, {report.timezone}{left_out}"


def _down(periods: list[Period]) -> Column:
    return Column("cameras down", [f"down: {', '.join(period.down)}" if period.down else "" for period in periods])


def _table(title: str, columns: list[Column]) -> Table:
    return Table(title, [column.title for column in columns], list(zip(*(c.cells for c in columns), strict=True)))


def period_tables(report: Report) -> Iterator[Table]:
    """The site's, and then each shape's."""
    when, periods = Column(report.by, labels(report)), [*report.periods, report.total]
    yield _table("Visitors", [when, *site_columns(report), *[_down(periods)] * bool(report.total.down)])
    for shape in shapes_of(report):
        down = Column("camera", ["down" * (shape.camera in period.down) for period in periods])
        yield _table(title_of(shape), [when, *shape_columns(shape), *[down] * any(down.cells)])


def route_table(report: Report) -> Table:
    rows: list[Sequence[Cell]] = [(r.origin, r.camera, r.walks, r.median_transit_s) for r in report.routes]
    return Table("Commonest routes", ["from", "to", "walks", "median s"], rows)


def sheet(report: Report) -> Table:
    """A row for each period, and last one for the whole time, which alone has the routes and the notes."""
    periods, blank = [*report.periods, report.total], [None] * len(report.periods)
    columns = [
        Column("period", [*[report.by] * len(blank), "total"]),
        Column("start", [period.start.isoformat() for period in periods]),
        Column("end", [period.end.isoformat() for period in periods]),
        *site_columns(report),
        _down(periods),
        *(Column(f"{title_of(s)}: {title}", cells) for s in shapes_of(report) for title, cells in shape_columns(s)),
        *(Column(f"Route {route.origin} > {route.camera}: walks", [*blank, route.walks]) for route in report.routes),
        Column("notes", [*blank, " ".join(report.notes)]),
    ]
    return _table(heading_of(report), columns)


def shown(cell: Cell) -> str:
    return NO_RECORD if cell is None else str(cell)


def as_text(report: Report) -> str:
    parts = [heading_of(report)]
    for title, heading, rows in [*period_tables(report), *[route_table(report)] * bool(report.routes)]:
        columns = []
        for name, *cells in zip(heading, *rows, strict=True):
            texts = [name, *map(shown, cells)]
            width, pad = max(map(len, texts)), str.ljust if isinstance(cells[-1], str) else str.rjust
            columns.append([pad(text, width) for text in texts])
        parts.append("\n".join([title, *("  ".join(row).rstrip() for row in zip(*columns, strict=True))]))
    return "\n\n".join([*parts, "\n".join(report.notes)])
