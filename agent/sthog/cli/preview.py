from pathlib import Path
from typing import Any

import click
import cv2

from sthog.cli.broker_options import bundle_option
from sthog.cli.camera_options import agent_maker, attribute_options, model_options, source_from, source_options
from sthog.cli.doctor import print_findings, watch_option
from sthog.cli.settings import OUTPUT, check_all
from sthog.ops.survey import picture, placement, survey


@click.command()
@bundle_option
@source_options
@model_options
@attribute_options
@watch_option
@click.option("--out", type=OUTPUT, default="preview.jpg", show_default=True, help="A .jpg or .png file.")
def command(seconds: float, out: Path, **options: Any) -> None:
    """Write a picture with masks, tracks and heights, and judge the placement. Walk through the view meanwhile."""
    camera, make_agent = source_from(options), agent_maker(options)
    check_all()
    if out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise click.BadParameter("must end in .jpg or .png", param_hint="--out")
    found = survey(camera, make_agent(), seconds)
    out.touch(0o600)
    out.write_bytes(cv2.imencode(out.suffix.lower(), picture(found, camera[1]))[1].tobytes())
    verdicts = print_findings(placement(found))
    if "fail" in verdicts:
        verdict = "not good enough"
    elif not found.reports:
        verdict = "not known"
    else:
        verdict = "usable" if "warn" in verdicts else "good"
    click.echo(f"The placement is {verdict}. {out} may show people: delete it when you are done.")
    if "fail" in verdicts:
        raise SystemExit(1)
