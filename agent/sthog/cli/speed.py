import tempfile
from pathlib import Path
from typing import Any

import click

from sthog.cli.camera_options import agent_maker, attribute_options, capture_options, model_options
from sthog.cli.settings import check_all, duration, refuse_agents_view
from sthog.demo.stage import CAST, Room, Walk
from sthog.local.film import write_clip
from sthog.ops.load import Load, measure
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
    """Measure how many cameras one core of this box holds, decoding included.

    With no SOURCE it renders two H.264 clips of --size: one where four or five people always walk, and an empty one.
    """
    make_agent, capture = agent_maker(options), Capture(options["size"], options["fps"])
    refuse_agents_view()
    check_all()

    def load_of(source: str) -> Load:
        return measure((Address.parse(source), View(), capture), make_agent(), seconds)

    if source is not None:
        _tell(load := load_of(source))
        click.echo(f"The view was empty and still for {load.idle_s / load.seconds:.0%} of the time, which costs less.")
        return
    walks = [Walk(n % len(CAST), 1.3 * n - 5, n % 2 == 0, n * 0.37 % 1) for n in range(int(seconds / 1.3) + 4)]
    with tempfile.TemporaryDirectory(prefix="sthog-") as scratch:
        for name, own in (("busy", walks), ("empty", [])):
            pictures = Room(size=capture.size).film(own, seconds, capture.camera_fps)
            write_clip(Path(scratch, f"{name}.mp4"), pictures, capture.camera_fps)
        _tell(load_of(f"{scratch}/busy.mp4"))
        click.echo(f"With nobody in view it holds {load_of(f'{scratch}/empty.mp4').cameras:.0f}.")


def _tell(load: Load) -> None:
    each, fps = load.processor_s / load.frames, load.frames / load.seconds
    click.echo(f"{1000 * each:.1f} ms of processor time a frame, over {load.frames} frames and {load.tracks} tracks.")
    click.echo(f"One core holds {1 / each:.0f} frames a second: {load.cameras:.1f} such cameras at {fps:.0f} fps.")
