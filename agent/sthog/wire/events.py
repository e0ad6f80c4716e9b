"""The events that users subscribe to. docs/event.schema.json is generated from these types."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

PersonEventType = Literal["new", "match", "unsure", "revised", "left", "gone"]
ShapeEventType = Literal["crossed", "entered", "exited", "loitering"]
EventType = Literal[PersonEventType, ShapeEventType]
Reason = Literal["too small", "too short", "two candidates", "weak match", "no comparable cue"]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Moment = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]


class Origin(Struct):
    """Where and when the person was seen before."""

    camera: str
    at: Moment


class Event(Struct, kw_only=True):
    """A decision, or a move at a line or zone. It may arrive more than once, always with the same id."""

    schema: Literal[1]
    type: EventType
    id: str
    person: int | None
    camera: str
    track: str
    at: Moment
    box: Annotated[
        tuple[Fraction, Fraction, Fraction, Fraction],
        Meta(description="Left, top, width and height, as fractions of the frame at `at`"),
    ]
    probability: Fraction | UnsetType = UNSET
    origin: Origin | UnsetType = field(default=UNSET, name="from")
    transit_s: float | UnsetType = UNSET
    cues: Annotated[dict[str, float], Meta(description="Each cue's evidence, as natural-log odds")] | UnsetType = UNSET
    reason: Reason | UnsetType = UNSET
    replaces: Annotated[str, Meta(description="The id of the event that a `revised` replaces")] | UnsetType = UNSET
    was: int | UnsetType | None = UNSET
    timed_out: Annotated[bool, Meta(description="A `left` for a track whose agent fell silent")] | UnsetType = UNSET
    line: str | UnsetType = UNSET
    direction: Literal["in", "out"] | UnsetType = UNSET
    zone: str | UnsetType = UNSET
    seconds: Annotated[float, Meta(description="For how long the person has been in the zone")] | UnsetType = UNSET
    tags: Annotated[list[str], Meta(description="That zones have given to the person")] | UnsetType = UNSET
    activity: str | UnsetType = UNSET
    posture: str | UnsetType = UNSET
    late: bool = False


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(round(seconds, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Event)}


def sentence(event: Event, zone: tzinfo = UTC) -> str:
    """The event as a line for people to read."""
    who = f"person {event.person}" if event.person else "someone"
    words = {
        "new": f"{who} is new",
        "match": f"{who} is back",
        "unsure": f"not sure who this is: {event.reason}",
        "revised": f"now {who}, was {event.was or 'undecided'}",
        "left": f"{who} is lost from view: the camera is silent" if event.timed_out else f"{who} left",
        "gone": f"{who} is gone",
        "crossed": f"{who} crossed {event.line}, going {event.direction}",
        "entered": f"{who} entered {event.zone}",
        "exited": f"{who} left {event.zone} after {event.seconds} s",
        "loitering": f"{who} has been in {event.zone} for {event.seconds} s",
    }.get(event.type, who)
    if event.type == "match" and event.origin:
        sure = min(event.probability or 0, 0.99)
        words = f"{who}, seen at {event.origin.camera} {event.transit_s:.1f} s before ({sure:.0%})"
    labels = (*(event.tags or ()), event.activity, event.posture, event.late and "late")
    notes = "".join(f" [{label}]" for label in labels if label)
    clock = f"{datetime.fromisoformat(event.at).astimezone(zone):%H:%M:%S.%f}"[:10]
    return f"{clock}  {event.camera:<10} {event.type:<8} {words}{notes}"
