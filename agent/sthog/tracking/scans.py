"""Where the detector should look next, and at what scale."""

import numpy as np

from sthog.arrays import Box
from sthog.tracking.detector import STRIDE, TILE_HEIGHT, Look
from sthog.tracking.motion import Motion
from sthog.video.frame import Region

PERSON_HEIGHT = 46  # in a tile
SEARCH_WIDTH = 256  # of tile, a frame, for movement that no track explains
LONGEST_PAUSE_S = 1.0
# A blob is most often one person, but may be a limb of a larger one, or a crowd of smaller ones.
GUESSES = (1.0, 2.2, 1.0, 0.5, 1.0, 4.0, 0.25, 0.12)
GOLDEN = 0.6180339887


def look_at(x: float, y: float, person_height: float, width: float) -> Look:
    """A look centred on x, y that suits a person of that height and covers that width of the frame."""
    scale = PERSON_HEIGHT / person_height
    tile_width = min(-(-int(width * scale) // STRIDE) * STRIDE, SEARCH_WIDTH)
    across, down = tile_width / scale, TILE_HEIGHT / scale
    left, top = round(x - across / 2), round(y - down / 2)
    return Look((left, top, left + round(across), top + round(down)), tile_width)


def look_for(box: Box, doubt: float) -> Look:
    """A look for someone expected in `box`, give or take `doubt` of their height."""
    left, top, right, bottom = box
    height = max(bottom - top, 0.8 * (right - left), 20)
    return look_at((left + right) / 2, (top + bottom) / 2, height, right - left + height * (0.24 + 2 * doubt))


class Search:
    """Spends a fixed budget on unexplained movement, least on places such as trees that keep moving in vain."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._tries = np.zeros(motion.moving.shape, np.float32)
        self._last = np.full(motion.moving.shape, -np.inf)

    def looks(self, now: float, explained: list[Box], frame_height: int) -> list[Look]:
        due = []
        for blob in self._motion.blobs(explained):
            cells = self._motion.cells(blob)
            tries = self._tries[cells] * (now - self._last[cells] < 3 * LONGEST_PAUSE_S)
            if np.minimum(now - self._last[cells], 2 * LONGEST_PAUSE_S).mean() >= min(
                0.03 * (usual := float(tries.mean())) ** 2, LONGEST_PAUSE_S
            ):
                due.append((usual, blob[1] - blob[3], blob))
        looks: list[Look] = []
        for usual, _, blob in sorted(due):
            if sum(look.width for look in looks) >= SEARCH_WIDTH:
                break
            looks.append(_guess(blob, round(usual), frame_height))
            cells = self._motion.cells(blob)
            self._tries[cells], self._last[cells] = (round(usual) + 1) % 1024, now
        return looks

    def found_someone(self, box: Box) -> None:
        """A place where people turn up is worth looking at again at once."""
        self._tries[self._motion.cells(box)] = 0


def _guess(blob: Region, attempt: int, frame_height: int) -> Look:
    left, top, right, bottom = blob
    guesses = [g for g in GUESSES if g == 1 or 36 <= g * (bottom - top) <= 1.6 * frame_height]
    height = min(max(guesses[attempt % len(guesses)] * (bottom - top), 40), 1.1 * frame_height)
    width = min(right - left + 0.55 * height, SEARCH_WIDTH * height / PERSON_HEIGHT)
    # Where the look and the blob differ in size, each attempt takes another part.
    x = (left + right) / 2 + max(right - left - width, 0) * ((attempt * GOLDEN**2 + 0.5) % 1 - 0.5)
    y = (top + bottom) / 2 + abs(bottom - top - height) * 0.8 * ((attempt * GOLDEN + 0.5) % 1 - 0.5)
    return look_at(x, y, height, width)
