"""Checks a picture that a caller brings."""

import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.errors import UserError


def as_bgr(picture: Pixels, smallest_pixels: int) -> Pixels:
    pixels = np.asarray(picture)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
        raise UserError(f"a picture must be uint8, grey or BGR, and this is {pixels.dtype} of shape {pixels.shape}")
    if min(pixels.shape[:2]) < smallest_pixels:
        raise UserError(f"each side of a picture must be {smallest_pixels} pixels or more, not {pixels.shape[:2]}")
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels
