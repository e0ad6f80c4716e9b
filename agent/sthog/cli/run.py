import contextlib
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
import msgspec

from sthog.cli.broker_options import NAME
from sthog.cli.camera_options import (
    MASKS,
    agent_maker,
    attribute_options,
    capture_options,
    live_options,
    model_options,
    source_ca_from,
)
from sthog.cli.matcher_options import deciding_options, settings_from, web_from, web_options
from sthog.cli.settings import OUTPUT, check_all, group, is_default, refuse_agents_view
from sthog.errors import UserError
from sthog.local.film import Writer, side_by_side
from sthog.local.outputs import check_not_source, is_replaceable, may_be_labels, note_written
from sthog.local.site import START, Plan, Run
from sthog.local.tracks import final_numbers, final_people, write_mot
from sthog.localtime import parse_instant, site_timezone
from sthog.progress import Progress
from sthog.service import stop_on_signals
from sthog.store.opening import zone_of_case
from sthog.video.address import Address
from sthog.video.picamera import Capture
from sthog.video.view import View
from sthog.wire.events import Event, moment, sentence
from sthog.wire.topics import checked_name

site_options = group(
    click.option("--json", "as_json", is_flag=True, help="Print one event a line, as published."),
    click.option("--tracks", type=OUTPUT, metavar="DIR", help="Write DIR/<camera>.txt in MOT form."),
    click.option("--store", metavar="FILE|URL", help="Keep the results here: of recordings, as a case."),
    click.option("--site", type=NAME, default="site", show_default=True),
    model_options,
    attribute_options,
    deciding_options,
    web_options,
)


