import itertools
import logging
from collections.abc import Iterable
from typing import Any

import click

from sthog.cli.broker_options import broker_from
from sthog.cli.camera_options import agent_maker, agent_options, source_from
from sthog.cli.settings import check_all, duration
from sthog.ops.doctor import check_camera, check_link, check_settings
from sthog.ops.survey import Finding
from sthog.wire.topics import Topics

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
watch_option = click.option(
    "--seconds", type=duration(2, 3600), default="15s", show_default=True, help="How long to watch."
)


def print_findings(findings: Iterable[Finding]) -> set[str]:
    """Returns the verdicts."""
    logging.getLogger("sthog").setLevel(logging.ERROR)  # the findings say it better
    verdicts: set[str] = set()
    for finding in findings:
        verdicts.add(finding.verdict)
        click.echo(
            f"{click.style(f'{finding.verdict:<5}', COLOURS[finding.verdict])} {finding.subject:<13} {finding.text}"
        )
        if finding.remedy:
            click.echo(f"{'':20}{finding.remedy}")
    return verdicts


@click.command()
@agent_options
@watch_option
def command(seconds: float, **options: Any) -> None:
    """Check a camera's whole set-up, with the agent's own settings. Walk through the view meanwhile."""
    broker, camera, make_agent = broker_from(options), source_from(options), agent_maker(options)
    check_all()
    agent = make_agent()
    link = check_link(broker, Topics(options["site"]), options["camera"], agent.fingerprints)
    if "fail" in print_findings(
        itertools.chain(
            check_settings(options["bundle"]), link, check_camera(camera, agent, seconds, options["bundle"])
        )
    ):
        raise SystemExit(1)
