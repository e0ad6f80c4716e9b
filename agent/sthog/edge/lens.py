"""Notices a lens that is covered or blurred, and a view that has moved for good.

The picture is cut into patches, and each is sought near where it first was. Correlation ignores the light, a vote of
the patches ignores those that people hide, and a patch whose looks drift is learned again in its own place.
"""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.video.frame import Frame, resize

Corner = tuple[int, int]  # a patch's left and top
Finding = Literal["covered", "blurred", "moved"]
PROBLEMS: dict[Finding, str] = {
    "covered": "the lens is covered, or all light went out at once: check the camera and its masks",
    "blurred": "the picture has become blurred: check the lens, its focus and the masks",
    "moved": "the view has moved: check the masks, and then restart the agent to accept it",
}
GLANCE_S, STILL_S = 1.5, 10.0  # a still is the median of that long's glances, so passers-by are not in it
STILLS_IN_A_ROW = 3  # for a finding to stand

# On a still of this width.
WIDTH_PX, PATCH_PX, REACH_PX = 320, 32, 20
EDGE_SIGMA_PX, SHAPE_SIGMA_PX = 1.0, 4.0
MOVED_PX = 0.02 * WIDTH_PX
FAINT_LEVELS = 1.5  # of grey: a patch with less contrast shows nothing

FOUND_CORRELATION = 0.7
FRESH_SHARE = 0.85  # of full correlation and sharpness, below which a patch is learned again
HIDDEN_STILLS = 30  # after which whatever hides a patch, such as a parked car, is the view
ELSEWHERE_CORRELATION = 0.1  # by which another place must fit better, since an edge fits all along itself
LEAST_PATCHES = 6
FOUND_SHARE = 0.25  # of the patches, for the view to be the known one
BLURRED_SHARE = 0.6  # of the sharpness that there was
LOST_CONTRAST_SHARE = 0.4  # from one still to the next: night falls far more slowly


class Still:
    """A small picture, in bands of detail."""

    def __init__(self, picture: Floats) -> None:
        smooth = cv2.GaussianBlur(picture, (0, 0), EDGE_SIGMA_PX)
        self.layout = cv2.GaussianBlur(picture, (0, 0), SHAPE_SIGMA_PX)
        self.edges, self.shapes = picture - smooth, np.asarray(smooth - self.layout, np.float32)
        height, width = picture.shape
        self.corners = [(x, y) for y in _starts(height) for x in _starts(width)]

    def patch(self, x: int, y: int) -> "Patch":
        shapes, edges = (band[y : y + PATCH_PX, x : x + PATCH_PX] for band in (self.shapes, self.edges))
        contrast = float(shapes.std())
        return Patch(shapes.copy(), contrast, float(edges.std()) / max(contrast, FAINT_LEVELS))

    def unchanged_since(self, other: "Still | None") -> list[Corner]:
        """The patches that show something, and the same as in the other."""
        pairs = ((at, self.patch(*at), (other or self).patch(*at)) for at in self.corners)
        return [
            at
            for at, now, then in pairs
            if now.contrast >= FAINT_LEVELS and _correlation(now.shapes, then.shapes) >= FOUND_CORRELATION
        ]

    def has_layout_of(self, other: "Still") -> bool:
        is_as_strong = self.layout.std() >= LOST_CONTRAST_SHARE * other.layout.std()
        return bool(is_as_strong) and _correlation(self.layout, other.layout) >= FOUND_CORRELATION

    def seek(self, patch: "Patch", x: int, y: int) -> "Fit":
        left, top = max(x - REACH_PX, 0), max(y - REACH_PX, 0)
        around = self.shapes[top : y + PATCH_PX + REACH_PX, left : x + PATCH_PX + REACH_PX]
        fits = cv2.matchTemplate(around, patch.shapes, cv2.TM_CCOEFF_NORMED)
        down, across = np.indices(fits.shape) + np.reshape((top - y, left - x), (2, 1, 1))
        best = np.argmax(fits - ELSEWHERE_CORRELATION * (np.hypot(across, down) > MOVED_PX))
        shift = int(across.flat[best]), int(down.flat[best])
        seen = self.patch(x + shift[0], y + shift[1])
        return Fit(float(fits.flat[best]), shift, seen.sharpness / patch.sharpness, seen.contrast >= FAINT_LEVELS)


@dataclass
class Patch:
    shapes: Floats
    contrast: float
    sharpness: float
    stills_unseen: int = 0


