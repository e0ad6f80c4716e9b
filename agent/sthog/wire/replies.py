"""The JSON that is neither packet nor event: replies to a camera, health, counts, and matchers' claims."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

HEALTH_S = 10  # between health messages while nothing changes
LONGEST_BYTES = 8192
MOST_BRACKETS = 64  # which bounds the nesting, even inside a field that this release passes over

Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=-1e11, le=1e11)]
Days = Annotated[int, Meta(ge=-(10**7), le=10**7)]
Moment = Annotated[datetime, Meta(tz=True)]


class Ack(Struct, tag="ack", omit_defaults=True):
    """The packet is committed, or, with a reason, refused for good. Either way the agent lets go of it."""

    boot: str
    sequence: Count
    refused: str | None = None


class Ping(Struct, tag="ping"):
    """Asks for a tick that echoes `clock`, to measure the boot's clock offset."""

    boot: str
    clock: Seconds
    problem: str | None = None  # what the matcher has against this boot, for the agent's log and health
    wall: Seconds = 0  # the matcher's time of day
    fingerprints: dict[str, str] = {}  # the cue fingerprints that the site mostly uses


Reply = Ack | Ping


class CameraHealth(Struct, kw_only=True):
    state: Literal["ok", "degraded", "down"]
    problems: list[str] = []
    source: Literal["starting", "up", "down", "ended"]
    fps: Annotated[float, Meta(ge=0, le=1e6)] = 0
    people: Count = 0
    source_faults: Count = 0
    frames_dropped: Count = 0
    outbox_depth: Count = 0
    packets_dropped: Count = 0
    packets_refused: Count = 0
    temperature_c: Annotated[float, Meta(ge=-1e7, le=1e7)] | None = None  # even a faulty sensor's fits
    clock: Literal["steady", "stepped"] = "steady"
    clock_skew_s: Seconds = 0  # how far the wall clock has jumped since the agent started
    certificate_days: Days | None = None
    fingerprints: dict[str, str] = {}
    shapes: str | None = None  # the digest of its lines and zones; None from an agent too old to judge any
    inside: dict[str, Count] = {}  # people, by the key of each zone that has any
    up_s: Annotated[float, Meta(ge=0, le=1e11)] = 0  # for how long it has had pictures, and these shapes
    silent: bool = False  # this is the matcher's word, since the agent's own has stopped coming
    last_heard: Moment | None = None  # of a silent agent, if the matcher has ever heard it


class MatcherHealth(Struct, kw_only=True):
    state: Literal["ok", "degraded"]
    problems: list[str] = []
    stale_since: str | None = None  # the moment since which nothing new can have come, if that is so
    sightings: int = 0
    people_present: int = 0
    packets_stored: int = 0
    packets_refused: int = 0
    packets_late: int = 0
    messages_ignored: int = 0
    clock_skew_s: float = 0
    certificate_days: int | None = None


class LineCount(Struct):
    camera: str
    name: str
    inward: int = field(name="in")
    outward: int = field(name="out")


class ZoneCount(Struct):
    camera: str
    name: str
    occupancy: int | None  # None while its camera is not judging it
    loitering: int


class Counts(Struct):
    """The live counts, with lines and zones by their keys."""

    occupancy: int | None = None  # None for a site with no entrance
    lines: dict[str, LineCount] = {}
    zones: dict[str, ZoneCount] = {}


class Claim(Struct, kw_only=True):
    """A matcher's word on the store from which it numbers the site's people."""

    store: str
    stage: Literal["listening", "deciding", "yielded"]
    numbered: bool  # whether that store has numbered anyone
    since: Seconds  # the time of day at which the stage began


def decode(payload: bytes, kind: Any) -> Any:
    """Raises ValueError for anything that is not of that kind, or is beyond its limits."""
    if len(payload) > LONGEST_BYTES or payload.count(b"[") + payload.count(b"{") > MOST_BRACKETS:
        raise ValueError("too long or too deeply nested")
    try:
        return msgspec.json.decode(payload, type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def boot_text(boot: int) -> str:
    """JSON readers that hold numbers as doubles would round a 63-bit id."""
    return f"{boot:016x}"
