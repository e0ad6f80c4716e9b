"""Tells a person from a poster: has anything in the box moved against its surroundings?

Each glimpse is registered on the first and given its grey levels, which undoes sway and changes of light. A change
must then stay in one place for several glimpses, which snow, rain and noise do not.
"""

import collections
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sthog.arrays import Box, Floats, Pixels
from sthog.video.frame import Frame, cut, resize

PERSON_PX = 72  # in a glimpse
SURROUNDINGS_HEIGHTS = 0.25
SWAY_PX = 5  # in a glimpse: how far it is searched for
FIRST, LATEST = 2, 3  # glimpses
LEAST_CHANGE = 16  # grey levels
BURNT = 232  # at this level a change of exposure has lost the detail
LEAST_SHARE = 0.008  # of the box: about a hand, or a turn of the head
LEAST_PX = 4
GLOW_PX = 25
PASSER_HEIGHTS = 0.08  # round their box, for arms and bags
GONE_SHARE = 0.15  # of the box, once its person has walked out of it
STRIDE_HEIGHTS = 0.4
EAGER_S = 1.5  # at first, every frame of a likely person is looked at
SURE_STEP_S, DOUBTFUL_STEP_S = 0.2, 1.0
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Glimpse(NamedTuple):
    pixels: Pixels
    free: Pixels  # where it is inside the frame, and nobody else is


def _ranks(pixels: Pixels) -> Floats:
    counts = np.bincount(pixels.ravel(), minlength=256)
    ranks: Floats = counts.cumsum() - counts / 2
    return ranks


class Liveness:
    def __init__(self, box: Box, time: float) -> None:
        self.moved_at = -math.inf
        self.strayed = False  # the track has gone off with something else, and what it began on is still there
        self._eager_until, self._watched_at = time + EAGER_S, time
        self._begin(box)

    def _begin(self, box: Box) -> None:
        self._began, self._width, self._height = box, box[2] - box[0], box[3] - box[1]
        self._scale = min(PERSON_PX / max(self._width, self._height), 1)
        self._margin = round(SURROUNDINGS_HEIGHTS * self._height)
        self._first: list[Glimpse] = []
        self._latest: collections.deque[Glimpse] = collections.deque(maxlen=LATEST)

    def is_due(self, time: float, *, sure: bool) -> bool:
        """`sure` says that the detector takes it for a person, so that only the movement is wanting."""
        if len(self._first) < FIRST or (sure and time <= self._eager_until):
            return True
        return time - self._watched_at >= (SURE_STEP_S if sure else DOUBTFUL_STEP_S)

    def shift(self, across: float, down: float) -> None:
        left, top, right, bottom = self._began
        self._began = (left + across, top + down, right + across, bottom + down)

    def watch(self, frame: Frame, box: Box, passers: Sequence[Box]) -> None:
        """`box` is where the track is now. Nothing that happens in the boxes of `passers` counts."""
        self._watched_at = frame.time
        margin = self._margin + round(SWAY_PX / self._scale)
        left, top = round(self._began[0]) - margin, round(self._began[1]) - margin
        width, height = round(self._width) + 2 * margin, round(self._height) + 2 * margin
        size = (round(width * self._scale), round(height * self._scale))
        wide = resize(cut(frame.y, (left, top, left + width, top + height)), size)
        pixels = wide[SWAY_PX:-SWAY_PX, SWAY_PX:-SWAY_PX]
        free = self._covered(pixels, [(0, 0, *frame.size)]) & ~self._covered(pixels, passers, PASSER_HEIGHTS)
        if self._first and (shared := free & self._first[0].free).any():
            pixels = _registered(wide, self._first[0].pixels, shared)
        glimpses = self._first if len(self._first) < FIRST else self._latest
        glimpses.append(Glimpse(pixels, free))
        if len(self._latest) == LATEST:
            self._judge(frame.time, box)

    def _covered(self, like: Pixels, boxes: Iterable[Box], margin_heights: float = 0) -> Pixels:
        mask, x, y = np.zeros(like.shape, bool), self._began[0] - self._margin, self._began[1] - self._margin
        for left, top, right, bottom in boxes:
            margin = margin_heights * (bottom - top)
            edges = (left - margin - x, top - margin - y, right + margin - x, bottom + margin - y)
            x0, y0, x1, y1 = (max(round(edge * self._scale), 0) for edge in edges)
            mask[y0:y1, x0:x1] = True
        return mask

    def _judge(self, time: float, box: Box) -> None:
        free = np.all([glimpse.free for glimpse in (*self._first, *self._latest)], 0)
        own, area = self._covered(free, [self._began]), self._width * self._height * self._scale**2
        moves = [abs(now - then) / self._height for now, then in zip(box, self._began, strict=True)]
        if max(min(moves[::2]), min(moves[1::2])) > STRIDE_HEIGHTS:
            # A runner is never twice in one place, so the first glimpse alone must show what they left behind.
            visible = np.count_nonzero(own & free)
            if np.count_nonzero(_changed(self._first[:1], self._latest) & own & free) > GONE_SHARE * visible:
                self.moved_at = time
            elif visible > area / 2:
                self.strayed = True
            else:
                self._begin(box)
            return
        change, near = _changed(self._first, self._latest) & free, self._covered(free, [self._began, box], 0.04)
        inside, outside = int(np.count_nonzero(change & near)), int(np.count_nonzero(change & ~near))
        if inside > max(LEAST_SHARE * area, LEAST_PX, 2 * outside):
            self.moved_at = time
        elif outside > GONE_SHARE * area or np.count_nonzero(self._first[0].free & own) < area / 2:
            self._begin(box)  # the first glimpses no longer show this place, or never did


def _registered(wide: Pixels, first: Pixels, free: Pixels) -> Pixels:
    """The part of `wide` that shows the same as `first`, in the same light."""
    # Pixels at the mean add nothing to a correlation, and OpenCV's masked search takes over four times as long.
    sought = np.where(free, first, np.uint8(round(cv2.mean(first, free.view(np.uint8))[0])))
    x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, sought, cv2.TM_CCOEFF_NORMED))[3]
    pixels = wide[y : y + first.shape[0], x : x + first.shape[1]]
    levels = np.interp(_ranks(pixels[free]), _ranks(first[free]), np.arange(256))
    unknown = ~free | (pixels >= BURNT) | (first >= BURNT)
    matched = np.where(unknown, first, cv2.LUT(pixels, levels.round().astype(np.uint8)))
    # A cloud's shadow or a headlight changes the light softly across the glimpse.
    glow = cv2.blur(cv2.subtract(matched, first, dtype=cv2.CV_16S), (GLOW_PX, GLOW_PX))
    return np.where(unknown, first, cv2.subtract(matched, glow, dtype=cv2.CV_8U))


def _changed(before: Iterable[Glimpse], after: Iterable[Glimpse]) -> Pixels:
    """Where every later glimpse is brighter, or every one darker, than all that was near there before."""
    earlier, later = (np.array([glimpse.pixels for glimpse in glimpses]) for glimpses in (before, after))
    low, high = cv2.erode(earlier.min(0), NEIGHBOURS), cv2.dilate(earlier.max(0), NEIGHBOURS)
    mask: Pixels = cv2.max(cv2.subtract(later.min(0), high), cv2.subtract(low, later.max(0))) > LEAST_CHANGE
    return mask
