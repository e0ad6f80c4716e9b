"""The gait cue: where a walker's outline swings, by Radon transform and column 2DPCA."""

import hashlib

import cv2
import numpy as np

from sthog.arrays import unit
from sthog.cues import align
from sthog.cues.base import Clip, Cue, Description
from sthog.cues.radon import ANGLES, RHOS, SIDE, radon
from sthog.models import builtin

WALKING_HEIGHTS_S = (0.15, 1.4)  # across the picture
SHORTEST_S = 0.7  # a step


class Gait(Cue):
    """Outlines stand in for the paper's silhouettes, which shadows flood and pale clothes break up."""

    name = "gait"
    scores = ("gait",)
    revision = 2

    def __init__(self) -> None:
        with np.load(builtin("gait.npz")) as stored:
            self._axes = stored["axes"]
        self.settings = (align.SETTINGS, SIDE, RHOS, ANGLES, hashlib.sha256(self._axes.tobytes()).hexdigest())

    def describe(self, clip: Clip) -> Description | None:
        slowest, fastest = WALKING_HEIGHTS_S
        if not (clip.backgrounds and slowest < clip.pace < fastest):
            return None
        if (seconds := clip.times[-1] - clip.times[0]) < SHORTEST_S:
            return None
        # What stays put is mostly the clothes' own pattern.
        swing = cv2.resize(align.outlines_of(clip.windows, clip.backgrounds()).std(0), (SIDE, SIDE))
        # Line integrals blur, and their slope brings the detail back.
        slopes = np.gradient(radon(np.asarray(swing, np.float32)), axis=0)
        return Description(unit((self._axes.T @ slopes).ravel()), weight=seconds) if swing.any() else None
