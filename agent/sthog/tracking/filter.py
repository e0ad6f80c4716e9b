"""A Kalman filter that carries a box from one detection to the next. Noise is measured in the box's own heights."""

import math
from dataclasses import dataclass

from sthog.arrays import Box


@dataclass(frozen=True)
class Noise:
    jitter_heights: float  # of one detection
    swerve_heights_s: float  # by how much the speed wanders in one second
    speed_heights_s: float  # of someone who has been seen only once


ACROSS, DOWN, GROWTH = Noise(0.035, 0.4, 0.8), Noise(0.025, 0.15, 0.3), Noise(0.04, 0.08, 0.15)
WIDTH_MEMORY_S = 0.4
OUTLIER_SIGMAS = 2.0  # a measurement further off is believed less: it is likely a half-hidden person's


class Axis:
    """One quantity that changes at a nearly constant rate."""

    __slots__ = ("_both", "_noise", "_rate_variance", "_variance", "rate", "value")

    def __init__(self, value: float, noise: Noise) -> None:
        self.value, self.rate, self._noise = value, 0.0, noise
        self._variance, self._both, self._rate_variance = noise.jitter_heights**2, 0.0, noise.speed_heights_s**2

    @property
    def sigma(self) -> float:
        """The standard error, in heights, of the next measurement."""
        return math.sqrt(self._variance + self._noise.jitter_heights**2)

    def predict(self, step_s: float) -> None:
        self.value += self.rate * step_s
        wander = self._noise.swerve_heights_s**2 * step_s
        self._variance += step_s * (2 * self._both + step_s * self._rate_variance) + wander * step_s**2 / 3
        self._both += step_s * (self._rate_variance + wander / 2)
        self._rate_variance += wander

    def correct(self, measured: float, height: float, distrust: float) -> None:
        miss = measured - self.value
        total = self._variance + distrust * self._noise.jitter_heights**2
        total *= max(abs(miss) / height / math.sqrt(total) / OUTLIER_SIGMAS, 1)
        gain, rate_gain = self._variance / total, self._both / total
        self.value += gain * miss
        self.rate += rate_gain * miss
        self._rate_variance -= rate_gain * self._both
        self._both *= 1 - gain
        self._variance *= 1 - gain


class BoxFilter:
    """Follows the top of the box and not its middle, since legs are hidden far more often than heads."""

    def __init__(self, time: float, box: Box) -> None:
        left, top, right, bottom = box
        self.x, self.top = Axis((left + right) / 2, ACROSS), Axis(top, DOWN)
        self.height, self.width = Axis(bottom - top, GROWTH), right - left
        self.time = self._corrected_at = time

    @property
    def box(self) -> Box:
        x, top = self.x.value, self.top.value
        return x - self.width / 2, top, x + self.width / 2, top + self.height.value

    def predict(self, time: float) -> None:
        step_s, self.time, least = time - self.time, time, max(self.height.value / 2, 1)
        for axis in (self.x, self.top, self.height):
            axis.predict(step_s)
        self.height.value = max(self.height.value, least)

    def rest(self, time: float) -> None:
        self.time = time
        self.x.rate = self.top.rate = self.height.rate = 0.0

    def correct(self, box: Box, distrust: float = 1) -> None:
        """`distrust` multiplies the detection's variance."""
        left, top, right, bottom = box
        height = max(self.height.value, bottom - top)
        for axis, measured in ((self.x, (left + right) / 2), (self.top, top), (self.height, bottom - top)):
            axis.correct(measured, height, distrust)
        self.width += (right - left - self.width) * -math.expm1((self._corrected_at - self.time) / WIDTH_MEMORY_S)
        self._corrected_at = self.time

    def shift(self, across: float, down: float) -> None:
        """The camera has moved, and the person has not."""
        self.x.value += across
        self.top.value += down
