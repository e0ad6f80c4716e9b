import json
import sys
from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from sthog.case.finding import SUGGESTIONS, Finder, Findings
from sthog.case.footage import Course
from sthog.case.handover import PAGE, check_folder, hand_over
from sthog.case.picture import describe_person, people_in
from sthog.case.wording import as_json, lines, who
from sthog.cli.broker_options import NAME
from sthog.cli.camera_options import model_options, models_from
from sthog.cli.settings import FILE, OUTPUT, check_all
from sthog.cli.time_options import timezone_from, timezone_option
from sthog.errors import UserError
from sthog.local.parts import Part, parts_in
from sthog.localtime import instant, parse_instant
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.store.opening import open_store
from sthog.store.recordings import is_case
from sthog.store.site import Store

WHOLE_TRACK_S = 86400  # the nearest place on a path will do, however far off it is


def _chosen(labels: Sequence[str], choice: int | None, where: str) -> int:
    """The place of the one whom the user means."""
    if choice is None and len(labels) > 1:
        click.echo(f"{len(labels)} people are {where}:", err=True)
        for number, label in enumerate(labels, 1):
            click.echo(f"  {number}. {label}", err=True)
        if not sys.stdin.isatty():
            raise UserError(f"say which with --choice, from 1 to {len(labels)}")
        choice = click.prompt("Which", type=click.IntRange(1, len(labels)), err=True)
    if (choice or 1) > len(labels):
        raise UserError(
            f"--choice is {choice}, but there {'is only one' if len(labels) == 1 else f'are {len(labels)}'}"
        )
    return (choice or 1) - 1


def _time_of(text: str, zone: ZoneInfo, parts: Sequence[Part]) -> float:
    """A time of day needs no date if the camera's recordings hold it only once."""
    try:
        clock = time.fromisoformat(text.strip().zfill(len("00:00:00") if text.count(":") > 1 else len("00:00")))
    except ValueError:
        return parse_instant(text, zone)
    days = {datetime.fromtimestamp(edge, zone).date() for part in parts for edge in (part.since, part.until)}
    times = [instant(datetime.combine(day, clock), zone) for day in days]
    if len(times) > 1:
        times = [each for each in times if any(part.since <= each <= part.until for part in parts)]
    if len(times) != 1:
        raise UserError(f"give the date too, as in 2025-01-31T{clock}")
    return times[0]


def _at_camera(finder: Finder, store: Store, camera: str, when: float, choice: int | None) -> Findings:
    placed = []
    for track in finder.in_view(camera, when):
        box = Course(store.database, [track.id]).box_at(when, WHOLE_TRACK_S)
        placed.append((None if box is None else (box[0] + box[2] / 2, box[1] + box[3]), track))
    placed.sort(key=lambda each: (each[0] or (0, 0), each[1].id))
    labels = [
        who(track.person) + (f", feet {feet[0]:.0%} from the left and {feet[1]:.0%} from the top" if feet else "")
        for feet, track in placed
    ]
    return finder.visit(placed[_chosen(labels, choice, "in view")][1].id)


def _in_picture(finder: Finder, picture: Path, choice: int | None, options: dict[str, Any]) -> Findings:
    detector, describer = models_from(options)
    check_all()
    people = people_in(picture, detector)
    place = _chosen([f"{across:.0%} from the left" for across, _ in people], choice, "in the picture")
    return finder.picture(describe_person(people[place][1], describer))


@click.command()
@click.argument("case")
@click.option("--person", type=click.IntRange(1, 2**62), metavar="NUMBER", help="Start from this number.")
@click.option("--camera", type=NAME, help="Start from whoever is at this camera at the time --at.")
@click.option("--at", metavar="TIME", help="Such as 2025-01-31T08:15:20, or 08:15:20 if there is only one day.")
@click.option("--picture", type=FILE, help="Start from a picture of the person. It is not kept.")
@click.option("--choice", type=click.IntRange(1), metavar="N", help="Which of several people, counted from the left.")
@click.option("--suggestions", type=click.IntRange(1, 100), default=SUGGESTIONS, show_default=True)
@click.option("--json", "in_json", is_flag=True)
@click.option("--out", type=OUTPUT, metavar="FOLDER", help="Write a hand-over here: a page, a CSV and the clips.")
@click.option("--blur/--no-blur", default=True, help="Whether it shows only the person's own box.  [default: blur]")
@timezone_option
@model_options
def command(case: str, person: int | None, camera: str | None, picture: Path | None, **options: Any) -> None:
    """List one person's visits in time order, then the likeliest others.

    CASE is the --store of `sthog run`. Times are in the zone of that run, unless --timezone says otherwise.
    """
    out, choice, zone = options["out"], options["choice"], timezone_from(options, case)
    check_all()
    if sum(map(bool, (person, camera, picture))) != 1 or bool(camera) != bool(options["at"]):
        raise click.UsageError("give one of --person, --camera with --at, and --picture")
    if out:
        check_folder(out)
    with open_store(case, create=False) as store:
        if (picture or out) and not is_case(store):
            wanted = "a picture can be sought" if picture else "a hand-over can be made"
            raise UserError(f"{wanted} only in a case made from recordings, and {store.database.name} is none")
        finder = Finder(Matcher(store, KEEP_ALL), options["suggestions"])
        if camera:
            when = _time_of(options["at"], zone, parts_in(store).get(camera, []))
            found = _at_camera(finder, store, camera, when, choice)
        elif picture:
            found = _in_picture(finder, picture, choice, options)
        else:
            found = finder.person(person or 0)
        click.echo(json.dumps(as_json(found)) if options["in_json"] else "\n".join(lines(found, zone)))
        if out and not found.journey:
            raise UserError("there is nothing to hand over: choose one of these with --person")
        if out:
            problems = hand_over(store, found, out, zone, blur=options["blur"])
            click.echo(f"The hand-over is {out / PAGE}", err=True)
            if problems:
                raise UserError("\n  ".join(["it lacks some clips:", *problems]))
