"""The phase-synchronised distance between two sequences of descriptors."""

import numpy as np

from sthog.arrays import Floats


def frame_distances(probe: Floats, gallery: Floats, norm: float) -> Floats:
    """The L-`norm` distance from every frame of the one to every frame of the other."""
    if norm == 2:
        squares = np.einsum("ij,ij->i", probe, probe)[:, None] + np.einsum("ij,ij->i", gallery, gallery)
        distances: Floats = np.sqrt((squares - 2 * probe @ gallery.T).clip(0))
        return distances
    sums: Floats = np.stack([(np.abs(gallery - frame) ** norm).sum(1, dtype=np.float64) for frame in probe])
    return sums ** (1 / norm)  # in double precision: at L0.1 this is a tenth power


def best_run(distances: Floats, run: int) -> float:
    """The least sum along a diagonal of `run` frames that starts at a whole number of runs into the probe."""
    runs, shifts = len(distances) // run, distances.shape[1] - run + 1
    if runs < 1 or shifts < 1:
        return float("nan")
    down, across = distances.strides
    diagonals = np.lib.stride_tricks.as_strided(distances, (runs, shifts, run), (run * down, across, down + across))
    return float(diagonals.sum(2).min())


def phase_distance(probe: Floats, gallery: Floats, run: int, norm: float = 2) -> float:
    """NaN if either sequence is shorter than `run`. It is not symmetric: the probe is cut, the gallery slides."""
    return best_run(frame_distances(probe, gallery, norm), run)
