import logging
import secrets
from typing import Any

import click

from sthog.cli.broker_options import broker_from
from sthog.cli.camera_options import agent_maker, agent_options, source_from
from sthog.cli.settings import check_all
from sthog.edge.daemon import serve_live
from sthog.edge.kept_shapes import KeptShapes
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.errors import UserError
from sthog.service import Supervisor, state_home, stop_on_signals
from sthog.video.live import LiveSource
from sthog.wire.topics import Topics


@click.command()
@agent_options
def command(**options: Any) -> None:
    """Track the people in one camera, and send their descriptions to the matcher."""
    broker, camera, make_agent = broker_from(options), source_from(options), agent_maker(options)
    check_all()
    logging.getLogger("sthog").setLevel(logging.INFO)
    with stop_on_signals() as stop:
        source, name = LiveSource(*camera), options["camera"]
        folder = options["state"] or state_home() / options["site"] / name
        outbox = Outbox(folder / "outbox", options["outbox_mb"] << 20, options["retention"])
        uplink = Uplink(broker, Topics(options["site"]), name, secrets.randbits(63), outbox)
        agent, kept = make_agent(), KeptShapes(folder)
        agent.lookout.change(kept.read())
        serve_live(source, agent, uplink, stop, Supervisor().progress, keep_shapes=kept.write)
    if source.state == "ended" and source.address.kind == "file" and source.problem:
        raise UserError(source.problem)
