"""Plain HOG in overlapping blocks of 3 x 3 cells (Onishi, Takiguchi and Ariki), on STHOG's grid of cells."""

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.histograms import BINS, COLUMNS, ROWS, cell_sums

WINDOW = (6 * COLUMNS, 6 * ROWS)
BLOCKS, BLOCK = (ROWS - 2) * (COLUMNS - 2), 9 * BINS
FLAT = 400.0  # a block much weaker than this is not blown up to full length


def hog(windows: Pixels, keep: Pixels | None = None) -> Floats:
    """From n grey windows to n x BLOCKS x BLOCK. `keep` is 1 where a pixel may vote."""
    across, down = (
        np.vstack([cv2.Sobel(w, cv2.CV_32F, *order, ksize=1, borderType=cv2.BORDER_REPLICATE) for w in windows])
        for order in ((1, 0), (0, 1))
    )
    magnitudes, angles = cv2.cartToPolar(across, down)
    if keep is not None:
        magnitudes = magnitudes * keep.reshape(magnitudes.shape)
    bins = np.tile(np.arange(BINS, dtype=np.uint8), 3).take((angles * (BINS / np.pi) + 1e-3).astype(np.uint8))
    cells = cell_sums(bins, magnitudes.astype(np.float64), windows.shape).astype(np.float32)
    rows = cells.reshape(len(windows), ROWS, -1)
    blocks = np.lib.stride_tricks.sliding_window_view(rows, (3, 3 * BINS), (1, 2))[:, :, ::BINS].reshape(
        -1, BLOCKS, BLOCK
    )
    normalised: Floats = blocks / np.sqrt(np.einsum("nbv,nbv->nb", blocks, blocks) + FLAT**2)[..., None]
    return normalised
