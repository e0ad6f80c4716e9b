"""One picture in the form that cameras deliver, and the ways to cut pieces out of it."""

import enum
from dataclasses import dataclass

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels

Region = tuple[int, int, int, int]  # left, top, right, bottom; may reach outside the picture
GREY = 114  # what detectors are trained to take for the world beyond the frame


def _to_bgr(red: float, blue: float) -> Floats:
    """From limited-range Y, U, V and 1, given the shares of red and blue in luma."""
    green, u, v = 1 - red - blue, 2 * (1 - blue), 2 * (1 - red)
    linear = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]]) * 255 / (219, 224, 224)
    matrix: Floats = np.c_[linear, -linear @ (16, 128, 128)]
    return matrix


class ColourMatrix(enum.Enum):
    BT601 = (0.299, 0.114)
    BT709 = (0.2126, 0.0722)
    BT2020 = (0.2627, 0.0593)


TO_BGR = {matrix: _to_bgr(*matrix.value) for matrix in ColourMatrix}


@dataclass(slots=True)
class Frame:
    """Limited-range YUV 4:2:0 planes, of even size and square pixels. They may be the decoder's: never write."""

    time: float
    number: int
    y: Pixels
    u: Pixels
    v: Pixels
    after_break: bool = False  # pictures were lost, dropped or damaged just before this one
    matrix: ColourMatrix = ColourMatrix.BT601
    stored_size: tuple[int, int] | None = None  # upright, where the source's pixels were not square
    is_glance: bool = False  # a key frame of a quiet stream; the pictures up to the next may be passed over
    held_s: float = 0  # how long its packet was kept before a change showed that it was wanted

    @classmethod
    def from_bgr(cls, time: float, number: int, bgr: Pixels) -> "Frame":
        height, width = bgr.shape[0] & ~1, bgr.shape[1] & ~1
        planes = cv2.cvtColor(bgr[:height, :width], cv2.COLOR_BGR2YUV_I420)
        u, v = planes[height:].reshape(2, height // 2, width // 2)
        return cls(time, number, planes[:height], u, v)

    @property
    def size(self) -> tuple[int, int]:
        return self.y.shape[1], self.y.shape[0]

    def bgr(self, region: Region, size: tuple[int, int]) -> Pixels:
        """A region in colour at `size`. Only that much is ever converted."""
        left, top, right, bottom = region
        halved = (left // 2, top // 2, (right + 1) // 2, (bottom + 1) // 2)
        planes = [resize(part, size) for part in (cut(self.y, region), cut(self.u, halved), cut(self.v, halved))]
        return cv2.transform(cv2.merge(planes), TO_BGR[self.matrix])

    def has_colour(self, had: bool = False) -> bool:
        """Infrared pictures are grey or evenly tinted, so it is the variety of chroma that tells."""
        step = max(len(self.u) // 48, 1)
        spreads = (cv2.meanStdDev(plane[::step, ::step].copy())[1].item() for plane in (self.u, self.v))
        return bool(sum(spreads) > (1.0 if had else 1.6))


def cut(plane: Pixels, region: Region, outside: int = cv2.BORDER_REPLICATE) -> Pixels:
    """A view of the region, or a padded copy where it reaches outside."""
    left, top, right, bottom = region
    height, width = plane.shape[:2]
    if left >= 0 and top >= 0 and right <= width and bottom <= height:
        return plane[top:bottom, left:right]
    x0, y0 = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    part = plane[y0 : max(bottom, y0 + 1), x0 : max(right, x0 + 1)]
    spare_x, spare_y = right - left - part.shape[1], bottom - top - part.shape[0]
    before_x, before_y = min(max(-left, 0), spare_x), min(max(-top, 0), spare_y)
    return cv2.copyMakeBorder(part, before_y, spare_y - before_y, before_x, spare_x - before_x, outside, value=(GREY,))


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize without aliasing, by steps that give the same bytes on every processor."""
    while len(pixels) >= 2 * size[1] and pixels.shape[1] >= 2 * size[0]:
        # Past four times the size, skipping rows first loses nothing that the next halving would keep.
        how = cv2.INTER_NEAREST if len(pixels) >= 8 * size[1] else cv2.INTER_AREA
        height, width = len(pixels) // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=how)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR_EXACT)
