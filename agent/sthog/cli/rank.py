import json
from pathlib import Path
from typing import Any

import click

from sthog.cli.camera_options import model_options, models_from
from sthog.cli.matcher_options import calibration_from, calibration_option
from sthog.cli.settings import FOLDER, check_all
from sthog.evaluation.ranking import rank
from sthog.identity.scoring import Scorer
from sthog.learn.calibration import Calibration
from sthog.local.entries import describe_folder

norm_option = click.option(
    "--norm", type=click.FloatRange(0.1, 2), default=2, show_default=True, help="Of the phase distance."
)


@click.command()
@click.argument("probes", type=FOLDER)
@click.argument("gallery", type=FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print {probe: [gallery names, best first]}.")
@model_options
@norm_option
@calibration_option
def command(probes: Path, gallery: Path, as_json: bool, norm: float, **options: Any) -> None:
    """Rank the entries of GALLERY for each entry of PROBES.

    Each folder is one camera. An entry is a video of one walker, or a folder of crops in time order.
    """
    models, calibration = models_from(options), calibration_from(options) or Calibration.load()
    check_all()
    reports = [describe_folder(folder, *models) for folder in (probes, gallery)]
    for folder, entries in zip((probes, gallery), reports, strict=True):
        for name in (name for name, report in entries.items() if not report.cues):
            click.echo(f"{folder / name} is left out: it shows nobody whom these cues can describe", err=True)
    ranked = rank(Scorer(calibration, options["cues"], norm), *reports)
    if as_json:
        click.echo(json.dumps({probe: [name for name, _ in order] for probe, order in ranked.items()}))
        return
    for probe, order in ranked.items():
        click.echo(f"{probe}:  " + "  ".join(f"{name} ({evidence:+.1f})" for name, evidence in order[:5]))
