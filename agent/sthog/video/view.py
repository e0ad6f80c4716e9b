"""What a camera is allowed to see: its rotation and privacy masks, applied before anything else."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.video.frame import Frame, resize

Polygon = tuple[tuple[float, float], ...]
SQUARE_ENOUGH = 0.03  # a pixel this near to square is left as it is
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def parse_masks(text: str) -> tuple[Polygon, ...]:
    """Read areas parted by `;`: each `left,top,width,height` or a polygon's `x,y,x,y,...`, in fractions."""
    polygons = []
    for area in filter(str.strip, text.split(";")):
        try:
            numbers = [float(number) for number in area.replace(",", " ").split()]
        except ValueError:
            raise ValueError(f"{area.strip()!r} is not a list of numbers such as 0,0,0.3,0.5") from None
        if len(numbers) < 4 or len(numbers) % 2 or not all(0 <= number <= 1 for number in numbers):
            raise ValueError(f"{area.strip()!r} must be left,top,width,height or 3 or more x,y points, from 0 to 1")
        if len(numbers) == 4:
            left, top, right, bottom = numbers[0], numbers[1], numbers[0] + numbers[2], numbers[1] + numbers[3]
            numbers = [left, top, right, top, right, bottom, left, bottom]
        polygon = tuple(zip(numbers[::2], numbers[1::2], strict=True))
        if not cv2.contourArea(cv2.convexHull(np.array(polygon, np.float32))):
            raise ValueError(f"{area.strip()!r} covers nothing")
        polygons.append(polygon)
    return tuple(polygons)


@dataclass
class View:
    rotate: int = 0  # degrees clockwise
    masks: tuple[Polygon, ...] = ()  # on the rotated picture
    _hidden: tuple[Pixels, Pixels] | None = field(default=None, init=False, repr=False)

    def apply(self, frame: Frame, flagged_turn: int = 0, pixel_shape: float = 1) -> Frame:
        """`pixel_shape` is a stored pixel's width over its height."""
        if turn := (self.rotate + flagged_turn) % 360:
            y, u, v = (cv2.rotate(plane, TURNS[turn]) for plane in (frame.y, frame.u, frame.v))
            frame = replace(frame, y=y, u=u, v=v)
        if self.masks:
            full, half = self._masks_for(frame)
            y, u, v = (_blank(plane, mask) for plane, mask in ((frame.y, full), (frame.u, half), (frame.v, half)))
            frame = replace(frame, y=y, u=u, v=v)
        if abs(pixel_shape - 1) > SQUARE_ENOUGH:
            frame = _squared(frame, 1 / pixel_shape if turn % 180 else pixel_shape)
        return frame

    def _masks_for(self, frame: Frame) -> tuple[Pixels, Pixels]:
        if self._hidden is None or self._hidden[0].shape != frame.y.shape:
            half: Pixels = np.zeros(frame.u.shape, np.uint8)
            for polygon in self.masks:  # one by one, since overlapping polygons would cancel
                cv2.fillPoly(half, [np.rint(np.multiply(polygon, half.shape[::-1])).astype(np.int32)], (255,))
            half = cv2.dilate(half, np.ones((3, 3), np.uint8))  # rounding must never uncover a pixel
            self._hidden = cv2.resize(half, frame.size, interpolation=cv2.INTER_NEAREST), half
        return self._hidden


def _squared(frame: Frame, pixel_shape: float) -> Frame:
    """Stretches and never shrinks, so that no detail is lost."""
    half = round(frame.u.shape[1] * max(pixel_shape, 1)), round(frame.u.shape[0] / min(pixel_shape, 1))
    y = resize(frame.y, (2 * half[0], 2 * half[1]))
    return replace(frame, y=y, u=resize(frame.u, half), v=resize(frame.v, half), stored_size=frame.size)


def _blank(plane: Pixels, mask: Pixels) -> Pixels:
    return cv2.bitwise_and(cv2.bitwise_or(plane, mask), cv2.bitwise_not(mask >> 1))  # 128 where masked
