from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import cv2

from sthog.cli.broker_options import NAME, bundle_option
from sthog.cli.camera_options import agent_maker, attribute_options, model_options, source_from, source_options
from sthog.cli.doctor import print_findings, watch_option
from sthog.cli.settings import OUTPUT, check_all, checking, setting
from sthog.cli.zones_options import shapes_from, zones_option
from sthog.errors import UserError
from sthog.ops.survey import picture, placement, survey
from sthog.wire.shapes import Shapes, by_camera


def _own_shapes(options: Mapping[str, Any]) -> Shapes:
    shapes, name = by_camera(shapes_from(options)), options["camera"]
    with checking("--camera"):
        if name is None and len(shapes) == 1:
            return shapes.popitem()[1]
        if shapes and name not in shapes:
            raise UserError(f"must be one of the zones file's cameras: {', '.join(shapes)}")
    return shapes.get(name, ())


@click.command()
@bundle_option
@source_options
@model_options
@attribute_options
@watch_option
@zones_option
@setting("--camera", type=NAME, help="Whose lines and zones to draw.")
@click.option("--out", type=OUTPUT, default="preview.jpg", show_default=True, help="A .jpg or .png file.")
def command(seconds: float, out: Path, **options: Any) -> None:
    """Write a picture with a grid, masks, lines, zones and tracks, and judge the placement.

    Walk through the view meanwhile.
    """
    camera, make_agent, shapes = source_from(options), agent_maker(options), _own_shapes(options)
    check_all()
    if out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise click.BadParameter("must end in .jpg or .png", param_hint="--out")
    found = survey(camera, make_agent(), seconds)
    out.touch(0o600)
    out.write_bytes(cv2.imencode(out.suffix.lower(), picture(found, camera[1], shapes))[1].tobytes())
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
