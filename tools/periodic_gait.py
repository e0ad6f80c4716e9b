"""Gait from clean silhouettes by periodic template and 2DPCA (Wang, Ben and Liu). It gives the gait cue its axes."""

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.cues.radon import SIDE, radon

TURN = 5 * np.pi / 16  # how far the motion weight turns in one cycle
SAMPLES = 64


def silhouette(foreground: Pixels) -> tuple[Pixels, float] | None:
    """The largest shape, scaled to the full height and centred, and its width over its height."""
    closed = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    _, top, width, height = cv2.boundingRect(outline)
    shape = np.zeros_like(foreground)
    cv2.drawContours(shape, [outline], -1, (255,), cv2.FILLED)
    moments = cv2.moments(shape)
    down = SIDE / height
    move = np.array(
        [[down, 0, (SIDE - 1) / 2 - down * moments["m10"] / moments["m00"]], [0, down, (0.5 - top) * down - 0.5]]
    )
    return cv2.warpAffine(shape, move, (SIDE, SIDE)), width / height


def cycles(times: Floats, ratios: Floats) -> list[tuple[float, float]]:
    """Each stretch of two steps: from one moment at which the legs pass each other to the next but one."""
    fine = np.arange(times[0], times[-1], 0.02)
    if len(fine) < 40:
        return []
    kernel = np.hanning(15) / np.hanning(15).sum()
    smooth = np.convolve(np.pad(np.interp(fine, times, ratios), 7, "edge"), kernel, "valid")
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(smooth, 12, "edge"), 25)
    lowest = (smooth <= nearby.min(1)) & (nearby.max(1) - smooth > 0.03)
    passes = fine[2:-2][lowest[2:-2]].tolist()
    return [(start, end) for start, end in zip(passes, passes[2:], strict=False) if 0.7 <= end - start <= 1.8]


def template(times: Floats, shapes: Pixels, spans: list[tuple[float, float]]) -> Floats:
    """The periodic template, over all the cycles. The transform is linear, so time is collapsed first."""
    phase = np.linspace(0, 1, SAMPLES)
    weight = (1 + 1j + np.exp(1j * TURN * phase)) * np.r_[0.5, np.ones(SAMPLES - 2), 0.5] / (SAMPLES - 1)
    places = np.concatenate(
        [np.interp(start + (end - start) * phase, times, np.arange(len(times))) for start, end in spans]
    )
    shares = (1 - np.abs(places - np.arange(len(times))[:, None])).clip(0) @ np.tile(weight, len(spans)) / len(spans)
    real, imaginary = np.stack([shares.real, shares.imag]).astype(np.float32) @ shapes.reshape(len(times), -1) / 255
    magnitude: Floats = np.hypot(radon(real), radon(imaginary))
    return magnitude


def walk_template(times: Floats, foregrounds: Pixels | list[Pixels]) -> Floats | None:
    """From masks of a walk seen from the side to its template. None if they show no whole cycle."""
    found = [(time, shape) for time, mask in zip(times, foregrounds, strict=True) if (shape := silhouette(mask))]
    if len(found) < 6:
        return None
    kept = np.array([time for time, _ in found])
    spans = cycles(kept, np.array([ratio for _, (_, ratio) in found]))
    return template(kept, np.stack([shape for _, (shape, _) in found]), spans) if spans else None


def fit_2dpca(templates: Floats, size: int, *, rows: bool = False) -> Floats:
    """The top eigenvectors W of the column form, for W.T @ X; or V of the row form, for X @ V."""
    centred = templates - templates.mean(0)
    if rows:
        centred = centred.transpose(0, 2, 1)
    axes: Floats = np.linalg.eigh(np.einsum("kij,klj->il", centred, centred) / len(centred))[1][:, ::-1][:, :size]
    return axes


def matrix_distance(probe: Floats, gallery: Floats, *, frobenius: bool = False) -> Floats:
    """From one feature matrix to many: the sum of the distances of their rows, or the Frobenius distance."""
    squares = ((gallery - probe) ** 2).sum(-1)
    distances: Floats = np.sqrt(squares.sum(-1)) if frobenius else np.sqrt(squares).sum(-1)
    return distances
