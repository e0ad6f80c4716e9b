import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from sthog.cli.run import carry_out, plan_from, site_options
from sthog.cli.settings import OUTPUT
from sthog.demo.stage import CAST, DEMO, render_site
from sthog.local.tracks import final_people
from sthog.video.address import Address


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
    with tempfile.TemporaryDirectory(prefix="sthog-") as scratch:
        folder = options["footage"] or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        videos = {
            camera: render_site(folder, camera) for camera in tqdm(DEMO, "drawing the site", leave=False, disable=None)
        }
        sources = {camera: Address.parse(str(video)) for camera, video in videos.items()}
        plan = replace(plan, sources=sources, real_time=bool(options["http"]))
        events = carry_out(plan, options["as_json"], options["tracks"], options["render"])
    found, matches = set(final_people(events).values()) - {None}, sum(event.type == "match" for event in events)
    passes = sum(len(walks) for _, walks in DEMO.values())
    click.echo(f"\nThe story has {len(CAST)} people and {passes - len(CAST)} reappearances.", err=True)
    click.echo(f"sthog found {len(found)} people and {matches} matches. Watch {options['render']}", err=True)
