"""Cuts a run of shots into windows that hold still on the person.

A detector's boxes wobble and differ in fit from camera to camera, which STHOG's cells would take for
a different person. So each shot is registered on the run's own head and shoulders, and the window
is set by the crown and the soles.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sthog.arrays import Box, Floats, Pixels
from sthog.cues.base import WINDOW, WINDOW_ASPECT
from sthog.video.frame import Region, cut, resize

WIDTH, HEIGHT = 48, 84  # the canvas that is searched
BOX_TOP, BOX_HEIGHT = 12, 60  # where the detector's box lies on it
REACH_X, REACH_Y = 6, 5
MARGIN = 0.04  # of the height, above and below the person
TALLEST = 160  # pixels; larger people are shrunk as they are stored
SETTINGS = (WINDOW, WINDOW_ASPECT, WIDTH, HEIGHT, BOX_TOP, BOX_HEIGHT, REACH_X, REACH_Y, MARGIN, TALLEST)


class Shot(NamedTuple):
    time: float
    box: Box
    left: int
    top: int
    shrink: int
    pixels: Pixels
    background: Pixels

    @classmethod
    def take(cls, time: float, box: Box, plane: Pixels, background: Pixels) -> "Shot":
        x, y, height = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[3] - box[1]
        shrink = 1 << max(math.ceil(math.log2(height / TALLEST)), 0)
        size = (int(height / shrink) + 1, int(1.6 * height / shrink) + 1)
        left, top = round(x - size[0] * shrink / 2), round(y - size[1] * shrink / 2)
        parts = (
            cut(whole, (left, top, left + size[0] * shrink, top + size[1] * shrink)) for whole in (plane, background)
        )
        return cls(
            time, box, left, top, shrink, *(part.copy() if shrink == 1 else resize(part, size) for part in parts)
        )


class Placement(NamedTuple):
    """For each shot, in the frame's pixels."""

    x: Floats
    top: Floats
    height: Floats


def smooth(times: Floats, values: Floats, seconds: float) -> Floats:
    """A local straight-line fit, which unlike an average does not lag at the ends."""
    gaps = times - times[:, None]
    weights = np.exp(-0.5 * (gaps / seconds) ** 2)
    zeroth, first, second = ((weights * gaps**power).sum(1, keepdims=True) for power in range(3))
    fitted: Floats = (weights * (second + 1e-6 - first * gaps) / (zeroth * (second + 1e-6) - first**2)) @ values
    return fitted


def _regions(shots: list[Shot], place: Placement, margin: float, aspect: float) -> list[Region]:
    left, top, shrink = np.array([(shot.left, shot.top, shot.shrink) for shot in shots]).T
    tall = place.height * (1 + 2 * margin) / shrink
    corner = np.rint(
        [(place.x - left) / shrink - tall * aspect / 2, (place.top - margin * place.height - top) / shrink]
    )
    edges = np.vstack([corner, corner + np.rint([tall * aspect, tall]).clip(2)])
    return list(map(tuple, edges.T.astype(int).tolist()))


def _cut(planes: list[Pixels], regions: list[Region], size: tuple[int, int]) -> Pixels:
    return np.array([resize(cut(plane, region), size) for plane, region in zip(planes, regions, strict=True)])


def outlines_of(people: Pixels, backgrounds: Pixels) -> Floats:
    """Edges of what differs from the background. Shadows differ too, but softly."""
    width = people.shape[2]
    difference = cv2.subtract(people.reshape(-1, width), backgrounds.reshape(-1, width), dtype=cv2.CV_32F)
    across, down = cv2.Sobel(difference, cv2.CV_32F, 1, 0), cv2.Sobel(difference, cv2.CV_32F, 0, 1)
    edges = np.sqrt(across**2 + down**2)  # on x86, cv2.magnitude rounds by where the arrays lie in memory
    noise = 2 * float(np.median(edges[::5, ::5]))
    outlines: Floats = np.sqrt(cv2.threshold(edges - noise, 0, 0, cv2.THRESH_TOZERO)[1])
    return outlines.reshape(people.shape)


