from pathlib import Path

import click

from sthog.cli.settings import FILE, FOLDER, group
from sthog.errors import UserError
from sthog.local import lessons
from sthog.tracking.detector import load_detector


def writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Fails now, and not after an hour's work."""
    if path and not path.resolve().parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist")
    return path


NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
fps_option = click.option(
    "--fps", type=click.FloatRange(5, 60), default=10, show_default=True, help="Of a folder of frames."
)
training_options = group(
    click.argument("folder", type=FOLDER),
    click.option("--out", type=NEW_FILE, callback=writable, required=True, help="The model file to write."),
    click.option("--detector", type=FILE, help="Your own detector, if the agent will use one."),
    fps_option,
)


def _tell(kind: str, out: Path, counts: dict[str, int]) -> None:
    click.echo("examples: " + ", ".join(f"{count} {label}" for label, count in counts.items()))
    click.echo(f"use it with: --attributes {kind} --{kind}-model {out}")


@click.group()
def command() -> None:
    """Train the activity or posture model on your own clips."""


@command.command()
@training_options
def activity(folder: Path, out: Path, detector: Path | None, fps: float) -> None:
    """Learn activities from FOLDER/LABEL/CLIP.

    A clip is a video or a folder of frames. Name it PERSON_TAKE, so that tuning can hold people out. Clips under the
    label `unknown` teach what to leave unnamed.
    """
    model, counts = lessons.train_activity(lessons.lessons_in(folder, fps), load_detector(detector))
    model.save(out)
    _tell("activity", out, counts)


@command.command()
@training_options
def posture(folder: Path, out: Path, detector: Path | None, fps: float) -> None:
    """Learn postures from FOLDER/LABEL/CLIP, or joint angles from FOLDER/CLIP with CLIP.csv beside it.

    A row of the table is a frame number, from 1, and the 24 angles that docs/attributes.md lists.
    """
    if tables := lessons.angle_tables(folder):
        model, counts = lessons.train_posture_angles(tables, load_detector(detector), fps)
    else:
        model, counts = lessons.train_posture_labels(lessons.lessons_in(folder, fps), load_detector(detector))
    model.save(out)
    _tell("posture", out, counts)
