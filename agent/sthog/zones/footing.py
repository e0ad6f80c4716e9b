"""Steadies how far down the picture someone's feet are. A box's bottom is its least sure side, above all in a crowd."""

import math
from typing import NamedTuple

from sthog.zones.steps import Step


class Doubt(NamedTuple):
    memory_s: float
    slack_heights: float  # by which the steadied feet may lag behind the box


IN_THE_OPEN, BEHIND_OTHERS = Doubt(0.5, 0.05), Doubt(3.5, 0.15)
HIDDEN_SHARE = 0.1  # of a box that others cover, from which its feet may be among what is hidden


def steadied(step: Step, before: Step) -> Step:
    """`before` is the same person's last step, already steadied."""
    if step.is_on_bottom:
        return step
    hidden = min(step.occlusion / HIDDEN_SHARE, 1)
    memory_s, slack = (low + hidden * (high - low) for low, high in zip(IN_THE_OPEN, BEHIND_OTHERS, strict=True))
    (x, y), slack = step.feet, slack * step.height
    lag = (before.feet[1] - y) * math.exp((before.time - step.time) / memory_s)
    return step._replace(feet=(x, y + min(max(lag, -slack), slack)))
