import tempfile
from pathlib import Path
from typing import Any

import click

from sthog.cli.camera_options import agent_maker, attribute_options, capture_options, model_options
from sthog.cli.settings import check_all, duration, refuse_agents_view
from sthog.demo.stage import CAST, Room, Walk
from sthog.local.film import write_clip
from sthog.ops.survey import survey
from sthog.video.address import Address
from sthog.video.picamera import Capture
from sthog.video.view import View


@click.command()
@click.argument("source", required=False)
@click.option("--seconds", type=duration(2, 3600), default="20s", show_default=True)
@capture_options
@model_options
@attribute_options
def command(source: str | None, seconds: float, **options: Any) -> None:
    """Measure how many frames a second one core of this box holds, decoding included.

    With no SOURCE it uses a rendered H.264 clip of --size in which four or five people are always walking.
    """
    make_agent, capture = agent_maker(options), Capture(options["size"], options["fps"])
    refuse_agents_view()
    check_all()
    with tempfile.TemporaryDirectory(prefix="sthog-") as scratch:
        if source is None:
            source = f"{scratch}/walkers.mp4"
            walks = [Walk(n % len(CAST), 1.3 * n - 5, n % 2 == 0, n * 0.37 % 1) for n in range(int(seconds / 1.3) + 4)]
            write_clip(
                Path(source), Room(size=capture.size).film(walks, seconds, capture.camera_fps), capture.camera_fps
            )
        found = survey((Address.parse(source), View(), capture), make_agent(), seconds)
    each = found.processor_s / found.frames
    click.echo(
        f"{1000 * each:.1f} ms of processor time a frame, over {found.frames} frames and {len(found.reports)} tracks."
    )
    cameras = 1 / each / max(found.fps, 1)
    click.echo(f"One core holds {1 / each:.0f} frames a second: {cameras:.1f} such cameras at {found.fps:.0f} fps.")
