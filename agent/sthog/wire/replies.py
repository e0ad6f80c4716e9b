"""The JSON that is neither packet nor event: the matcher's replies to a camera, and both sides' health."""

from typing import Literal

from msgspec import Struct


class Ack(Struct, tag="ack", omit_defaults=True):
    """The packet is committed, or, with a reason, refused for good. Either way the agent lets go of it."""

    boot: str
    sequence: int
    refused: str | None = None


class Ping(Struct, tag="ping"):
    """Asks for a tick that echoes `clock`, to measure the boot's clock offset."""

    boot: str
    clock: float
    problem: str | None = None  # what the matcher has against this boot, for the agent's log and health
    wall: float = 0  # the matcher's time of day
    fingerprints: dict[str, str] = {}  # the cue fingerprints that the site mostly uses


Reply = Ack | Ping


class CameraHealth(Struct, kw_only=True):
    state: Literal["ok", "degraded", "down"]
    problems: list[str] = []
    source: Literal["starting", "up", "down", "ended"]
    fps: float = 0
    people: int = 0
    source_faults: int = 0
    frames_dropped: int = 0
    outbox_depth: int = 0
    packets_dropped: int = 0
    packets_refused: int = 0
    temperature_c: float | None = None
    clock: Literal["steady", "stepped"] = "steady"
    clock_skew_s: float = 0  # how far the wall clock has jumped since the agent started
    certificate_days: int | None = None
    fingerprints: dict[str, str] = {}


class MatcherHealth(Struct, kw_only=True):
    state: Literal["ok", "degraded"]
    problems: list[str] = []
    sightings: int = 0
    people_present: int = 0
    packets_stored: int = 0
    packets_refused: int = 0
    packets_late: int = 0
    clock_skew_s: float = 0
    certificate_days: int | None = None


def boot_text(boot: int) -> str:
    """JSON readers that hold numbers as doubles would round a 63-bit id."""
    return f"{boot:016x}"