def by_camera(pairs: Iterable[str], what: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or "://" in name:
            raise UserError(f"give each {what} as CAMERA={what.upper()}")
        name = checked_name(name.strip())
        if name in named:
            raise UserError(f"the camera {name!r} has more than one {what}")
        named[name] = value
    return named


def plan_from(options: dict[str, Any]) -> Plan:
    make_agent, settings, web = agent_maker(options), settings_from(options), web_from(options)
    check_all()
    settings = replace(settings, cues=options["cues"])
    return Plan(
        {},
        make_agent,
        settings,
        options["store"],
        options["site"],
        whole_span=is_default("retention"),
        may_fork=True,
        beside=web,
        progress_bar=True,
        report_span=_note,
        report_problem=_note,
    )


def _note(line: str) -> None:
    with Progress.external_write_mode():
        click.echo(line, err=True)


def _starts(texts: Sequence[str], zone: ZoneInfo) -> tuple[float, dict[str, float]]:
    """That of all single files, and the cameras' own."""

    def read(text: str) -> float:
        try:
            return parse_instant(text, zone)
        except UserError as error:
            raise click.BadParameter(str(error), param_hint="'--start'") from None

    common = {read(text) for text in texts if "=" not in text}
    if len(common) > 1:
        raise UserError("--start is given twice: write CAMERA=TIME for each camera")
    own = by_camera((text for text in texts if "=" in text), "start")
    return next(iter(common), START), {name: read(text) for name, text in own.items()}


def _check_outputs(sources: list[Path], track_files: Iterable[Path], render: Path | None) -> None:
    """They fail now, and not after an hour's work."""
    for path in track_files:
        check_not_source(path, sources)
        if may_be_labels(path, sources) and not is_replaceable(path, "run"):
            raise UserError(f"{path} is beside a source and may hold labels: give --tracks another folder")
        path.parent.mkdir(parents=True, exist_ok=True)
    if render:
        check_not_source(render, sources)
        if render.exists() and any(render.resolve().is_relative_to(source.resolve()) for source in sources):
            raise UserError(f"{render} is among a camera's recordings: write to another folder")
        if not render.resolve().parent.is_dir():
            raise UserError(f"the folder {render.parent} does not exist")
        Writer(render, 10).close()


def carry_out(plan: Plan, as_json: bool, tracks: Path | None, render: Path | None) -> list[Event]:
    """Returns the events, if any output needed them kept."""
    events: list[Event] = []
    sources = [Path(address.target) for address in plan.sources.values() if address.kind == "file"]
    track_files = {name: tracks / f"{name}.txt" for name in plan.sources} if tracks else {}
    _check_outputs(sources, track_files.values(), render)
    plan = replace(plan, keep_boxes=bool(tracks or render), reel_folder=render.parent if render else None)
    with contextlib.ExitStack() as stack:
        # Files have an end of their own, so a signal cuts them short and the command fails.
        with stop_on_signals() if plan.live else contextlib.nullcontext() as stop, Run(plan, stop) as run:
            cameras = run.cameras
            reels = {
                camera.name: stack.enter_context(contextlib.closing(camera.reel)) for camera in cameras if camera.reel
            }
            for event in run:
                with Progress.external_write_mode():
                    click.echo(msgspec.json.encode(event) if as_json else sentence(event, run.zone))
                if tracks or render:
                    events.append(event)
        numbers = final_numbers(run.earlier + events)
        rows = {camera.name: camera.rows(numbers) for camera in cameras}
        for name, path in track_files.items():
            write_mot(path, rows[name])
            if may_be_labels(path, sources):
                note_written(path, "run")
        if render:
            unsure = {numbers[track] for track, person in final_people(run.earlier + events).items() if person is None}
            side_by_side(render, reels, rows, unsure)
    for camera in cameras:
        if camera.faults:
            click.echo(f"{camera.name}: {camera.faults} damaged pieces of video were passed over", err=True)
    return events


@click.command()
@click.argument("sources", nargs=-1, metavar="CAMERA=SOURCE...")
@site_options
@click.option("--render", type=OUTPUT, metavar="FILE", help="Write the cameras side by side, with people numbered.")
@click.option(
    "--start",
    multiple=True,
    metavar="[CAMERA=]TIME",
    help=f"When the single files begin, or one camera's first recording, in ISO 8601.  [default: {moment(START)}]",
)
@click.option("--mask", "masks", multiple=True, metavar="CAMERA=AREAS", help="As the agent's --mask.")
@click.option("--rotate", "turns", multiple=True, metavar="CAMERA=DEGREES", help="As the agent's --rotate.")
@capture_options
@live_options
def command(sources: tuple[str, ...], masks: tuple[str, ...], turns: tuple[str, ...], **options: Any) -> None:
    """Run agents, broker and matcher on this machine.

    A source is a video file, a folder of a recorder's exports, a folder of frames, an RTSP or HTTP URL, /dev/videoN
    or picamera2. Single files start together, and exports at the times in their names. They run as fast as they
    can, with the same result every time. With --store and no source, an interrupted run carries on.
    """
    if not sources and (not options["store"] or options["tracks"] or options["render"]):
        raise click.UsageError("give at least one CAMERA=SOURCE")
    refuse_agents_view("unset it, and give --mask CAMERA=AREAS or --rotate CAMERA=DEGREES")
    ca = source_ca_from(options)
    addresses = {name: Address.parse(source, ca=ca) for name, source in by_camera(sources, "source").items()}
    areas, degrees = by_camera(masks, "mask"), by_camera(turns, "rotation")
    if strangers := (areas.keys() | degrees.keys()) - addresses.keys():
        raise UserError(f"a mask or rotation names the camera {min(strangers)!r}, which has no source")
    turn = click.Choice([0, 90, 180, 270])
    views = {name: View(turn(degrees.get(name, "0")) or 0, MASKS(areas.get(name, "")) or ()) for name in addresses}
    plan = plan_from(options | {"timezone": options["timezone"] or zone_of_case(options["store"])})
    start, starts = _starts(options["start"], plan.settings.timezone or site_timezone())
    if strangers := starts.keys() - {name for name, address in addresses.items() if address.kind == "file"}:
        raise UserError(f"--start names the camera {min(strangers)!r}, which has no recording")
    plan = replace(
        plan,
        sources=addresses,
        views=views,
        start=start,
        starts=starts,
        capture=Capture(options["size"], options["fps"], options["view"]),
    )
    carry_out(plan, options["as_json"], options["tracks"], options["render"])
    if plan.store and not plan.live and sys.stderr.isatty():
        case = "URL" if "://" in plan.store else shlex.quote(plan.store)
        _note(f"Look at the result with `sthog review {case}`, or follow one person with `sthog find`.")
