import json
from collections.abc import Iterator
from pathlib import Path

import click
import cv2

from sthog.cli.settings import check_all, duration, refuse_agents_view
from sthog.cli.train import NEW_FILE, fps_option, writable
from sthog.errors import UserError
from sthog.local import shots
from sthog.progress import Progress
from sthog.video.frame import Frame
from sthog.video.recording import Recording
from sthog.video.view import View


def _watched(recording: Recording) -> Iterator[Frame]:
    with Progress(desc="watching", total=round(recording.seconds), unit="s") as bar:
        for frame in recording:
            bar.update(int(frame.time) - bar.n)
            yield frame


@click.command()
@click.argument("recording", type=click.Path(path_type=Path))
@click.option("--sheet", type=NEW_FILE, callback=writable, help="Write a contact sheet: .png or .jpg.")
@click.option("--groups", type=click.IntRange(1, 200), help="[default: the root of the number of shots]")
@click.option("--longest", type=duration(1, 86400), default="10s", show_default=True, help="Of one shot.")
@click.option(
    "--cut", type=click.FloatRange(0.01, 1), default=shots.CUT, show_default=True, help="The jump in colours at a cut."
)
@click.option("--json", "as_json", is_flag=True, help="Print one shot a line: start, end and group.")
@fps_option
def command(
    recording: Path, sheet: Path | None, groups: int | None, longest: float, cut: float, as_json: bool, fps: float
) -> None:
    """Cut RECORDING, a video or a folder of frames, into shots and group them by what happens in them."""
    refuse_agents_view()
    check_all()
    if sheet and sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UserError(f"name the sheet .png or .jpg, not {sheet.name}")
    found = list(shots.cut_up(_watched(Recording(recording, View(), fps)), longest, cut))
    shots.group(found, groups)
    if as_json:
        for shot in found:
            click.echo(json.dumps({"start": round(shot.start, 2), "end": round(shot.end, 2), "group": shot.group}))
    else:
        for name, members in shots.by_group(found).items():
            click.echo(f"{name}: " + ", ".join(f"{shots.clock(s.start)}-{shots.clock(s.end)}" for s in members))
    if sheet:
        sheet.write_bytes(cv2.imencode(sheet.suffix, shots.contact_sheet(found))[1].tobytes())
