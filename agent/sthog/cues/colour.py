"""The STHOG paper's hue and brightness histograms, on the cells that the person fills."""

import cv2
import numpy as np

from sthog import histograms
from sthog.cues.base import Clip, Cue, Description
from sthog.histograms import BINS, COLUMNS, FULL, ROWS, cell_sums, normalise

SAMPLES = (2 * COLUMNS, 4 * ROWS)
SIDE_COLUMNS = 2  # of cells, that mostly show the background


class Colour(Cue):
    name = "colour"
    scores = ("colour",)
    longest = (ROWS / 2) ** 0.5
    settings = (histograms.SETTINGS, SAMPLES, SIDE_COLUMNS)

    def describe(self, clip: Clip) -> Description | None:
        if not clip.colour or not len(clip.crops):
            return None
        crops = np.vstack([cv2.resize(crop, SAMPLES, interpolation=cv2.INTER_LINEAR_EXACT) for crop in clip.crops])
        hue, saturation, value = cv2.split(cv2.cvtColor(crops, cv2.COLOR_BGR2HSV))
        shape = (len(clip.crops), SAMPLES[1], SAMPLES[0])
        hues = cell_sums(hue // (180 // BINS), saturation, shape)
        values = cell_sums(value // -(-256 // BINS), np.ones(value.shape), shape)
        cells = np.stack([normalise(hues), normalise(values)], -2).mean(0) / FULL
        # Across each row the order of the cells depends on the way the person faces, so it is averaged away.
        return Description(
            cells[:, SIDE_COLUMNS:-SIDE_COLUMNS].mean(1).reshape(ROWS * 2 * BINS), weight=len(clip.crops)
        )
