import itertools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sthog.cli.run import carry_out, plan_from, site_options
from sthog.cli.settings import OUTPUT
from sthog.demo.stage import CAST, DEMO, DEMO_SHAPES, render_site
from sthog.errors import UserError
from sthog.local.outputs import is_replaceable, note_written
from sthog.local.tracks import final_people
from sthog.progress import Progress
from sthog.video.address import Address


def _draw_site(folder: Path, scratch: Path) -> dict[str, Path]:
    """Each camera's video, with its truth beside it."""
    files = {camera: (folder / f"{camera}.mp4", folder / f"{camera}.txt") for camera in DEMO}
    for path in itertools.chain(*files.values()):
        if not is_replaceable(path, "demo"):
            raise UserError(f"{path} was not written by `sthog demo`, or has changed: give --footage another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for camera in Progress(DEMO, "drawing the site"):
        render_site(scratch, camera)
        for path in files[camera]:
            shutil.move(scratch / path.name, path)
            note_written(path, "demo")
    return {camera: video for camera, (video, _) in files.items()}


@click.command()
@site_options
@click.option("--render", type=OUTPUT, default="sthog-demo.mp4", show_default=True, help="The annotated video.")
@click.option(
    "--footage", type=OUTPUT, metavar="DIR", help="Keep the rendered cameras and their truth, to try `eval` on."
)
def command(**options: Any) -> None:
    """Render a three-camera site and run the whole system on it, offline.

    With --http it plays in real time, and the page stays up until Ctrl-C.
    """
    plan = plan_from(options)
    if not options["zones"]:
        plan.settings = replace(plan.settings, shapes=DEMO_SHAPES)
    with tempfile.TemporaryDirectory(prefix="sthog-") as scratch:
        folder = options["footage"] or Path(scratch, "footage")
        videos = _draw_site(folder, Path(scratch))
        sources = {camera: Address.parse(str(video)) for camera, video in videos.items()}
        plan = replace(plan, sources=sources, real_time=bool(options["http"]))
        events = carry_out(plan, options["as_json"], options["tracks"], options["render"])
    found, matches = set(final_people(events).values()) - {None}, sum(event.type == "match" for event in events)
    passes = sum(len(walks) for _, walks in DEMO.values())
    click.echo(f"\nThe story has {len(CAST)} people and {passes - len(CAST)} reappearances.", err=True)
    click.echo(f"sthog found {len(found)} people and {matches} matches. Watch {options['render']}", err=True)
