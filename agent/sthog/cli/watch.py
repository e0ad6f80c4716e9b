import logging
from typing import Any

import click
import msgspec

from sthog.cli.broker_options import broker_from, broker_options
from sthog.cli.settings import check_all
from sthog.service import stop_on_signals
from sthog.wire.events import Event, sentence
from sthog.wire.link import Link, Message
from sthog.wire.topics import Topics


@click.command()
@broker_options
@click.option("--json", "as_json", is_flag=True, help="One event a line, as published.")
def command(as_json: bool, **options: Any) -> None:
    """Print a site's events as they come."""
    broker, logger = broker_from(options), logging.getLogger("sthog")
    check_all()
    logger.setLevel(logging.INFO)
    stop = stop_on_signals()
    with Link(broker, [Topics(options["site"]).event("+")]) as link:
        while not stop.is_set():
            for message in (news for news in link.news(0.2) if isinstance(news, Message)):
                try:
                    event = msgspec.json.decode(message.payload, type=Event)
                except msgspec.DecodeError as error:
                    logger.warning("passing over a message on %r that is no event: %s", message.topic, error)
                else:
                    click.echo(msgspec.json.format(message.payload, indent=-1) if as_json else sentence(event))
