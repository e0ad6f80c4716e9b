"""Hessian keypoints with an oriented descriptor in SURF's layout.

No OpenCV wheel has SURF, so its Gaussian and Sobel filters stand in for the box filters and Haar wavelets.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from sthog.arrays import Floats, Pixels, unit

Complex = NDArray[np.complex64]
SCALES = (1.2, 2.0, 3.2)  # pixels
WEAKEST = 3.0  # determinant of the Hessian, in grey levels squared; a spot about 8 levels deep
SAMPLES = 8  # along each side of a descriptor, 2 to a subregion
SECTORS = 18


def detect(picture: Pixels, where: Pixels, most: int) -> tuple[Floats, Floats]:
    """The strongest blobs among the pixels that `where` marks: their places (x, y) and scales."""
    grey, responses = picture.astype(np.float32), []
    for scale in SCALES:
        soft = cv2.GaussianBlur(grey, (2 * round(2.5 * scale) + 1,) * 2, scale)
        xx, yy, xy = (cv2.Sobel(soft, -1, *order, scale=scale**2 / 4) for order in ((2, 0), (0, 2), (1, 1)))
        responses.append(xx * yy - xy * xy)
    stack = np.stack(responses)
    nearby = cv2.dilate(stack.reshape(-1, stack.shape[2]), np.ones((3, 3), np.uint8)).reshape(stack.shape)
    peaks = (stack >= nearby) & (stack > WEAKEST) & (where > 0)
    peaks[1:] &= stack[1:] > nearby[:-1]
    peaks[:-1] &= stack[:-1] >= nearby[1:]
    found = np.flatnonzero(peaks)
    level, y, x = np.unravel_index(found[np.argsort(-stack.ravel()[found], kind="stable")[:most]], stack.shape)
    return np.column_stack([x, y]).astype(np.float32), np.array(SCALES, np.float32)[level]


@cache
def _grid() -> tuple[Complex, Floats, Floats]:
    """Sample places from -1 to 1 as x + iy, subregion by subregion; their weights; the sectors within 60 degrees."""
    steps = (np.arange(SAMPLES) + 0.5) * 2 / SAMPLES - 1
    places = (steps + 1j * steps[:, None]).reshape(4, 2, 4, 2).transpose(0, 2, 1, 3).ravel()
    windows = (np.arange(SECTORS) - np.arange(SECTORS)[:, None]) % SECTORS < SECTORS // 6
    return places.astype(np.complex64), np.exp(-(np.abs(places) ** 2)).astype(np.float32), windows.astype(np.float32)


def describe(picture: Pixels, places: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Each point's 64 values, and its dominant direction in radians."""
    if not len(places):
        return np.empty((0, 64), np.float32), np.empty(0, np.float32)
    soft = cv2.GaussianBlur(picture.astype(np.float32), (7, 7), 1.2)
    slopes = cv2.merge([cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)])
    (grid, weights, windows), centres = _grid(), np.ascontiguousarray(places, np.float32).view(np.complex64)

    def sample(reach: Floats | Complex) -> Complex:
        at = (centres + reach[:, None] * grid).astype(np.complex64).view(np.float32).reshape(len(places), -1, 2)
        found = cv2.remap(slopes, at, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        weighted: Complex = found.view(np.complex64)[..., 0] * weights
        return weighted

    near = sample(3.5 * scales)
    sectors = ((np.angle(near) + np.pi) * (SECTORS / 2 / np.pi)).astype(np.intp) % SECTORS
    sectors = (sectors + SECTORS * np.arange(len(near))[:, None]).ravel()
    x, y = (
        np.bincount(sectors, part.ravel(), len(near) * SECTORS).reshape(-1, SECTORS) @ windows
        for part in (near.real, near.imag)
    )
    best = np.arange(len(near)), (x * x + y * y).argmax(1)
    directions = np.arctan2(y[best], x[best]).astype(np.float32)
    turns = np.exp(1j * directions)
    turned = (sample((4 + 3.5 * scales) * turns) * turns.conj()[:, None]).reshape(-1, 4)
    parts = np.stack([turned.real, turned.imag, np.abs(turned.real), np.abs(turned.imag)], 1)
    return unit((parts.reshape(-1, 4) @ np.ones(4, np.float32)).reshape(-1, 64)), directions
