"""Cubic higher-order local autocorrelation of frame differences: the STHOG paper's baseline."""

import itertools
from functools import cache

import numpy as np

from sthog.arrays import Floats, Pixels, unit
from sthog.cues import align
from sthog.cues.base import Clip, Cue, Description

THRESHOLD = 8
Offset = tuple[int, ...]


@cache
def masks() -> list[tuple[Offset, ...]]:
    """The 251 sets of up to three points in a 3 x 3 x 3 cube that hold its centre and differ by more than a shift."""
    around = [offset for offset in itertools.product((-1, 0, 1), repeat=3) if any(offset)]
    distinct: dict[frozenset[Offset], tuple[Offset, ...]] = {}
    for extra in (points for count in range(3) for points in itertools.combinations(around, count)):
        points = np.array([(0, 0, 0), *extra])
        distinct.setdefault(frozenset(map(tuple, (points - points.min(0)).tolist())), ((0, 0, 0), *extra))
    return list(distinct.values())


def chlac(frames: Pixels) -> Floats:
    changed = np.abs(np.diff(frames.astype(np.int16), axis=0)) > THRESHOLD
    shifted = {
        offset: np.packbits(
            changed[tuple(slice(1 + d, size - 1 + d) for d, size in zip(offset, changed.shape, strict=True))]
        )
        for offset in itertools.product((-1, 0, 1), repeat=3)
    }
    together = (np.bitwise_and.reduce([shifted[offset] for offset in mask]) for mask in masks())
    return np.array([np.count_nonzero(np.unpackbits(bits)) for bits in together], np.float32)


class Chlac(Cue):
    name = "chlac"
    scores = ("chlac",)
    settings = (align.SETTINGS, THRESHOLD)

    def describe(self, clip: Clip) -> Description | None:
        return Description(unit(chlac(clip.windows)), weight=len(clip.times)) if len(clip.windows) >= 5 else None
