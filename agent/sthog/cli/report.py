import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from sthog.cli.settings import OUTPUT, check_all
from sthog.cli.store_options import store_option
from sthog.cli.time_options import timezone_from, timezone_option
from sthog.reports.build import Question, build_report
from sthog.reports.document import as_html
from sthog.reports.model import Report
from sthog.reports.tables import as_text, sheet
from sthog.store.opening import open_database
from sthog.web.spreadsheet import as_csv

FORMATS: dict[str, Callable[[Report], str]] = {
    "table": lambda report: f"{as_text(report)}\n",
    "csv": lambda report: "".join(as_csv(*sheet(report)[1:])),
    "json": lambda report: f"{msgspec.json.encode(report).decode()}\n",
    "html": as_html,
}
SUFFIXES = {".txt": "table", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html"}


@click.command()
@store_option
@click.option("--since", metavar="TIME", help="Such as 2025-01-31, 2025-01-31T08:00, today, yesterday or 7d.")
@click.option("--until", metavar="TIME", help="Not included.  [default: now, or the end of the recordings]")
@click.option("--by", type=click.Choice(["hour", "day"], case_sensitive=False), default="hour", show_default=True)
@click.option("--without", multiple=True, metavar="TAG", help="Leave out the people who carry this tag.")
@timezone_option
@click.option("--format", "form", type=click.Choice(list(FORMATS), case_sensitive=False), help="[default: table]")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--out", type=OUTPUT, metavar="FILE", help="Write to a .txt, .csv, .json or .html file.")
def command(form: str | None, as_json: bool, out: Path | None, **options: Any) -> None:
    """Count visitors, crossings, occupancy, stays and routes, by hour or by day."""
    zone = timezone_from(options, options["store"])
    check_all()
    if out and out.suffix.lower() not in SUFFIXES:
        raise click.BadParameter(f"must end in one of {', '.join(SUFFIXES)}", param_hint="--out")
    form = form or ("json" if as_json else SUFFIXES[out.suffix.lower() if out else ".txt"])
    question = Question.parse(zone, options["since"], options["until"], options["by"], options["without"])
    with contextlib.closing(open_database(options["store"], create=False)) as database:
        content = FORMATS[form](build_report(database, question)).encode()
    if out:
        out.write_bytes(content)
    else:
        click.echo(content, nl=False)
