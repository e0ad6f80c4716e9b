import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from sthog.cli.camera_options import model_options, models_from
from sthog.cli.settings import FOLDER, OUTPUT, check_all, setting
from sthog.cli.store_options import DEFAULT_STORE
from sthog.errors import UserError
from sthog.evaluation.calibrating import calibrate, install, known_from_store
from sthog.evaluation.pairs import known_entries
from sthog.learn.calibration import Calibration
from sthog.local.entries import describe_folder, entries_in
from sthog.matcher.core import installed_calibration
from sthog.progress import Progress
from sthog.store.collect import begin_collecting, end_collecting
from sthog.store.opening import open_store
from sthog.store.site import Store


@contextlib.contextmanager
def _collecting(store: Store, hours: float) -> Iterator[None]:
    begin_collecting(store, hours * 3600)
    click.echo(
        f"For {hours:g} hours no description is erased, and the matcher's health says so. Ctrl-C ends it.", err=True
    )
    try:
        for _ in Progress(range(round(hours * 3600)), desc="collecting", unit="s"):
            time.sleep(1)
        yield
    finally:
        end_collecting(store)
        click.echo("The matcher now erases what was kept past the retention time.", err=True)


@click.command()
@click.argument("folder", type=FOLDER, required=False)
@setting("--store", metavar="FILE|URL", help=f"The site to install in, and to learn from.  [default: {DEFAULT_STORE}]")
@click.option("--out", type=OUTPUT, metavar="FILE", help="Write a file for --calibration instead of installing.")
@click.option(
    "--collect",
    type=click.FloatRange(0, 168, min_open=True),
    metavar="HOURS",
    help="Keep descriptions this long first.",
)
@click.option("--reset", is_flag=True, help="Go back to the built-in calibration.")
@model_options
def command(
    folder: Path | None, store: str | None, out: Path | None, collect: float | None, reset: bool, **options: Any
) -> None:
    """Learn a site's own metric, and install it if it does better on people it did not learn from.

    It learns from the labelled sightings in FOLDER (CAMERA/PERSON_TAKE), or with none from the store's surest matches.
    """
    models = models_from(options) if folder else None
    check_all()
    if folder and collect:
        raise click.UsageError("--collect learns from the store, so it takes no FOLDER")
    if out and not out.resolve().parent.is_dir():
        raise UserError(f"the folder {out.parent} does not exist")
    with contextlib.ExitStack() as stack:
        site = None
        if store or reset or not (folder and out):
            site = stack.enter_context(open_store(store or DEFAULT_STORE, create=False))
        if site and reset:
            install(site, None)
            click.echo("The built-in calibration is back.")
            return
        if folder and models:
            known = known_entries({camera.name: describe_folder(camera, *models) for camera in entries_in(folder)})
        elif site:
            with _collecting(site, collect) if collect else contextlib.nullcontext():
                known = known_from_store(site)
        outcome = calibrate(known, installed_calibration(site) if site else Calibration.load())
        click.echo(f"Learned from {outcome.learned_from} people, tested on {outcome.tested_on} others.")
        click.echo(f"{'':8}{'rank1':>8}{'mAP':>8}{'log loss':>10}")
        for name, result in (("before", outcome.before), ("after", outcome.after)):
            click.echo(f"{name:8}{result.rank1:8.1f}{result.mean_ap:8.1f}{result.log_loss:10.3f}")
        if not outcome.is_better:
            raise UserError("the new model is no better, so nothing was changed")
        if out:
            out.write_bytes(outcome.calibration.to_bytes())
        elif site:
            install(site, outcome.calibration)
        click.echo(f"Written to {out}." if out else "Installed. Running matchers take it up at once.")
