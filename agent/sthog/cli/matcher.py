import logging
from typing import Any

import click

from sthog.arrays import keep_large_blocks
from sthog.cli.broker_options import broker_from, broker_options, credential
from sthog.cli.matcher_options import deciding_options, settings_from, web_from, web_options
from sthog.cli.settings import FILE, check_all, checking, setting
from sthog.cli.store_options import store_option
from sthog.matcher.core import Matcher
from sthog.matcher.daemon import MatcherService
from sthog.matcher.relay import Relay
from sthog.service import Supervisor, stop_on_signals
from sthog.store.opening import open_store
from sthog.wire.broker import Broker
from sthog.wire.topics import Topics


@click.command()
@broker_options
@store_option
@deciding_options
@web_options
@setting("--home-assistant", is_flag=True, help="Announce the site by MQTT discovery.")
@setting("--events-broker", metavar="URL", help="Also send events, health and discovery here. Descriptions never go.")
@setting("--events-password-file", type=FILE)
@setting("--events-ca", type=FILE)
@setting("--events-plain-text", is_flag=True, help="Allow mqtt:// for the events broker off this machine.")
def command(**options: Any) -> None:
    """Decide who is who from a site's packets, and publish the events."""
    broker, settings, web, other = broker_from(options), settings_from(options), web_from(options), None
    with checking("--events-broker"):
        if url := options["events_broker"]:
            files = (
                credential(options, "events_password_file", "events-password"),
                credential(options, "events_ca", "events-ca.pem"),
            )
            other = Broker.parse(url, *files, allow_plain=options["events_plain_text"])
    check_all()
    logging.getLogger("sthog").setLevel(logging.INFO)
    keep_large_blocks()
    topics = Topics(options["site"])
    separate = other is not None and (other.host, other.port) != (broker.host, broker.port)
    discovery = options["home_assistant"] or other is not None
    relay = (
        Relay(other or broker, topics, separate=separate, discovery=discovery, shapes=settings.shapes)
        if discovery
        else None
    )
    with stop_on_signals() as stop, open_store(options["store"], options["site"]) as store:
        service = MatcherService(Matcher(store, settings), broker, topics, relay)
        with web(service):
            service.serve(stop, Supervisor().progress)
