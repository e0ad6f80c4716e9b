import logging
from typing import Any

import click
import msgspec

from sthog.cli.broker_options import broker_from, broker_options
from sthog.cli.settings import check_all
from sthog.service import stop_on_signals
from sthog.wire.events import sentence
from sthog.wire.link import Link
from sthog.wire.subscription import published
from sthog.wire.topics import Topics


@click.command()
@broker_options
@click.option("--json", "as_json", is_flag=True, help="One event a line, as published.")
def command(as_json: bool, **options: Any) -> None:
    """Print a site's events as they come."""
    broker = broker_from(options)
    check_all()
    logging.getLogger("sthog").setLevel(logging.INFO)
    with stop_on_signals() as stop, Link(broker, [Topics(options["site"]).event("+")]) as link:
        for event, payload in published(link, stop):
            click.echo(msgspec.json.format(payload, indent=-1) if as_json else sentence(event))
