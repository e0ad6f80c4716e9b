"""Local features of motion (Noguchi and Yanai): keypoints followed through consecutive intervals."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.attributes import keypoints

UNIT_S = 0.32  # five frames at 12.5 fps; at other rates the points' paths are resampled
INTERVALS = 4
LENGTH = 64 + 5 * INTERVALS
MOTION_WEIGHT = 0.6
CHANGED = 6  # grey levels
MOVING, STILL = 0.7, 0.35  # pixels: from where a point began, and in one interval
SEARCH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)


class Glimpse(NamedTuple):
    time: float
    pixels: Pixels
    corner: tuple[float, float] = (0, 0)  # where it lies in the scene, in its own pixels


class Moves(NamedTuple):
    """The moving keypoints of one unit."""

    places: Floats  # n x 2, in its first glimpse
    looks: Floats  # n x 64
    directions: Floats  # n, radians
    flows: Floats  # n x INTERVALS x 2, against the scene

    def motion(self, *, rotated: bool = True) -> Floats:
        """For each interval: the shares of x+, x-, y+ and y-, and a fifth value that is 1 for no motion."""
        flows = self.flows[..., 0] + 1j * self.flows[..., 1]
        if rotated:
            flows = flows * np.exp(-1j * self.directions)[:, None]
        still = (np.abs(flows) < STILL)[..., None]
        parts = np.maximum(np.stack([flows.real, -flows.real, flows.imag, -flows.imag], -1), 0)
        shares = np.concatenate([parts * ~still / (parts.sum(-1, keepdims=True) + 1e-9), still], -1)
        return shares.reshape(-1, 5 * INTERVALS).astype(np.float32)

    def features(self, *, rotated: bool = True) -> Floats:
        return np.hstack([self.looks, MOTION_WEIGHT * self.motion(rotated=rotated)])


def is_whole(glimpses: Sequence[Glimpse]) -> bool:
    return glimpses[-1].time - glimpses[0].time > 0.9 * UNIT_S


def _changes(first: Glimpse, later: Glimpse) -> Pixels:
    """Marks where the scene has changed. Looking for points only there saves following the background's."""
    shift = np.array([[1, 0, later.corner[0] - first.corner[0]], [0, 1, later.corner[1] - first.corner[1]]], float)
    back = cv2.warpAffine(later.pixels, shift, first.pixels.shape[::-1], first.pixels.copy(), 1, cv2.BORDER_TRANSPARENT)
    return (cv2.blur(cv2.absdiff(first.pixels, back), (5, 5)) > CHANGED).view(np.uint8)


def follow(glimpses: Sequence[Glimpse], most: int) -> Moves:
    """Find points in the first of two or more glimpses, and keep those that can be followed and do move."""
    first, changed = glimpses[0], _changes(glimpses[0], glimpses[len(glimpses) // 2])
    places, scales = keypoints.detect(first.pixels, changed, most) if changed.any() else (np.empty((0, 2)),) * 2
    if not len(places):
        return Moves(places, np.empty((0, 64), np.float32), np.empty(0), np.empty((0, INTERVALS, 2)))
    path, kept = [places], np.ones(len(places), bool)
    for before, after in itertools.pairwise(glimpses):
        reached, found, _ = cv2.calcOpticalFlowPyrLK(
            before.pixels, after.pixels, path[-1], path[-1].copy(), winSize=(8, 8), maxLevel=2, criteria=SEARCH
        )
        path.append(np.asarray(reached, np.float32))
        kept &= found[:, 0] > 0
    travelled = np.stack(path, 2) + np.array([glimpse.corner for glimpse in glimpses]).T
    travelled -= travelled[..., :1].copy()
    times = np.array([glimpse.time - first.time for glimpse in glimpses])
    marks = np.linspace(0, min(UNIT_S, times[-1]), INTERVALS + 1)
    shares = (1 - np.abs(np.interp(marks, times, np.arange(len(times))) - np.arange(len(times))[:, None])).clip(0)
    travelled = travelled @ shares * (UNIT_S / marks[-1])
    kept &= np.hypot(*travelled[..., INTERVALS // 2].T) > MOVING
    looks, directions = keypoints.describe(first.pixels, places[kept], scales[kept])
    return Moves(places[kept], looks, directions, np.diff(travelled[kept]).transpose(0, 2, 1))


def words(features: Floats, codebook: Floats) -> Floats:
    """The share of the features that is nearest to each word."""
    nearest = (features @ codebook.T - 0.5 * np.einsum("ij,ij->i", codebook, codebook)).argmax(1)
    return np.bincount(nearest, minlength=len(codebook)) / max(len(features), 1)
