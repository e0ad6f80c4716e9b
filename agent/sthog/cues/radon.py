"""The Radon transform of a small square picture."""

from functools import cache

import numpy as np

from sthog.arrays import Floats, Ints

SIDE, RHOS, ANGLES = 64, 95, 36


@cache
def _projection() -> tuple[Ints, Floats]:
    """For each angle and pixel: the lower of the two bins that it falls between, and the upper one's share."""
    y, x = np.mgrid[:SIDE, :SIDE].reshape(2, -1) - (SIDE - 1) / 2
    angles = np.radians(np.arange(ANGLES) * 180 / ANGLES)[:, None]
    rho = x * np.cos(angles) - y * np.sin(angles) + RHOS // 2
    return (np.floor(rho) * ANGLES + np.arange(ANGLES)[:, None]).astype(np.int16).T, (rho % 1).astype(np.float32).T


def radon(picture: Floats) -> Floats:
    """RHOS x ANGLES line integrals. At angle 0 they are the sums of the columns."""
    used = np.flatnonzero(picture)
    bins, upper = _projection()
    bins, upper = bins[used], upper[used]
    values = picture.ravel()[used, None]
    whole = np.bincount(bins.ravel(), np.broadcast_to(values, bins.shape).ravel(), RHOS * ANGLES).reshape(RHOS, ANGLES)
    moved = np.bincount(bins.ravel(), (values * upper).ravel(), RHOS * ANGLES).reshape(RHOS, ANGLES)
    return whole - moved + np.roll(moved, 1, 0)
