"""Lines and zones, as the matcher sends them to a camera."""

import hashlib
from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta, Struct

MOST_SHAPES, MOST_POINTS = 32, 64  # of a camera, and of a shape
LONGEST_NAME = 48
MAGIC = b"SZ"  # tells shapes from the JSON on the same topic

Name = Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Corner = tuple[Fraction, Fraction]  # across and down the upright picture


class Shape(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    kind: ClassVar[str]
    name: Name
    camera: Name
    points: Annotated[tuple[Corner, ...], Meta(min_length=2, max_length=MOST_POINTS)]

    @property
    def key(self) -> str:
        """Stands for the shape where its name, which may be any text, cannot."""
        return hashlib.sha256(f"{self.kind}/{self.camera}/{self.name}".encode()).hexdigest()[:12]


class Line(Shape, frozen=True, kw_only=True, tag="line"):
    """`in` is to the right, looking from the first point to the last."""

    kind = "line"
    entrance: bool = False


class Zone(Shape, frozen=True, kw_only=True, tag="zone"):
    kind = "zone"
    loiter_s: Annotated[float, Meta(gt=0)] | None = None
    tag: Name | None = None


Shapes = tuple[Line | Zone, ...]
_decode = msgspec.msgpack.Decoder(Annotated[Shapes, Meta(max_length=MOST_SHAPES)]).decode


def by_camera(shapes: Shapes) -> dict[str, Shapes]:
    own: dict[str, Shapes] = {}
    for shape in shapes:
        own[shape.camera] = (*own.get(shape.camera, ()), shape)
    return own


def encode_shapes(shapes: Shapes) -> bytes:
    return MAGIC + msgspec.msgpack.encode(shapes)


def decode_shapes(payload: bytes) -> Shapes:
    """Raises ValueError for anything else."""
    try:
        shapes: Shapes = _decode(payload.removeprefix(MAGIC))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)[:120]) from None
    return shapes


def digest(shapes: Shapes) -> str:
    """By which a camera says what it has. It is empty for no shapes."""
    return hashlib.sha256(encode_shapes(shapes)).hexdigest()[:12] if shapes else ""
