"""STHOG in floating point, straight from the formulas. It shares no code with the product, which is held against it."""

import numpy as np


def float_sthog(before, now, after, keep=None):
    """One frame's 14 x 10 cells x (orientation, elevation) x 9 bins."""
    padded = np.pad(now.astype(float), 1, "edge")
    ix, iy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    it = after.astype(float) - before
    magnitude = np.sqrt(ix**2 + iy**2 + it**2) * (1 if keep is None else keep)
    phi = np.degrees(np.arctan2(iy, ix)) % 180
    theta = np.degrees(np.arctan2(np.abs(it), np.hypot(ix, iy)))
    rows, columns = np.indices(now.shape)
    cell = rows // (len(now) // 14) * 10 + columns // (now.shape[1] // 10)
    histograms = []
    for bins in ((phi // 20).astype(int) % 9, np.minimum(theta // 10, 8).astype(int)):
        blocks = np.bincount((cell * 9 + bins).ravel(), magnitude.ravel(), 140 * 9).reshape(7, 2, 5, 2, 9)
        histograms.append((blocks / np.sqrt((blocks**2).sum((1, 3, 4), keepdims=True) + 1e-6)).reshape(14, 10, 9))
    return np.stack(histograms, 2)
