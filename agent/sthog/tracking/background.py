"""The scene without its people, for silhouettes and for telling a person from a person-shaped thing."""

import cv2
import numpy as np

from sthog.arrays import Box
from sthog.tracking.motion import Motion
from sthog.video.frame import Frame, cut

REFRESH_S = 0.5


class Background:
    """Each pixel as it was when last nothing moved near it and no track covered it."""

    def __init__(self, frame: Frame) -> None:
        self.y = frame.y.copy()
        self._time = frame.time

    def update(self, frame: Frame, motion: Motion, people: list[Box]) -> None:
        if frame.time - self._time < REFRESH_S and not motion.upheaval:
            return
        self._time = frame.time
        busy = cv2.dilate(motion.moving, np.ones((7, 7), np.uint8))
        for left, top, right, bottom in people:
            margin = 0.15 * (bottom - top)
            busy[motion.cells((left - margin, top - margin, right + margin, bottom + margin))] = 1
        # Copying whole rows is far quicker than enlarging downwards pixel by pixel.
        calm = cv2.resize(1 - busy, (frame.size[0], len(busy)), interpolation=cv2.INTER_NEAREST)
        cv2.copyTo(frame.y, calm[np.arange(len(self.y)) * len(busy) // len(self.y)], self.y)

    def is_all_there_is(self, frame: Frame, box: Box) -> bool:
        region = (int(box[0]), int(box[1]), int(box[2]) + 1, int(box[3]) + 1)
        return bool((cv2.absdiff(cut(frame.y, region), cut(self.y, region)) > 12).mean() < 0.06)