def _register(outlines: Floats) -> tuple[Floats, Floats, Floats]:
    """Each outline's shift against the mean head and shoulders, and the sharper mean that undoing them gives."""
    mean, (x, y) = outlines.mean(0), np.zeros((2, len(outlines)))
    for _ in range(2):
        shoulders = mean[8:30, 8:-8]
        searched = outlines[:, 8 - REACH_Y : 30 + REACH_Y, 8 - REACH_X : REACH_X - 8]
        fits = cv2.matchTemplate(searched.reshape(-1, searched.shape[2]), shoulders - shoulders.mean(), cv2.TM_CCORR)
        fits = fits[np.arange(len(outlines))[:, None] * searched.shape[1] + np.arange(2 * REACH_Y + 1)]
        peaks = (fits - 0.8 * fits.max((1, 2), keepdims=True)).clip(0) + 1e-9
        x = peaks.sum(1) @ np.arange(-REACH_X, REACH_X + 1) / peaks.sum((1, 2))
        y = peaks.sum(2) @ np.arange(-REACH_Y, REACH_Y + 1) / peaks.sum((1, 2))
        mean = np.zeros((HEIGHT + 2 * REACH_Y, WIDTH + 2 * REACH_X), np.float32)
        corners = (REACH_X, REACH_Y) - np.rint([x, y]).astype(int).T
        for outline, (left, top) in zip(outlines, corners.tolist(), strict=True):
            cv2.accumulate(outline, mean[top : top + HEIGHT, left : left + WIDTH])
        mean = mean[REACH_Y:-REACH_Y, REACH_X:-REACH_X]
    return x, y, mean


def _first_above(profile: Floats, level: float) -> float:
    index = int(np.argmax(profile > level))
    return index - (profile[index] - level) / (profile[index] - profile[index - 1]) if index else 0.0


def place(shots: list[Shot]) -> Placement:
    times, boxes = np.array([shot.time for shot in shots]), np.array([shot.box for shot in shots])
    height = smooth(times, boxes[:, 3] - boxes[:, 1], 1.5)
    top = smooth(times, (boxes[:, 1] + boxes[:, 3]) / 2, 0.8) - height / 2
    rough = Placement(smooth(times, (boxes[:, 0] + boxes[:, 2]) / 2, 0.4), top, height)
    regions = _regions(shots, rough, BOX_TOP / BOX_HEIGHT, WIDTH / HEIGHT)
    people = _cut([shot.pixels for shot in shots], regions, (WIDTH, HEIGHT))
    x, y, mean = _register(outlines_of(people, _cut([shot.background for shot in shots], regions, (WIDTH, HEIGHT))))
    if mean.max() < 2 * len(shots):  # nothing stands out from the background
        return rough
    from_top, from_bottom = mean[:, 14:-14].max(1), np.sort(mean[::-1, 4:-4], 1)[:, -12:].mean(1)
    crown = np.clip(_first_above(from_top, 0.25 * float(from_top[:34].max())) + 1, 3, 21)
    soles = np.clip(HEIGHT - 1 - _first_above(from_bottom, 0.38 * float(from_bottom[:28].max())), 63, 81)
    columns = mean[int(crown) : int(crown + 0.3 * (soles - crown))].mean(0) ** 2 * np.hanning(WIDTH) + 1e-6
    middle, scale = columns @ (np.arange(WIDTH) + 0.5 - WIDTH / 2) / columns.sum(), height / BOX_HEIGHT
    crowns = smooth(times, top + (crown + y - BOX_TOP) * scale, 0.3)
    tall = smooth(times, top + (soles - BOX_TOP) * scale - crowns, 1.5)
    return Placement(smooth(times, rough.x + (middle + x) * scale, 0.2), crowns, tall)


def windows(shots: list[Shot], placement: Placement, *, backgrounds: bool = False) -> Pixels:
    """The person's windows or the background's, mirrored if need be so that the person walks to the right."""
    planes = [shot.background if backgrounds else shot.pixels for shot in shots]
    cuts = _cut(planes, _regions(shots, placement, MARGIN, WINDOW_ASPECT), WINDOW)
    return cuts[..., ::-1].copy() if placement.x[-1] < placement.x[0] else cuts
