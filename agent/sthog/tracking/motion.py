"""The motion gate: where the picture changes, on a grid coarse enough to cost almost nothing."""

import cv2
import numpy as np

from sthog.arrays import Box, Pixels
from sthog.video.frame import Frame, Region

STEP_S = 0.19  # frames closer than this differ too little
MEMORY_S = 4.0
LEAST_CHANGE = 7  # grey levels
UPHEAVAL = 0.6  # share of the picture that changes when the light or the camera does, not a person
JOIN = np.ones((7, 3), np.uint8)  # head and legs move more than the coat between them


class Motion:
    def __init__(self, frame: Frame) -> None:
        self.cell = 4 if max(frame.size) <= 1024 else 8
        self._size = (frame.size[0] // self.cell, frame.size[1] // self.cell)
        self._previous, self._time = self._shrink(frame), frame.time
        self._usual = self._previous.astype(np.float32)
        self.moving: Pixels = np.zeros_like(self._previous)
        self.any = False
        self.upheaval = False

    def _shrink(self, frame: Frame) -> Pixels:
        return cv2.blur(cv2.resize(frame.y, self._size), (2, 2))

    def update(self, frame: Frame) -> bool:
        """Look at the frame if it is time to, and say whether it was."""
        elapsed = frame.time - self._time
        if elapsed < STEP_S:
            return False
        small = self._shrink(frame)
        change = cv2.absdiff(small, self._previous)
        least = max(LEAST_CHANGE, min(3 * cv2.mean(change)[0], 20))  # rises with the sensor's noise
        self.upheaval = cv2.countNonZero(cv2.threshold(change, 10, 1, cv2.THRESH_BINARY)[1]) > UPHEAVAL * small.size
        if self.upheaval:
            self._usual = small.astype(np.float32)
        # The place that someone has just left changes too, but it changes back to the usual.
        change = cv2.min(change, cv2.absdiff(small, cv2.convertScaleAbs(self._usual)))
        self.moving = cv2.threshold(change, least, 1, cv2.THRESH_BINARY)[1]
        self.any = cv2.countNonZero(self.moving) >= 3
        cv2.accumulateWeighted(small, self._usual, min(elapsed / MEMORY_S, 1))
        self._previous, self._time = small, frame.time
        return True

    def cells(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = (max(int(edge) // self.cell, 0) for edge in box)
        return slice(top, bottom + 1), slice(left, right + 1)

    def share(self, box: Box) -> float:
        part = self.moving[self.cells(box)]
        return int(np.count_nonzero(part)) / max(part.size, 1)

    def blobs(self, explained: list[Box]) -> list[Region]:
        """Moving regions outside the given boxes."""
        if not self.any:
            return []
        rest = self.moving.copy()
        for left, top, right, bottom in explained:
            margin = 0.12 * (bottom - top)
            rest[self.cells((left - margin, top - margin, right + margin, bottom + margin))] = 0
        outlines = cv2.findContours(cv2.dilate(rest, JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        found = []
        for x, y, width, height in map(cv2.boundingRect, outlines):
            part = rest[y : y + height, x : x + width]
            dx, dy, width, height = cv2.boundingRect(part)
            if height * self.cell >= 16 and cv2.countNonZero(part) >= 3:
                left, top = (x + dx) * self.cell, (y + dy) * self.cell
                found.append((left, top, left + width * self.cell, top + height * self.cell))
        return found
