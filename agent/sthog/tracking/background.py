"""The scene without its people, kept in step with the camera's sway and exposure."""

import math

import cv2
import numpy as np

from sthog.arrays import Box, Pixels
from sthog.tracking.motion import Grid, changed_cells, gain
from sthog.video.frame import Frame, cut

REFRESH_S = 0.5
SETTLE_S = 2.0
MARGIN_HEIGHTS = 0.15
STEADY_GAIN = 0.03
LANDMARK_BLOCKS = 8  # each way; each block gives its sharpest cell
LEAST_LANDMARKS, LANDMARK_CONTRAST = 12, 20
STEADY_MISFIT = 0.12  # of a landmark's contrast: about half a pixel
FOREGROUND_CHANGE, EMPTY_SHARE = 12, 0.06


class Background:
    """Each pixel as it was when last nothing moved near it and no track covered it."""

    def __init__(self, frame: Frame) -> None:
        self.y = frame.y.copy()
        self._grid, self._refreshed_at = Grid(frame.size), frame.time
        self._previous = self._grid.shrink(frame.y)
        self._unsteady_at = -math.inf
        self.is_steady = True  # whether light and position have held lately, so that frames can be skipped
        self._survey()

    def _survey(self) -> None:
        self._coarse = self._grid.shrink(self.y)
        contrast = cv2.morphologyEx(self._coarse, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        down, across = (side // LANDMARK_BLOCKS for side in contrast.shape)
        blocks = contrast[: down * LANDMARK_BLOCKS, : across * LANDMARK_BLOCKS]
        best = blocks.reshape(LANDMARK_BLOCKS, down, LANDMARK_BLOCKS, across).swapaxes(1, 2).reshape(-1, down * across)
        block_rows, block_columns = np.divmod(np.arange(len(best)), LANDMARK_BLOCKS)
        rows, columns = np.divmod(best.argmax(1), across)
        places = (block_rows * down + rows) * contrast.shape[1] + block_columns * across + columns
        self._landmarks = places[contrast.flat[places] >= LANDMARK_CONTRAST]
        self._contrasts = contrast.flat[self._landmarks]

    def follow(self, frame: Frame, people: list[Box]) -> tuple[int, int]:
        """Take on this frame's light and position. Returns how many pixels the picture has moved by."""
        now = self._grid.shrink(frame.y)
        brighter = gain(self._coarse, now)
        if relit := abs(brighter - 1) > STEADY_GAIN:
            self.y = cv2.convertScaleAbs(self.y, alpha=brighter)
            self._coarse = cv2.convertScaleAbs(self._coarse, alpha=brighter)
        across, down = shift = self._shift(now, people)
        if across or down:
            self.y = cut(self.y, (-across, -down, frame.size[0] - across, frame.size[1] - down))
        refreshed = frame.time - self._refreshed_at >= REFRESH_S
        if refreshed:
            moved = cv2.dilate(changed_cells(self._previous, now), np.ones((9, 9), np.uint8))
            busy = cv2.max(moved, self._grid.covered(people, MARGIN_HEIGHTS))
            # Copying whole rows is far quicker than enlarging downwards pixel by pixel.
            calm = cv2.resize(1 - busy, (frame.size[0], len(busy)), interpolation=cv2.INTER_NEAREST)
            cv2.copyTo(frame.y, calm[np.arange(len(self.y)) * len(busy) // len(self.y)], self.y)
            self._previous, self._refreshed_at = now, frame.time
        if relit or across or down:
            self._unsteady_at = frame.time
        self.is_steady = frame.time - self._unsteady_at > SETTLE_S
        if refreshed or relit or across or down:
            self._survey()
        return shift

    def _misfit(self, before: Pixels, now: Pixels, free: Pixels | slice = slice(None)) -> float:
        misfits = (cv2.absdiff(before.flat[self._landmarks], now.flat[self._landmarks]).ravel() / self._contrasts)[free]
        return float(np.partition(misfits, len(misfits) // 2)[len(misfits) // 2])

    def _shift(self, now: Pixels, people: list[Box]) -> tuple[int, int]:
        if len(self._landmarks) < LEAST_LANDMARKS or self._misfit(self._coarse, now) < STEADY_MISFIT:
            return 0, 0
        taken = self._grid.covered(people, MARGIN_HEIGHTS)
        free = taken.flat[self._landmarks] == 0
        if np.count_nonzero(free) < LEAST_LANDMARKS:
            return 0, 0
        window = cv2.createHanningWindow(self._grid.size, cv2.CV_32F) * cv2.blur(1 - taken.astype(np.float32), (5, 5))
        (across, down), _ = cv2.phaseCorrelate(*((p - np.float32(p.mean())) * window for p in (self._coarse, now)))
        move = np.array([[1, 0, across], [0, 1, down]])
        moved = cv2.warpAffine(self._coarse, move, self._grid.size, borderMode=cv2.BORDER_REPLICATE)
        if self._misfit(moved, now, free) > 0.7 * self._misfit(self._coarse, now, free):
            return 0, 0
        return round(across * self._grid.cell_px), round(down * self._grid.cell_px)

    def is_all_there_is(self, frame: Frame, box: Box) -> bool:
        region = (int(box[0]), int(box[1]), int(box[2]) + 1, int(box[3]) + 1)
        return bool((cv2.absdiff(cut(frame.y, region), cut(self.y, region)) > FOREGROUND_CHANGE).mean() < EMPTY_SHARE)
