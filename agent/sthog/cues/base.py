"""What a cue is given, what it makes of it, and the one interface that all cues share."""

import hashlib
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels

WINDOW = (50, 70)  # half the paper's size, which scores the same
WINDOW_ASPECT = 0.55  # of the region that is scaled to it
LARGEST_DECODED = 128 * 1024  # bytes of one cue, after decompression
FOREGROUND = OTSU_SHARE, LEAST_CHANGE = 0.6, 10  # a pixel must differ by this share of Otsu's level, and grey levels
# Stores and calibrations know these very settings by the second name.
STORED_FINGERPRINTS = {"097b0fc0": "4ab8dfd5", "1ff50678": "8cbd23dd", "cbcb6d76": "72305301", "1651444d": "01d8e7c3"}


@dataclass(frozen=True)
class Clip:
    """A stretch of one track in clear view."""

    times: Floats
    windows: Pixels  # one for each time: grey, aligned on the person, who walks to the right
    backgrounds: Callable[[], Pixels] | None  # cuts the same windows without the person, where that is known
    crops: Sequence[Pixels]  # a few, in BGR
    embeddings: Floats  # one for each crop, or none
    colour: bool
    pace: float = 0  # across the picture, in the person's heights a second

    @cached_property
    def foreground(self) -> Pixels | None:
        """1 where a window differs from its background."""
        if self.backgrounds is None:
            return None
        stacked = (windows.reshape(-1, windows.shape[2]) for windows in (self.windows, self.backgrounds()))
        change = cv2.blur(cv2.absdiff(*stacked), (3, 3))
        least = max(OTSU_SHARE * cv2.threshold(change, 0, 1, cv2.THRESH_OTSU)[0], LEAST_CHANGE)
        return (change > least).view(np.uint8).reshape(self.windows.shape)


class Description(NamedTuple):
    vector: Floats  # averaged over a track's clips by the agent, and centred by the matcher
    detail: Floats | None = None  # whatever else the cue compares; it comes from the track's longest clip
    weight: float = 1  # how much was seen: seconds, or crops


class Cue:
    name: ClassVar[str]
    scores: ClassVar[tuple[str, ...]]  # the first is the cosine of the centred vectors
    longest: ClassVar[float] = 1  # the length of the longest vector that `describe` can give
    settings: tuple[object, ...]  # every constant that changes the values
    revision: ClassVar[int] = 1  # goes up when a change of code does

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.name, self.revision, self.settings)).encode()).hexdigest()[:8]
        return STORED_FINGERPRINTS.get(digest, digest)

    def describe(self, clip: Clip) -> Description | None:
        """None if the clip does not show what this cue needs."""
        raise NotImplementedError

    def encode(self, description: Description) -> bytes:
        return to_bytes(description.vector)

    def decode(self, content: bytes) -> Description:
        """Raises ValueError on anything that `encode` could not have made."""
        return Description(from_bytes(content))

    def vector(self, content: bytes) -> Floats:
        """The vector alone, of content that `decode` has accepted before."""
        return self.decode(content).vector

    def compare(self, probe: Description, others: Sequence[Description]) -> Floats:
        """One row of scores for each of `others`: higher is more alike, NaN is no opinion. Vectors come centred."""
        vectors = np.array([other.vector for other in others])
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) * (probe.vector @ probe.vector))
        cosines: Floats = vectors @ probe.vector / (lengths + 1e-9)
        return cosines[:, None]


def to_bytes(vector: Floats) -> bytes:
    """One scale, then a signed byte for each value."""
    scale = np.float32(np.abs(vector).max(initial=1e-9) / 127)
    return struct.pack("<f", scale) + bytes(np.rint(vector / scale).astype(np.int8).data)


def from_bytes(content: bytes) -> Floats:
    scale = np.frombuffer(content[:4].ljust(4), "<f4")[0]
    if not (4 < len(content) <= 4100 and 0 < scale < 1):  # larger values would overflow the index
        raise ValueError("not a scaled vector of 1 to 4096 values below 127")
    vector: Floats = np.frombuffer(content, np.int8, offset=4) * scale
    return vector


def inflate(content: bytes) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(content, LARGEST_DECODED)
    except zlib.error:
        raise ValueError("not a zlib stream") from None
    if not inflater.eof:
        raise ValueError(f"cut, or over {LARGEST_DECODED} bytes when decompressed")
    return plain
