"""The site's lines and zones, read from a TOML file."""

import collections
import re
import unicodedata
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from sthog.durations import parse_duration
from sthog.matcher.site_files import reading
from sthog.wire.shapes import LONGEST_NAME, MOST_POINTS, MOST_SHAPES, Corner, Line, Shapes, Zone
from sthog.wire.topics import checked_name
from sthog.zones.geometry import area, segments_of, self_crossing

LEAST_AREA = 1e-6  # as a share of the picture
NOT_TEXT = ("Cc", "Cs", "Zl", "Zp")  # Unicode categories
EXAMPLES = {
    "line": "[[line]]",
    "zone": "[[zone]]",
    "name": 'name = "front door"',
    "camera": 'camera = "door"',
    "points": "points = [[0.2, 0.8], [0.7, 0.8], [0.7, 1]]",
    "entrance": "entrance = true",
    "loiter": 'loiter = "2m"',
    "tag": 'tag = "staff"',
}
Form = TypeVar("Form", bound=Struct)


class Table(Struct, forbid_unknown_fields=True):
    name: str
    camera: str
    points: list[tuple[float, float]]


class LineTable(Table):
    entrance: bool = False


class ZoneTable(Table):
    loiter: str | float | None = None
    tag: str | None = None


class ZonesFile(Struct, forbid_unknown_fields=True):
    line: list[dict[str, Any]] = []
    zone: list[dict[str, Any]] = []


def read_zones(path: Path) -> Shapes:
    shapes: dict[str, Line | Zone] = {}
    counts: collections.Counter[str] = collections.Counter()
    with reading(path) as tables:
        found = _converted(tables, ZonesFile)
        for kind, make, own in (("line", _line, found.line), ("zone", _zone, found.zone)):
            for number, table in enumerate(own, 1):
                try:
                    shape = make(table)
                    counts[shape.camera] += 1
                    if shapes.setdefault(shape.key, shape) is not shape:
                        raise ValueError(f"the camera {shape.camera!r} already has a {kind} of that name")
                    if counts[shape.camera] > MOST_SHAPES:
                        raise ValueError(f"a camera has at most {MOST_SHAPES} lines and zones")
                except ValueError as error:
                    name = f", {str(table['name'])[:LONGEST_NAME]!r}" if "name" in table else ""
                    raise ValueError(f"[[{kind}]] number {number}{name}: {error}") from None
    return tuple(shapes.values())


def _converted(content: dict[str, Any], form: type[Form]) -> Form:
    """A fault is told in the file's own terms."""
    keys = form.__struct_fields__
    if unknown := [key for key in content if key not in keys]:
        raise ValueError(f"{unknown[0][:LONGEST_NAME]!r} is unknown here: the keys are {', '.join(keys)}")
    try:
        return msgspec.convert(content, form, strict=False)
    except msgspec.ValidationError as error:
        key = re.findall(r"`(?:\$\.)?(\w+)", str(error))[-1]  # it ends with the place, or the missing field
        fault = "must be written" if key in content else "is missing: write it"
        raise ValueError(f"{key} {fault} as in {EXAMPLES[key]}") from None


def plain_text(text: str, what: str) -> str:
    """A shape's name or a tag, which may hold any letters and signs."""
    text = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(text) <= LONGEST_NAME or any(unicodedata.category(letter) in NOT_TEXT for letter in text):
        raise ValueError(f"{what} must be 1 to {LONGEST_NAME} characters on one line")
    return text


def _common(table: Table, *, closed: bool) -> dict[str, Any]:
    name, camera = plain_text(table.name, "its name"), checked_name(table.camera.strip())
    return {"name": name, "camera": camera, "points": _points(table.points, closed=closed)}


def _line(content: dict[str, Any]) -> Line:
    table = _converted(content, LineTable)
    return Line(**_common(table, closed=False), entrance=table.entrance)


def _zone(content: dict[str, Any]) -> Zone:
    table = _converted(content, ZoneTable)
    return Zone(
        **_common(table, closed=True),
        loiter_s=None if table.loiter is None else parse_duration(str(table.loiter).strip()),
        tag=None if table.tag is None else plain_text(table.tag, "its tag"),
    )


def _shown(point: Corner) -> str:
    return f"[{point[0]:g}, {point[1]:g}]"


def _points(points: list[Corner], *, closed: bool) -> tuple[Corner, ...]:
    for number, point in enumerate(points, 1):
        if not all(0 <= value <= 1 for value in point):
            raise ValueError(
                f"point {number}, {_shown(point)}, must be fractions of the picture from 0 to 1, not pixels"
            )
    sides = segments_of(points, closed=closed)  # which leaves out a point that only repeats the one before
    corners = [side[0] for side in sides] + ([] if closed else points[-1:])
    if not (least := 3 if closed else 2) <= len(corners) <= MOST_POINTS:
        raise ValueError(f"it needs {least} to {MOST_POINTS} different points")
    if crossed := self_crossing(corners, closed=closed):
        first, second = (" to ".join(map(_shown, side)) for side in crossed)
        raise ValueError(f"it crosses itself, where {first} meets {second}: list the points in order along it")
    if closed and area(corners) < LEAST_AREA:
        raise ValueError("it covers nothing")
    return tuple(corners)
