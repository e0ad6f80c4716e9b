"""The motion gate: whether the picture has changed, on a grid coarse enough to cost almost nothing."""

import collections
from collections.abc import Iterable

import cv2
import numpy as np

from sthog.arrays import Box, Pixels
from sthog.video.frame import Frame, Region

LEAST_CHANGE = 8  # grey levels
LEAST_CELLS = 2
UNEXPLAINED_HEIGHTS = 0.4  # how far from a box a change must be
TICK_STEP_S, TICK_STEPS, LEAST_TICKS = 1.5, 16, 3
TICK_REACH = np.ones((3, 7), np.uint8)  # cells; a clock's next digit is to the side
MOST_TICKING_SHARE = 0.02  # of the picture: a person could hide in more
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Grid:
    """The picture in small cells."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.cell_px = 4 if max(size) <= 1024 else 8
        self.size = (size[0] // self.cell_px, size[1] // self.cell_px)

    def shrink(self, plane: Pixels) -> Pixels:
        return cv2.blur(cv2.resize(plane, self.size), (2, 2))

    def covered(self, boxes: Iterable[Box], margin_heights: float) -> Pixels:
        """1 in the cells of the boxes."""
        mask = np.zeros(self.size[::-1], np.uint8)
        for box in boxes:
            margin = margin_heights * (box[3] - box[1])
            left, top = (max(int(edge - margin) // self.cell_px, 0) for edge in box[:2])
            right, bottom = (max(int(edge + margin) // self.cell_px + 1, 0) for edge in box[2:])
            mask[top:bottom, left:right] = 1
        return mask


def gain(before: Pixels, now: Pixels) -> float:
    """By how much the whole picture has brightened. As a median, it takes no notice of people."""
    ratios = ((now[::7, ::7] + np.float32(1)) / (before[::7, ::7] + np.float32(1))).ravel()
    return float(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])


def changed_cells(before: Pixels, now: Pixels) -> Pixels:
    """1 where a cell is unlike all that were round it, so that neither exposure nor a cell's sway counts."""
    before = cv2.convertScaleAbs(before, alpha=gain(before, now))
    beyond = cv2.max(
        cv2.subtract(now, cv2.dilate(before, NEIGHBOURS)), cv2.subtract(cv2.erode(before, NEIGHBOURS), now)
    )
    noise = min(8 * cv2.mean(beyond)[0], 2 * LEAST_CHANGE)
    return cv2.threshold(beyond, max(LEAST_CHANGE, noise), 1, cv2.THRESH_BINARY)[1]


class Tickers:
    """The few cells that keep changing with nobody there: the camera's own clock, or a blinking light."""

    def __init__(self, time: float, picture: Pixels) -> None:
        self.cells: Pixels = np.zeros_like(picture)
        self._noted_at, self._noted, self._counts = time, picture, np.zeros_like(picture)
        self._ticks: collections.deque[Pixels] = collections.deque()

    def is_due(self, time: float) -> bool:
        return time - self._noted_at >= TICK_STEP_S

    def note(self, time: float, picture: Pixels, people: Pixels) -> None:
        ticked = cv2.threshold(cv2.absdiff(picture, self._noted), 2 * LEAST_CHANGE, 1, cv2.THRESH_BINARY)[1]
        self._ticks.append(cv2.subtract(cv2.dilate(ticked, TICK_REACH), people))
        self._noted_at, self._noted, self._counts = time, picture, self._counts + self._ticks[-1]
        if len(self._ticks) > TICK_STEPS:
            self._counts -= self._ticks.popleft()
        ticking = cv2.subtract((self._counts >= LEAST_TICKS).view(np.uint8), people)
        self.cells = ticking if ticking.mean() <= MOST_TICKING_SHARE else np.zeros_like(ticking)


class MotionGate:
    """Compares each picture with the one that was last searched, so that even the slowest change adds up."""

    def __init__(self, frame: Frame) -> None:
        self._size, self.grid = frame.size, Grid(frame.size)
        self._searched = self._latest = self.grid.shrink(frame.y)
        self.changed: Pixels = np.ones_like(self._latest)
        self._tickers = Tickers(frame.time, self._latest)

    def is_open(self, frame: Frame, people: Iterable[Box] = ()) -> bool:
        self._latest = self.grid.shrink(frame.y)
        if self._tickers.is_due(frame.time):
            self._tickers.note(frame.time, self._latest, self.grid.covered(people, UNEXPLAINED_HEIGHTS))
        self.changed = self._changes(self._latest)
        return cv2.countNonZero(self.changed) >= LEAST_CELLS

    def would_open(self, frame: Frame) -> bool:
        return frame.size != self._size or cv2.countNonZero(self._changes(self.grid.shrink(frame.y))) >= LEAST_CELLS

    def _changes(self, picture: Pixels) -> Pixels:
        return cv2.subtract(changed_cells(self._searched, picture), self._tickers.cells)

    def is_unexplained(self, boxes: Iterable[Box]) -> bool:
        """Whether something outside the boxes had changed."""
        outside = cv2.subtract(self.changed, self.grid.covered(boxes, UNEXPLAINED_HEIGHTS))
        return cv2.countNonZero(outside) >= LEAST_CELLS

    def searched(self) -> None:
        self._searched = self._latest

    def in_use(self) -> Region:
        """The picture without its blank borders, such as black bars and masks."""
        picture = self._latest
        detail = cv2.max(cv2.absdiff(picture[1:, 1:], picture[1:, :-1]), cv2.absdiff(picture[1:, 1:], picture[:-1, 1:]))
        left, top, width, height = cv2.boundingRect(detail) if cv2.hasNonZero(detail) else (0, 0, *self.grid.size)
        cell = self.grid.cell_px
        right, bottom = min((left + width + 2) * cell, self._size[0]), min((top + height + 2) * cell, self._size[1])
        return max(left - 1, 0) * cell, max(top - 1, 0) * cell, right, bottom
