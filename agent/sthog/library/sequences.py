"""STHOG by itself: the sequence of a stack of crops, and the distance between two sequences."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sthog.arrays import Floats, Pixels
from sthog.cues.base import WINDOW, WINDOW_ASPECT, Clip
from sthog.cues.phase import phase_distances
from sthog.cues.sthog import RATE, RUN, Sthog
from sthog.errors import UserError
from sthog.library.pictures import as_bgr
from sthog.video.frame import cut, resize

CROP_ASPECT = 0.4  # of a box around someone who walks
SMALLEST_CROP_PIXELS, MOST_FPS = 8, 1000
LOWEST_NORM, HIGHEST_NORM = 0.1, 2


def sequence(crops: Iterable[Pixels], fps: float = RATE) -> Pixels:
    """The STHOG descriptors of one person's crops, 8 for each second, as rows of 2,520 bytes.

    The crops are in time order, in 8-bit BGR or grey, and of any sizes.
    """
    if not 1 <= fps <= MOST_FPS:
        raise UserError(f"fps must be from 1 to {MOST_FPS}, not {fps}")
    windows = np.array([_window(as_bgr(crop, SMALLEST_CROP_PIXELS)) for crop in crops])
    descriptors = Sthog().descriptors(Clip(np.arange(len(windows)) / fps, windows, None, [], np.empty(0), False))
    if descriptors is None:
        raise UserError(f"{len(windows)} crops at {fps:g} a second are too few: a sequence needs about a second")
    return descriptors.astype(np.uint8)


def _window(crop: Pixels) -> Pixels:
    width = round(WINDOW[0] * CROP_ASPECT / WINDOW_ASPECT / 2) * 2
    margin = (WINDOW[0] - width) // 2
    return cut(
        resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (width, WINDOW[1])), (-margin, 0, width + margin, WINDOW[1])
    )


def phase_distance(probe: ArrayLike, gallery: ArrayLike, *, run: int = RUN, norm: float = 2) -> float:
    """The least sum of L-`norm` distances between `run` descriptors in a row of each sequence.

    It is not symmetric: the probe is cut into runs, and the gallery slides past each one descriptor by descriptor.
    """
    ours: Floats = np.asarray(probe, np.float64)
    theirs: Floats = np.asarray(gallery, np.float64)
    if ours.ndim != 2 or theirs.ndim != 2 or ours.shape[1] != theirs.shape[1]:
        raise UserError(f"both must be rows of equal length, and their shapes are {ours.shape} and {theirs.shape}")
    if not 1 <= run <= min(len(ours), len(theirs)):
        raise UserError(f"run must be from 1 to {min(len(ours), len(theirs))}, the shorter sequence's length")
    if not LOWEST_NORM <= norm <= HIGHEST_NORM:
        raise UserError(f"norm must be from {LOWEST_NORM} to {HIGHEST_NORM}, not {norm}")
    return float(phase_distances(ours, theirs, np.array([len(theirs)]), run, norm)[0])
