"""STHOG in fixed point: histograms of spatial orientation and temporal elevation, cell by cell.

Only integers and correctly rounded square roots are used, so every processor gives the same bytes.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sthog.arrays import Ints, Pixels

ROWS, COLUMNS, BINS = 14, 10, 9
LENGTH = ROWS * COLUMNS * 2 * BINS
FULL = 255  # the length of a block's histograms
FINE = 4  # magnitudes are counted in quarters
SINES = (0, 11380, 22415, 32768, 42126, 50203, 56756, 61584, 64540, 65536)  # of 0, 10 ... 90 degrees, times 2**16
BATCH_PIXELS = 30_000  # what stays in the processor's cache
SETTINGS = (ROWS, COLUMNS, BINS, FULL, FINE, SINES)


def _root(squares: Ints) -> Ints:
    # In double precision, a row at a time: whole, the temporaries would stay in the agent's memory for good.
    return np.array([(np.sqrt(row) + 0.5).astype(np.int32) for row in squares])


@cache
def _tables() -> tuple[Ints, Ints, Ints, Ints]:
    """By (Iy, Ix): the orientation bin, and the row for the other two. By row and |It|: elevation bin, and vote."""
    x = np.arange(-255, 256, dtype=np.int32)
    y = x[:, None]
    along, up = np.where((y < 0) | ((y == 0) & (x < 0)), -x, x), np.abs(y)
    orientation = np.zeros(along.shape, np.uint8)
    for tens in range(2, 18, 2):
        sine, cosine = (SINES[tens], SINES[9 - tens]) if tens < 9 else (SINES[18 - tens], -SINES[tens - 9])
        orientation += up * cosine > along * sine
    spatial = _root(FINE**2 * (x * x + y * y))
    flat, rise = np.arange(spatial.max() + 1, dtype=np.int32)[:, None], FINE * np.arange(256, dtype=np.int32)
    elevation = np.zeros((len(flat), 256), np.uint8)
    for tens in range(1, 9):
        elevation += rise * SINES[9 - tens] > flat * SINES[tens]
    return (
        orientation.ravel(),
        (spatial * 256).ravel(),
        elevation.ravel(),
        _root(flat**2 + rise**2).astype(np.uint16).ravel(),
    )


@cache
def _first_bins(frames: int, height: int, width: int) -> NDArray[np.intp]:
    """For each pixel, where its cell's bins begin."""
    rows, columns = np.arange(height) * ROWS // height, np.arange(width) * COLUMNS // width
    return ((np.arange(frames)[:, None, None] * ROWS + rows[:, None]) * COLUMNS + columns).ravel() * BINS


def cell_sums(bins: Pixels, votes: Pixels | NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Add each pixel's vote to its bin in its cell. The sums are whole numbers far below 2**53, so they are exact."""
    cells = shape[0] * ROWS * COLUMNS
    sums = np.bincount(_first_bins(*shape) + bins.ravel(), votes.ravel(), cells * BINS)
    return sums.astype(np.float64, copy=False).reshape(-1, ROWS, COLUMNS, BINS)


def normalise(sums: NDArray[np.float64]) -> Pixels:
    """Scale every block of 2 x 2 cells to the length FULL."""
    squares = np.einsum("...b,...b->...", sums, sums)
    squares = squares[:, 0::2] + squares[:, 1::2]
    lengths = np.maximum(np.floor(np.sqrt(squares[:, :, 0::2] + squares[:, :, 1::2])), 1)
    scales = ((FULL << 24) // lengths.astype(np.int64)).repeat(2, 1).repeat(2 * BINS, 2).reshape(sums.shape)
    scaled: Ints = (sums.astype(np.int64) * scales + (1 << 23)) >> 24
    return scaled.astype(np.uint8)


def sthog(before: Pixels, now: Pixels, after: Pixels, keep: Pixels | None = None) -> Pixels:
    """Describe windows of n x height x width as n x ROWS x COLUMNS x 2 x BINS. `keep` is 1 where a pixel may vote."""
    step = max(BATCH_PIXELS // now[0].size, 1)
    parts = [slice(start, start + step) for start in range(0, len(now), step)]
    sums = [_sums(before[part], now[part], after[part], None if keep is None else keep[part]) for part in parts]
    return np.stack([normalise(np.concatenate(kind)) for kind in zip(*sums, strict=True)], -2)


def _sums(before: Pixels, now: Pixels, after: Pixels, keep: Pixels | None) -> list[NDArray[np.float64]]:
    orientations, rows, elevations, magnitudes = _tables()
    wide = now.astype(np.int32)
    # Central differences; the edge pixel stands in for its missing neighbour.
    spatial, across = np.empty_like(wide), np.empty_like(wide)
    np.subtract(wide[:, 2:], wide[:, :-2], out=spatial[:, 1:-1])
    spatial[:, 0], spatial[:, -1] = wide[:, 1] - wide[:, 0], wide[:, -1] - wide[:, -2]
    np.subtract(wide.ravel()[2:], wide.ravel()[:-2], out=across.ravel()[1:-1])
    across[..., 0], across[..., -1] = wide[..., 1] - wide[..., 0], wide[..., -1] - wide[..., -2]
    spatial *= 511
    spatial += across
    index = np.add(spatial, 255 * 511 + 255, dtype=np.intp)
    timed = np.add(rows.take(index, mode="clip"), np.maximum(before, after) - np.minimum(before, after), dtype=np.intp)
    votes = magnitudes.take(timed, mode="clip")
    weights = (votes if keep is None else votes * keep).astype(np.float64)
    bins = orientations.take(index, mode="clip"), elevations.take(timed, mode="clip")
    return [cell_sums(kind, weights, now.shape) for kind in bins]
