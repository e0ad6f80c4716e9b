"""What an agent sends on its packets topic: a fixed header, then MessagePack. docs/mqtt.md has the layout."""

import struct
import zlib
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

VERSION = 1
PROBE_BOOT = 0  # a tick from this boot asks for a ping and is otherwise ignored
MAGIC = b"SH"
LARGEST = 64 * 1024  # bytes; nothing in a packet is compressed by a scheme that could grow past this
# The first four fields keep their place in every version, so that any packet can be refused by its id.
HEADER = struct.Struct(">2sBQIdI")  # magic, version, boot, sequence number, age in seconds, CRC-32 of the body

LATEST_S = 1e10
Seconds = Annotated[float, Meta(ge=0, le=LATEST_S)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=2**32 - 1)]
Word = Annotated[str, Meta(max_length=48, pattern=r"\A[\w. -]*\Z")]
UNITS = 10_000  # of a coordinate in the frame's width or height
Coordinate = Annotated[int, Meta(ge=0, le=UNITS)]
NoteKind = Literal["in", "out", "entered", "exited", "loitering", "tagged"]


class Point(Struct, array_like=True, frozen=True, gc=False):
    """Where the person was: the box in ten-thousandths of the frame."""

    time: Seconds
    left: Coordinate
    top: Coordinate
    width: Coordinate
    height: Coordinate

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left / UNITS, self.top / UNITS, self.width / UNITS, self.height / UNITS


class CueData(Struct, array_like=True, frozen=True):
    fingerprint: Word
    content: bytes


class Report(Struct, array_like=True, frozen=True):
    """All that is known of a track so far. A later report of the same track replaces it."""

    track: Count
    start: Seconds
    final: bool
    path: Annotated[list[Point], Meta(min_length=1, max_length=128)]
    aspect: Annotated[float, Meta(ge=0.001, le=1000)]  # the frame's width over its height
    pixels: Count  # the person's height
    clear_s: Seconds  # how long the person was in clear view
    colour: bool
    heading: tuple[Fraction, Fraction, Fraction]  # the share of the clear view: across, towards, away
    cues: Annotated[dict[Word, CueData], Meta(max_length=16)]
    activity: Word | None = None
    posture: Word | None = None


class Sighted(Struct, array_like=True, tag=0, frozen=True):
    camera: Annotated[str, Meta(max_length=48)]
    time: Seconds  # since boot
    report: Report


class Note(Struct, array_like=True, frozen=True):
    """What a track has just done at a line or a zone."""

    track: Count
    start: Seconds  # of the track
    kind: NoteKind
    name: Annotated[str, Meta(max_length=48)]  # of the line or zone
    point: Point
    seconds: Seconds = 0  # in the zone


class Noted(Struct, array_like=True, tag=2, frozen=True):
    camera: Annotated[str, Meta(max_length=48)]
    time: Seconds
    report: Note


class Tick(Struct, array_like=True, tag=1, frozen=True):
    """Everything captured before `until` is in the packets up to the header's sequence number."""

    camera: Annotated[str, Meta(max_length=48)]
    time: Seconds
    until: Annotated[float, Meta(ge=0)]  # infinite when the agent has finished
    echo: Annotated[float, Meta(ge=-1e11, le=1e11)] | None = None  # the clock reading in the matcher's last ping


Body = Sighted | Noted | Tick


class Packet(NamedTuple):
    boot: int
    sequence: int
    age: float  # from capture to this sending
    body: Body


class RefusedError(ValueError):
    """The packet can never be used. `packet_id` is its boot and sequence number, if those could be read."""

    def __init__(self, reason: str, packet_id: tuple[int, int] | None = None) -> None:
        super().__init__(reason)
        self.packet_id = packet_id


_decode = msgspec.msgpack.Decoder(Body).decode


def body_of(camera: str, now: float, report: Report | Note) -> Sighted | Noted:
    if isinstance(report, Note):
        return Noted(camera, max(now, report.point.time), report)
    return Sighted(camera, max(now, report.path[-1].time), report)


def encode_body(body: Body) -> bytes:
    return msgspec.msgpack.encode(body)


def seal(boot: int, sequence: int, age: float, body: bytes) -> bytes:
    return HEADER.pack(MAGIC, VERSION, boot, sequence, age, zlib.crc32(body)) + body


def parse(payload: bytes, camera: str | None = None) -> Packet:
    """Read a packet, which must be `camera`'s if it came on a topic, or raise RefusedError."""
    if len(payload) < HEADER.size or not payload.startswith(MAGIC):
        raise RefusedError("not a packet, or cut inside its header")
    _, version, boot, sequence, age, checksum = HEADER.unpack_from(payload)
    packet_id = (boot, sequence)
    if len(payload) > LARGEST:
        raise RefusedError(f"oversize: {len(payload)} bytes, and the limit is {LARGEST}", packet_id)
    if version != VERSION:
        raise RefusedError(f"version {version}, and this matcher reads {VERSION}: upgrade the matcher first", packet_id)
    if zlib.crc32(payload[HEADER.size :]) != checksum:
        raise RefusedError("cut or damaged: the checksum differs", packet_id)
    try:
        body: Body = _decode(payload[HEADER.size :])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RefusedError(f"malformed: {str(error)[:120]}", packet_id) from None
    if camera not in (None, body.camera):
        raise RefusedError(f"names the camera {body.camera!r} but came on the topic of {camera!r}", packet_id)
    if not 0 <= age <= LATEST_S or boot >= 2**63:
        raise RefusedError("malformed: impossible age or boot id", packet_id)
    if isinstance(body, Sighted):
        times = [body.report.start, *(point.time for point in body.report.path), body.time]
        if times != sorted(times):
            raise RefusedError("malformed: its times are out of order", packet_id)
    if isinstance(body, Noted) and max(body.report.start, body.report.point.time) > body.time:
        raise RefusedError("malformed: its times are out of order", packet_id)
    return Packet(boot, sequence, age, body)
