"""The phase-synchronised distance between two sequences of descriptors."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sthog.arrays import Floats, Ints


def frame_distances(probe: Floats, gallery: Floats, norm: float) -> Floats:
    """The L-`norm` distance from every frame of the one to every frame of the other."""
    if norm == 2:
        squares = np.einsum("ij,ij->i", probe, probe)[:, None] + np.einsum("ij,ij->i", gallery, gallery)
        distances: Floats = np.sqrt((squares - 2 * (probe @ gallery.T)).clip(0))
        return distances
    sums: Floats = np.stack([(np.abs(gallery - frame) ** norm).sum(1, dtype=np.float64) for frame in probe])
    return sums ** (1 / norm)  # in double precision: at L0.1 this is a tenth power


def phase_distances(probe: Floats, galleries: Floats, lengths: Ints, run: int, norm: float = 2) -> Floats:
    """To each of several sequences that lie end to end in `galleries`. NaN where either is shorter than `run`.

    It is not symmetric: the probe is cut into runs, and each gallery sequence slides frame by frame.
    """
    runs, starts = len(probe) // run, lengths.cumsum() - lengths
    if not runs:
        return np.full(len(lengths), np.nan)
    distances = np.full((runs * run, len(galleries) + run), np.inf)
    distances[:, :-run] = frame_distances(probe[: runs * run], galleries, norm)
    down, across = distances.strides
    sums = as_strided(distances, (runs, len(galleries), run), (run * down, across, down + across)).sum(2).min(0)
    sums[np.arange(len(galleries)) + run > (starts + lengths).repeat(lengths)] = np.inf  # it would reach the next one
    least: Floats = np.where(lengths >= run, np.minimum.reduceat(sums, starts), np.nan)
    return least
