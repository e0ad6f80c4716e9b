"""One followed person: a constant-velocity Kalman filter in units of their own height."""

import math
from dataclasses import dataclass, field

from sthog.arrays import Box, Floats

JITTER = 0.035  # of a detection's centre, in heights
SWERVE = 0.55  # in heights a second, over one second
SIZE_MEMORY_S = 0.3


@dataclass(eq=False)
class Track:
    number: int
    start: float
    x: float
    y: float
    width: float
    height: float
    vx: float = 0
    vy: float = 0
    hits: int = 1
    score: float = 0
    trust: float = 0  # the usual score
    confirmed: bool = False
    stirred_s: float = 0  # how long it has shown movement of its own
    in_company: bool = False  # near enough to someone to meet them soon
    crowded: bool = False  # shares its box with someone
    has_met: bool = False  # has ever done so
    at_edge: bool = False  # partly out of the picture
    at_side: bool = False  # and so much so that no whole stripe of the body shows
    leaving: bool = False
    likeness: Floats | None = None  # the fading sum of its embeddings
    crossed: set["Track"] = field(default_factory=set)  # whom it may have been swapped with

    def __post_init__(self) -> None:
        self.time = self.seen = self.looked = self.moved = self.start
        self.origin = (self.x, self.y)
        self._place, self._both, self._speed = JITTER**2, 0.0, 1.0  # the covariance, alike for x and y

    @classmethod
    def at(cls, number: int, time: float, box: Box) -> "Track":
        left, top, right, bottom = box
        return cls(number, time, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2

    @property
    def doubt(self) -> float:
        """The standard error, in heights, of where the next detection will be."""
        return math.sqrt(self._place + JITTER**2)

    @property
    def pace(self) -> float:
        return math.hypot(self.vx, self.vy) / self.height

    @property
    def travelled(self) -> float:
        return math.dist(self.origin, (self.x, self.y)) / self.height

    @property
    def sliver(self) -> bool:
        """More out of the picture than in it."""
        return self.at_side and self.width < 0.24 * self.height

    @property
    def missed(self) -> bool:
        return self.looked > self.seen

    def predict(self, time: float) -> None:
        dt, self.time = time - self.time, time
        self.x += self.vx * dt
        self.y += self.vy * dt
        noise = SWERVE**2 * dt
        self._place += dt * (2 * self._both + dt * self._speed) + noise * dt * dt / 3
        self._both += dt * self._speed + noise * dt / 2
        self._speed += noise

    def correct(self, box: Box, score: float) -> None:
        left, top, right, bottom = box
        # A box of another size, or among others, is likely half hidden: believe it less.
        misfit = abs(math.log((bottom - top) / self.height))
        distrust = 1 + (misfit / 0.08) ** 2 * (self.hits > 3) + 2 * self.crowded
        total = self._place + JITTER**2 * distrust
        place_gain, speed_gain = self._place / total, self._both / total
        dx, dy = (left + right) / 2 - self.x, (top + bottom) / 2 - self.y
        self.x, self.y = self.x + place_gain * dx, self.y + place_gain * dy
        self.vx, self.vy = self.vx + speed_gain * dx, self.vy + speed_gain * dy
        self._speed -= speed_gain * self._both
        self._both *= 1 - place_gain
        self._place *= 1 - place_gain
        self.hits += 1
        gain = max(1 - math.exp(-(self.time - self.seen) / SIZE_MEMORY_S / (1 + self.crowded)), 1 / self.hits)
        self.width += gain * (right - left - self.width)
        self.height += gain * (bottom - top - self.height)
        self.trust += (score - self.trust) * max(0.25, 1 / (self.hits - 1))
        self.seen, self.score = self.time, score

    def regrow(self, box: Box) -> None:
        left, top, right, bottom = box
        self.x, self.y, self.width, self.height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        self.vy, self.hits, self.seen = 0, 1, self.time
