import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sthog.cli.camera_options import capture_options, model_options, models_from
from sthog.cli.matcher_options import deciding_options, settings_from
from sthog.cli.rank import norm_option
from sthog.cli.settings import FOLDER, OUTPUT, check_all, is_default
from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.evaluation.figures import camera_pairs, rank_figures, scene_figures
from sthog.identity.scoring import Scorer
from sthog.learn.calibration import Calibration
from sthog.local.entries import describe_folder, entries_in
from sthog.local.labels import is_scene, read_scene
from sthog.local.site import Plan, Run
from sthog.video.address import Address
from sthog.video.picamera import Capture
from sthog.wire.topics import checked_name

Cases = dict[str, dict[str, Any]]
RANK_COLUMNS = ("probes", "gallery", "rank1", "rank5", "map")
SCENE_RATES = ("idf1", "recall", "precision", "matches_right", "reappearances_matched", "matches_revised")
SCENE_COLUMNS = ("tracks", "matches", "false_links", "missed_links", *SCENE_RATES)


def _scene(folder: Path, plan: Plan) -> Cases:
    scene = list(read_scene(folder).values())
    # Files may have any name, which cameras may not; a links file knows them by their own.
    names = [
        checked_name(video.stem) if plan.settings.links else f"camera {n:04d}" for n, (video, _) in enumerate(scene)
    ]
    sources = {name: Address("file", str(video), str(video)) for name, (video, _) in zip(names, scene, strict=True)}
    run = Run(replace(plan, sources=sources, may_fork=True, keep_boxes=True, progress_bar=True))
    events = list(run)
    tracked = [(truth, camera.logs[0]) for (_, truth), camera in zip(scene, run.cameras, strict=True)]
    return {folder.resolve().name: scene_figures(events, tracked)}


def _print_table(cases: Cases, columns: tuple[str, ...]) -> None:
    cues = dict.fromkeys(
        (cue, key)
        for key in ("rank1", "share")
        for case in cases.values()
        for cue, own in case["cues"].items()
        if key in own
    )
    rows = [
        ["", *cases],
        *([column.replace("_", " "), *(case[column] for case in cases.values())] for column in columns),
    ]
    for cue, key in cues:
        rows.append(
            [
                f"{cue}: {'rank1 alone' if key == 'rank1' else key}",
                *(case["cues"].get(cue, {}).get(key) for case in cases.values()),
            ]
        )
    for label, *values in rows:
        cells = (
            f"{'-' if value is None else value:>{max(len(name), 6) + 2}}"
            for name, value in zip(cases, values, strict=True)
        )
        click.echo(f"{label:<28}{''.join(cells)}")


def _plot(cases: Cases, folder: Path, *, scene: bool) -> None:
    from sthog.evaluation.plots import plot_bars, plot_cmc  # noqa: PLC0415 (half a second that a table does not need)

    shares = {name: {cue: own["share"] for cue, own in case["cues"].items()} for name, case in cases.items()}
    plot_bars(shares, "share of the evidence, %", folder / "cues.png")
    if scene:
        plot_bars(
            {name: {rate.replace("_", " "): case[rate] for rate in SCENE_RATES} for name, case in cases.items()},
            "%",
            folder / "scene.png",
        )
    else:
        plot_cmc(cases, folder / "cmc.png")


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--gallery", metavar="CAMERA", help="Rank every other camera against this one, not each pair.")
@click.option("--json", "as_json", is_flag=True)
@click.option("--plots", type=OUTPUT, metavar="DIR", help="Draw the figures here.")
@model_options
@norm_option
@deciding_options
@capture_options
def command(folder: Path, gallery: str | None, as_json: bool, plots: Path | None, norm: float, **options: Any) -> None:
    """Measure accuracy on labelled footage.

    FOLDER is a scene, with CAMERA.mp4 and its boxes in CAMERA.txt (frame, person, left, top, width, height); or a
    set of sightings, CAMERA/PERSON_TAKE, each a video of one walker or a folder of crops.
    """
    models, settings = models_from(options), replace(settings_from(options), cues=options["cues"])
    check_all()
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    if scene := is_scene(folder):
        capture, whole_span = Capture(fps=options["fps"]), is_default("retention")
        cases = _scene(folder, Plan({}, lambda: Agent(*models), settings, capture=capture, whole_span=whole_span))
    else:
        cameras = {camera.name: camera for camera in entries_in(folder) if camera.is_dir()}
        if len(cameras) < 2:
            raise UserError(f"{folder} holds neither videos with label files nor two cameras' folders")
        if gallery and gallery not in cameras:
            raise UserError(f"there is no camera named {gallery!r} in {folder}")
        reports = {name: describe_folder(camera, *models) for name, camera in cameras.items()}
        scorer = Scorer(settings.calibration or Calibration.load(), options["cues"], norm)
        cases = {f"{a}>{b}": rank_figures(scorer, reports[a], reports[b]) for a, b in camera_pairs(cameras, gallery)}
        if not (cases := {name: case for name, case in cases.items() if case["probes"]}):
            raise UserError("no person is at two cameras: entries must be named PERSON_TAKE, alike at every camera")
    if as_json:
        click.echo(json.dumps(cases))
    else:
        _print_table(cases, SCENE_COLUMNS if scene else RANK_COLUMNS)
    if plots:
        _plot(cases, plots, scene=scene)
