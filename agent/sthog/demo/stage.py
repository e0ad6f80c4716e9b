"""A rendered site whose truth is known: rooms, the people who cross them, and the demo's story."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.demo.figure import Colour, Looks, Stride, draw_figure, seen_from, walking
from sthog.local.film import write_clip
from sthog.wire.shapes import Line, Shapes, Zone

PIXELS_A_METRE = 0.24  # in heights of the picture, for someone at the front
CAST = (
    (Stride(1.82, 1.15, 0.44, 0.45, 0.01), Looks(1.0, (140, 170, 220), (30, 40, 60), (40, 40, 190), (90, 55, 35))),
    (
        Stride(1.63, 0.98, 0.38, 0.2, 0.04),
        Looks(0.92, (90, 120, 170), (20, 20, 20), (60, 200, 230), (35, 35, 35), long_sleeves=False),
    ),
    (
        Stride(1.75, 1.25, 0.4, 0.25, 0.06),
        Looks(1.3, (150, 180, 225), (170, 170, 170), (50, 110, 40), (140, 165, 185), bag=(30, 30, 30)),
    ),
    (
        Stride(1.7, 1.05, 0.46, 0.55, 0.0),
        Looks(1.05, (60, 85, 125), (15, 15, 15), (235, 235, 235), (70, 70, 75), band=(60, 30, 20)),
    ),
    (
        Stride(1.88, 1.2, 0.41, 0.3, 0.03),
        Looks(1.1, (140, 165, 215), (50, 120, 180), (170, 90, 30), (25, 25, 30), (220, 220, 220)),
    ),
)


@dataclass(frozen=True)
class Walk:
    person: int  # a place in CAST
    start: float
    rightward: bool = True
    depth: float = 0.3  # from 0 at the front to 1 at the wall
    pause: float = 0  # seconds of standing in the middle


@dataclass(frozen=True)
class Room:
    wall: Colour = (190, 200, 205)
    floor: Colour = (120, 130, 140)
    tint: tuple[float, float, float] = (1, 1, 1)
    size: tuple[int, int] = (480, 360)

    def scenery(self) -> Pixels:
        (width, height), rng = self.size, np.random.default_rng(self.wall)
        picture, horizon = np.full((height, width, 3), self.wall, np.uint8), int(0.58 * height)
        picture[horizon:] = self.floor
        seam = [0.85 * channel for channel in self.floor]
        for step in range(-8, 9):
            cv2.line(
                picture,
                (width // 2 + step * width // 12, horizon),
                (width // 2 + step * width // 6, height),
                seam,
                1,
                cv2.LINE_AA,
            )
        for row in (0.58, 0.65, 0.74, 0.86):
            cv2.line(picture, (0, int(row * height)), (width, int(row * height)), seam)
        for left in (np.array([0.08, 0.4, 0.72]) + rng.uniform(0, 0.06, 3)) * width:
            corners = (int(left), height // 9), (int(left + 0.17 * width), int(0.36 * height))
            cv2.rectangle(picture, *corners, (rng.uniform(0.75, 1) * np.array([235, 205, 165])).tolist(), cv2.FILLED)
            cv2.rectangle(picture, *corners, (95, 100, 105), 2)
        grain = cv2.GaussianBlur(rng.normal(0, 14, (height, width)), (0, 0), 1.5)[..., None]
        return np.asarray((picture + grain).clip(0, 255), np.uint8)

    def draw(self, picture: Pixels, walk: Walk, time: float) -> tuple[float, ...] | None:
        """Returns the walker's box, if they are in the room."""
        (width, height), (stride, looks) = self.size, CAST[walk.person]
        scale = PIXELS_A_METRE * height * (1 - 0.3 * walk.depth)
        across = width / scale + 1.2
        elapsed, halfway = time - walk.start, across / 2 / stride.speed
        walked = elapsed - np.clip(elapsed - halfway, 0, walk.pause)
        if not 0 <= walked <= 2 * halfway:
            return None
        x = (walked * stride.speed - 0.6) * scale
        feet = (x if walk.rightward else width - x, height * (0.92 - 0.26 * walk.depth))
        cv2.ellipse(
            picture,
            (int(feet[0]), int(feet[1])),
            (int(0.3 * scale), int(0.06 * scale)),
            0,
            0,
            360,
            [0.85 * c for c in self.floor],
            -1,
        )
        effort = (
            float(np.clip(3 * abs(elapsed - halfway - walk.pause / 2) - 1.5 * walk.pause, 0, 1)) if walk.pause else 1
        )
        turn = (np.pi / 2 - 0.35) * (1 if walk.rightward else -1)
        return draw_figure(picture, walking(stride, walked, effort), looks, seen_from(turn, 0.2, feet, scale))

    def film(
        self, walks: Sequence[Walk], seconds: float, fps: float = 10, truth: list[tuple[float, ...]] | None = None
    ) -> Iterator[Pixels]:
        """Adds a row in MOT form to `truth` for each person who is mostly in a picture."""
        scenery = self.scenery()
        for number in range(round(seconds * fps)):
            picture = scenery.copy()
            for walk in sorted(walks, key=lambda walk: -walk.depth):
                box = self.draw(picture, walk, number / fps)
                if box and truth is not None and 0 < (box[0] + box[2]) / 2 < self.size[0]:
                    left, right = max(box[0], 0), min(box[2], self.size[0])
                    truth.append((number + 1, walk.person + 1, left, box[1], right - left, box[3] - box[1]))
            yield cv2.multiply(picture, np.array([*self.tint, 0.0]))


DEMO_SECONDS = 42
DEMO = {
    "gate": (
        Room((170, 190, 205), (115, 135, 130)),
        [Walk(0, 0.5), Walk(1, 4, depth=0.6), Walk(2, 9, depth=0.1), Walk(4, 22), Walk(3, 33, False, 0.5)],
    ),
    "hall": (
        Room((205, 200, 190), (140, 140, 150), (1.05, 1, 0.93)),
        [
            Walk(0, 7.5, depth=0.5),
            Walk(1, 12.5, depth=0.1),
            Walk(2, 18, depth=0.6),
            Walk(3, 25, False, 0.2),
            Walk(4, 29.5, depth=0.7),
        ],
    ),
    "yard": (
        Room((150, 165, 195), (130, 150, 160), (0.92, 0.98, 1.03)),
        [
            Walk(0, 15, depth=0.2),
            Walk(3, 17, False, 0.8),
            Walk(1, 21, depth=0.4),
            Walk(2, 27.5, pause=3),
            Walk(4, 37, depth=0.1),
        ],
    ),
}
DEMO_SHAPES: Shapes = (
    Line(name="front gate", camera="gate", points=((0.5, 1), (0.5, 0.58)), entrance=True),
    Zone(name="bench", camera="yard", points=((0.35, 0.6), (0.65, 0.6), (0.65, 1), (0.35, 1)), loiter_s=3),
)


def render_site(folder: Path, camera: str) -> Path:
    """Write one of the demo's cameras as `sthog eval` reads it: the video, and its truth beside it."""
    (room, walks), truth = DEMO[camera], list[tuple[float, ...]]()
    write_clip(folder / f"{camera}.mp4", room.film(walks, DEMO_SECONDS, truth=truth), 10)
    np.savetxt(folder / f"{camera}.txt", truth, "%g", ",")
    return folder / f"{camera}.mp4"
