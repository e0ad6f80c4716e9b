"""Films figures and silhouettes in grey, in random builds, clothes, views and backgrounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from sthog.arrays import Box, Floats, Pixels
from sthog.demo.figure import Looks, draw_figure, seen_from
from tools.attributes.mocap import JOINTS

SIZE = (176, 176)
SCENERY = 1024  # the side of the pictures that backgrounds are cut from
SOLID = 400  # drawn in the second channel: even when shaded it fills it, and so gives the figure's mask


def _mottle(rng: Generator, grain: float) -> Floats:
    coarse = rng.normal(size=(round(SCENERY / grain / rng.uniform(1, 2)), round(SCENERY / grain))).astype(np.float32)
    return cv2.resize(coarse, (SCENERY, SCENERY), interpolation=cv2.INTER_CUBIC)


@cache
def _scenery(seed: int) -> Floats:
    """From a bare wall to a cluttered street, about zero."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((SCENERY, SCENERY), np.float32)
    for _ in range(rng.choice([0, 40, 180, 500])):
        corner, shade = rng.integers(0, SCENERY, 2), float(rng.normal(0, 25))
        if rng.random() < 0.5:
            cv2.rectangle(picture, corner, corner + rng.integers(3, 150, 2), shade, cv2.FILLED)
        else:
            cv2.line(picture, corner, corner + rng.integers(-200, 200, 2), shade, int(rng.integers(1, 5)))
    return picture + sum(rng.exponential(depth) * _mottle(rng, grain) for grain, depth in ((2, 2), (6, 3), (25, 5)))


@cache
def _folds(seed: int) -> Floats:
    rng = np.random.default_rng(seed)
    return _mottle(rng, 2.5) + _mottle(rng, 6)


def _piece(scenery: Floats, x: float, y: float, shape: tuple[int, ...]) -> Floats:
    return cv2.getRectSubPix(scenery, shape[::-1], (float(SCENERY / 2 + x), float(SCENERY / 2 + y)))


@dataclass
class Set:
    """One background, light and camera."""

    rng: Generator

    def __post_init__(self) -> None:
        rng = self.rng
        self._scenery, self._folds = _scenery(int(rng.integers(40))), _folds(int(rng.integers(4)))
        self._level, self._place = rng.uniform(60, 210), rng.integers(-90, 90, 2)
        self._creases, self._noise, self._blur = rng.uniform(0, 7), rng.uniform(0, 2), rng.uniform(0.4, 1.2)

    def shade(self) -> int:
        """For clothes: any grey but the background's own."""
        while abs((shade := int(240 * self.rng.random() ** 1.5) + 10) * 0.9 - self._level) < 20:
            pass
        return shade

    def shoot(
        self, person: Floats, mask: Pixels, centre: tuple[float, float], pan: tuple[float, float] = (0, 0)
    ) -> Pixels:
        """`person` is already weighted by `mask`. The creases in the clothes move with `centre`."""
        cover = mask.astype(np.float32) / 255
        behind = _piece(self._scenery, *(self._place + pan), mask.shape) + self._level
        creases = self._creases * _piece(self._folds, -centre[0], -centre[1], mask.shape)
        picture = cv2.GaussianBlur(person + cover * creases + (1 - cover) * behind, (0, 0), self._blur)
        picture += self._noise * _piece(self._folds, *self.rng.integers(-200, 200, 2), mask.shape)
        return picture.clip(0, 255).astype(np.uint8)

    def looks(self) -> Looks:
        rng = self.rng
        skin, hair, top, trousers, shoes, band, bag = (
            (shade, SOLID, 0) for shade in (int(rng.uniform(70, 210)), *(self.shade() for _ in range(6)))
        )
        return Looks(
            rng.uniform(0.8, 1.5),
            skin,
            (hair[0] // 2, SOLID, 0),
            top,
            top if rng.random() < 0.15 else trousers,
            shoes,
            band if rng.random() < 0.15 else None,
            bag if rng.random() < 0.15 else None,
            rng.random() < 0.75,
        )

    def figure(
        self, pose: Floats, looks: Looks, project: Callable[[Floats], Floats], pan: tuple[float, float] = (0, 0)
    ) -> tuple[Pixels, Pixels, Box]:
        """The picture, the figure's mask and its box."""
        layer = np.zeros((*SIZE[::-1], 3), np.uint8)
        left, top, right, bottom = draw_figure(layer, dict(zip(JOINTS, pose, strict=True)), looks, project)
        picture = self.shoot(layer[..., 0].astype(np.float32), layer[..., 1], tuple(project(pose[0])[:2]), pan)
        return picture, layer[..., 1], (left, top, right, bottom)


def camera(rng: Generator, turn: float) -> Callable[[Floats], Floats]:
    """Sees a figure at the origin 50 to 100 pixels tall, from level to 45 degrees above."""
    return seen_from(turn, 0.8 * rng.random() ** 2, (SIZE[0] / 2, 0.85 * SIZE[1]), rng.uniform(30, 58))


def detected(box: Box, crown: float, arms: float, rng: Generator, jitter: float) -> Box:
    """A box as a detector gives it: shaky, and holding only the share `arms` of what is above the crown."""
    left, top, right, bottom = box
    top += (1 - arms) * max(crown - top, 0)
    x, y, wide, tall = rng.normal(0, jitter, 4) * (bottom - top)
    return left + x - wide, top + y - tall / 2, max(right + x + wide, left + x - wide + 4), bottom + y + tall / 2


def crown_of(pose: Floats, project: Callable[[Floats], Floats]) -> float:
    return float(project(pose[JOINTS.index("head")] + (0, 0.12, 0))[1])
