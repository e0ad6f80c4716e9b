"""The gait cue: the Radon template of a walk seen from the side, cut down by column 2DPCA."""

import hashlib

import numpy as np

from sthog.arrays import unit
from sthog.cues.base import WINDOW, WINDOW_ASPECT, Clip, Cue, Description
from sthog.cues.radon import walk_template
from sthog.models import builtin

SLOWEST, FASTEST = 0.35, 1.4  # heights a second across the picture: outside this it is no walk from the side


class Gait(Cue):
    name = "gait"
    scores = ("gait",)

    def __init__(self) -> None:
        with np.load(builtin("gait.npz")) as stored:
            self._axes = stored["axes"]
        self.settings = f"gait 1 {hashlib.sha256(self._axes.tobytes()).hexdigest()}"

    def describe(self, clip: Clip) -> Description | None:
        if not SLOWEST < clip.pace < FASTEST or clip.times[-1] - clip.times[0] < 1.3 or clip.foreground is None:
            return None
        if not 0.08 < np.count_nonzero(clip.foreground) / clip.foreground.size < 0.55:
            return None  # the silhouettes are lost in the background, or flooded by shadow
        template = walk_template(clip.times, clip.foreground, WINDOW_ASPECT * WINDOW[1] / WINDOW[0])
        if template is None:
            return None
        return Description(unit((self._axes.T @ template).ravel()), weight=clip.times[-1] - clip.times[0])