@dataclass
class Fit:
    """Where a patch fits best in a still."""

    correlation: float
    shift: tuple[int, int]
    sharpness_share: float
    is_visible: bool


class LensWatch:
    """It knows the view as it was when the agent started, and in memory only."""

    def __init__(self) -> None:
        self._start((0, 0))

    def _start(self, size: tuple[int, int]) -> None:
        self._size, self._glanced_at, self._judged_at = size, -math.inf, math.inf
        self._glances: list[Pixels] = []
        self._patches: dict[Corner, Patch] = {}
        self._sound: Still | None = None  # the last with nothing wrong
        self._previous: Still | None = None
        self._finding: Finding | None = None
        self._in_a_row = 0

    @property
    def problem(self) -> str | None:
        return PROBLEMS[self._finding] if self._finding and self._in_a_row >= STILLS_IN_A_ROW else None

    def observe(self, frame: Frame) -> None:
        if frame.size != self._size:
            self._start(frame.size)
        if frame.time - self._glanced_at < GLANCE_S:
            return
        height = min(max(round(WIDTH_PX * frame.size[1] / frame.size[0]), 1), 2 * WIDTH_PX)
        self._glances.append(resize(frame.y, (WIDTH_PX, height)))
        self._glanced_at, self._judged_at = frame.time, min(self._judged_at, frame.time)
        if frame.time - self._judged_at >= STILL_S:
            still = Still(np.median(self._glances, axis=0).astype(np.float32))
            self._finding = self._judge(still)
            self._in_a_row = self._in_a_row + 1 if self._finding else 0
            self._sound = self._sound if self._finding else still
            self._previous, self._glances, self._judged_at = still, [], frame.time

    def _judge(self, still: Still) -> Finding | None:
        fits = {corner: still.seek(patch, *corner) for corner, patch in self._patches.items()}
        found = {corner: fit for corner, fit in fits.items() if fit.correlation >= FOUND_CORRELATION}
        in_place = {corner: fit for corner, fit in found.items() if math.hypot(*fit.shift) <= MOVED_PX}
        steady = still.unchanged_since(self._previous)
        if not self._sound or len(fits) < LEAST_PATCHES:
            self._learn(still, fits, steady, (0, 0))
            return None
        faded = {at for at in fits if still.patch(*at).contrast < LOST_CONTRAST_SHARE * self._sound.patch(*at).contrast}
        if len(faded) > len(fits) / 2:
            if still.has_layout_of(self._sound):
                return "blurred"
            # A caption and a mask's edge are in place too, but do not fade with the light.
            return "covered" if len(faded & in_place.keys()) < LEAST_PATCHES else None
        if len(found) - len(in_place) >= max(LEAST_PATCHES, len(in_place) / 2):
            return "moved"
        if len(in_place) < FOUND_SHARE * len(fits):  # a new view holds still, as no crowd does
            return "moved" if len(steady) > max(FOUND_SHARE * len(fits), 2 * len(in_place)) else None
        sharpness = [fit.sharpness_share for fit in in_place.values() if fit.is_visible]
        if len(sharpness) >= LEAST_PATCHES and np.median(sharpness) < BLURRED_SHARE:
            return "blurred"
        across, down = np.median([fit.shift for fit in in_place.values()], axis=0).round()
        self._learn(still, fits, steady, (int(across), int(down)))
        return None

    def _learn(self, still: Still, fits: dict[Corner, Fit], steady: list[Corner], shift: tuple[int, int]) -> None:
        """Each patch is cut from where its place now is, so that a view that creeps does not take them along."""
        for corner, fit in fits.items():
            known = self._patches[corner]
            known.stills_unseen = known.stills_unseen + 1 if fit.correlation < FOUND_CORRELATION else 0
        for x, y in steady:
            is_hidden = (x, y) in fits and 0 < self._patches[x, y].stills_unseen < HIDDEN_STILLS
            is_fresh = (x, y) in fits and min(fits[x, y].correlation, fits[x, y].sharpness_share) >= FRESH_SHARE
            patch = still.patch(x + shift[0], y + shift[1])
            if not (is_hidden or is_fresh) and patch.contrast >= FAINT_LEVELS:
                self._patches[x, y] = patch


def _starts(side_px: int) -> range:
    """Of the patches along one side. Each can be found a little past the limit, in any direction."""
    margin = math.ceil(MOVED_PX) + 1
    return range(margin, side_px - margin - PATCH_PX + 1, PATCH_PX)


def _correlation(a: Pixels, b: Pixels) -> float:
    return float(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0]) if a.std() and b.std() else 0
