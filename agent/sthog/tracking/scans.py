"""At what scale the detector sees the picture: that of this camera's people, and now and then a closer one."""

import collections
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sthog.arrays import Box
from sthog.video.frame import Region


@dataclass(frozen=True)
class Scales:
    """Heights are in the network's pixels, but for the smallest person's."""

    person_px: float = 36  # what the camera's smaller people are scaled to
    least_px: float = 24  # under this the network begins to miss people
    smallest_person_px: float = 32  # in the frame
    least_area_px: int = 192 * 160
    first_area_px: int = 352 * 256  # until people have been seen
    most_area_px: int = 448 * 320  # of one run, which bounds the memory
    smaller_share: float = 0.1  # the quantile of the heights that stands for the smaller people
    remembered_boxes: int = 400
    sample_s: float = 0.5
    close_s: tuple[float, float] = (0.5, 8.0)  # between closer scans, at first and once they go on and on
    rested_s: float = 15  # with no closer scan, after which they are eager again


class Scan(NamedTuple):
    region: Region
    scale: float  # from the frame's pixels to the network's
    tallest_px: float = math.inf  # in the frame; anyone taller is left to another scan
    windows: Sequence[Region] | None = None  # the parts that are worth searching, if not all is

    @property
    def area_px(self) -> float:
        left, top, right, bottom = self.region
        return (right - left) * (bottom - top) * self.scale**2


class Planner:
    def __init__(self, scales: Scales | None = None) -> None:
        self._scales = scales = scales or Scales()
        self._heights: collections.deque[float] = collections.deque(maxlen=scales.remembered_boxes)
        self._smaller_px: float | None = None
        self._distant: list[tuple[float, Box]] = []
        self._sampled_at = self._closer_at = -math.inf
        self._pause_s, self._turn, self._scale = scales.close_s[0], 0, 1.0

    def learn(self, time: float, people: Iterable[Box]) -> None:
        """Note the boxes of people who are seen whole."""
        if time - self._sampled_at < self._scales.sample_s or not (boxes := list(people)):
            return
        self._sampled_at = time
        self._heights.extend(bottom - top for _, top, _, bottom in boxes)
        self._smaller_px = sorted(self._heights)[int(self._scales.smaller_share * len(self._heights))]

    def follow(self, until: float, box: Box) -> None:
        """Keep scanning closely round a track that the usual scale would lose."""
        if (box[3] - box[1]) * self._scale < self._scales.least_px:
            self._distant.append((until, box))

    def scans(self, time: float, region: Region, *, unexplained: bool) -> list[Scan]:
        """The whole region, the places of small people, and, if something unexplained moves, a closer look in turn."""
        scales, area = self._scales, Scan(region, 1).area_px
        closest = scales.least_px / scales.smallest_person_px
        wanted = (scales.person_px / self._smaller_px) ** 2 * area if self._smaller_px else 0
        # The first few people seen say little, and a scale that misses the small ones would never learn of them.
        least = np.interp(
            len(self._heights), (0, scales.remembered_boxes), (scales.first_area_px, scales.least_area_px)
        )
        self._scale = math.sqrt(min(max(wanted, float(least)), scales.most_area_px, 2 * area) / area)
        scans = [Scan(region, self._scale)]
        if self._scale >= closest:
            return scans
        self._distant = [(until, box) for until, box in self._distant if until >= time]
        if self._distant:
            boxes, margin = np.array([box for _, box in self._distant]), scales.least_px / self._scale
            corners = np.r_[boxes[:, :2].min(0) - margin, boxes[:, 2:].max(0) + margin].clip(
                region[:2] * 2, region[2:] * 2
            )
            scale = min(scales.person_px / float((boxes[:, 3] - boxes[:, 1]).min()), 1)
            scans += self._tiles(tuple(corners.astype(int).tolist()), scale)
        if time - self._closer_at > scales.rested_s:
            self._pause_s = scales.close_s[0]
        if unexplained and time - self._closer_at >= self._pause_s / len(tiles := self._tiles(region, closest)):
            self._closer_at, self._turn = time, (self._turn + 1) % len(tiles)
            self._pause_s = min(self._pause_s * 2 ** (1 / len(tiles)), scales.close_s[1])
            scans.append(tiles[self._turn])
        return scans

    def _tiles(self, region: Region, scale: float) -> list[Scan]:
        """Runs that cover a region, overlapping by the tallest person that they are for."""
        left, top, right, bottom = region
        tallest = self._scales.person_px / self._scale
        lap, area = min(tallest, 3 * self._scales.person_px / scale), self._scales.most_area_px / scale**2
        rows = math.ceil((bottom - top - lap) / (math.sqrt(area) - lap)) or 1
        height = (bottom - top - lap) / max(rows, 1) + lap
        columns = math.ceil((right - left - lap) / (area / height - lap)) or 1
        width = (right - left - lap) / max(columns, 1) + lap
        corners = itertools.product(
            np.linspace(left, right - width, max(columns, 1)), np.linspace(top, bottom - height, max(rows, 1))
        )
        return [Scan((round(x), round(y), round(x + width), round(y + height)), scale, tallest) for x, y in corners]
