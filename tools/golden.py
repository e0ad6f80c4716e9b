"""Prints a digest of the STHOG bytes that fixed frames and boxes give. It must be the same on every processor."""

import hashlib
import platform

import numpy as np

from sthog.cues.align import Placement, Shot, windows
from sthog.cues.base import Clip
from sthog.cues.sthog import Sthog

EXPECTED = "f75a43e824d701f41fc9854e1c945de3"


def digest() -> str:
    total, rng, times = hashlib.sha256(), np.random.RandomState(0), np.arange(24) / 10
    for height in (47, 90, 155, 420):  # enlarged, shrunk, and halved first
        grain = rng.randint(0, 64, (2 * height + 40, 3 * height))
        y, x = np.indices(grain.shape)
        planes = [
            (grain + 150 * ((x + 3 * n + y * n // 9) * 14 // height % 2) + y % 40).astype(np.uint8) for n in range(24)
        ]
        middles = 0.1 * height + np.arange(24) * height / 11
        boxes = [(middle - height / 5, 9.0, middle + height / 5, 9.0 + height) for middle in middles]
        shots = [Shot.take(time, box, plane, planes[0]) for time, box, plane in zip(times, boxes, planes, strict=True)]
        clip = Clip(
            times,
            windows(shots, Placement(middles, np.full(24, 9.0), np.full(24, height))),
            None,
            [],
            np.empty(0),
            False,
        )
        total.update(Sthog().descriptors(clip).tobytes() + Sthog().encode(Sthog().describe(clip)))
    return total.hexdigest()[:32]


if __name__ == "__main__":
    print(platform.machine(), found := digest())
    raise SystemExit(found != EXPECTED)
