"""Made-up people, as reports of the real size and form. They serve load and fault runs, never an accuracy claim."""

from functools import cache

import numpy as np

from sthog.arrays import unit
from sthog.cues.base import Description
from sthog.cues.describer import Describer
from sthog.cues.sthog import BLOCK_LENGTH, LONGEST
from sthog.learn.calibration import Calibration, prior_key
from sthog.matcher.intake import Arrival
from sthog.wire.packet import CueData, Point, Report

SPREAD = {"appearance": 0.6, "sthog": 1.7, "gait": 0.08, "colour": 1.0}  # about as real people differ


@cache
def _models():
    return Describer().cues, Calibration.load().priors


@cache
def _swing(variant: int) -> np.ndarray:
    everyone, own = (np.random.default_rng(seed).laplace(0, 1, (LONGEST, BLOCK_LENGTH)) for seed in (99, variant))
    return 0.028 * everyone + 0.008 * own


def cues_of(person: int, take: int, *, noise: float = 0.6, colour: bool = True) -> dict[str, CueData]:
    (cues, priors), own, chance = _models(), np.random.default_rng(person), np.random.default_rng((person, take))
    made = {}
    for name, cue in cues.items():
        if colour or name != "colour":
            prior = priors[prior_key(name, cue.fingerprint, colour)]
            away = unit(own.standard_normal(len(prior))) + noise * unit(chance.standard_normal(len(prior)))
            description = Description(prior + SPREAD[name] * away, _swing((person + take) % 64))
            made[name] = CueData(cue.fingerprint, cue.encode(description))
    return made


def report(
    person: int, track: int, start: float, seconds: float = 4, *, final=True, y=0.5, cues=None, **looks
) -> Report:
    """Someone who crosses the picture from left to right."""
    shares = np.linspace(0, 1, max(int(2 * seconds), 2)).tolist()[-100:]
    path = [Point(start + share * seconds, int(9000 * share), int(10_000 * y), 700, 2500) for share in shares]
    cues = cues_of(person, track, **looks) if cues is None else cues
    return Report(track, start, final, path, 4 / 3, 120, seconds, looks.get("colour", True), (1, 0, 0), cues)


class Cameras:
    """Numbers the tracks and packets of made-up cameras, for feeding a matcher directly."""

    def __init__(self) -> None:
        self._boots: dict[str, int] = {}
        self._sequence = 0

    def arrival(self, camera: str, made: Report) -> Arrival:
        self._sequence += 1
        return Arrival(
            made.path[-1].time, camera, self._sequence, self._boots.setdefault(camera, len(self._boots) + 1), 0, made
        )

    def passes(self, camera: str, person: int, start: float, seconds: float = 4, **more) -> Arrival:
        return self.arrival(camera, report(person, self._sequence + 1, start, seconds, **more))
