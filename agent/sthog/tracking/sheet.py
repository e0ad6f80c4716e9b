"""Parts of a frame side by side in one picture, so that one run of the network searches them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sthog.arrays import Floats
from sthog.tracking.boxes import STRIDES
from sthog.tracking.scans import Scan
from sthog.video.frame import GREY, Frame, Region, cut, resize

BLANK = (GREY,) * 4 + (128,) * 2  # what the network is trained to take for the world beyond the frame
CELL_PX = STRIDES[-1]  # a sheet's sides are multiples of this
MOST_STRETCH = 1.1
MOST_SHARE = 0.6  # of a scan's area, for its windows to be worth their seams
HEIGHTS_TRIED = 5
Size = tuple[int, int]


class Sheet(NamedTuple):
    size: Size
    regions: Sequence[Region]  # in the frame
    places: Sequence[Region]  # on the sheet

    @classmethod
    def of(cls, scan: Scan) -> "Sheet":
        """The scan's windows, or all of it where they would cover most."""
        if scan.windows:
            sizes = [(_even((r[2] - r[0]) * scan.scale), _even((r[3] - r[1]) * scan.scale)) for r in scan.windows]
            least = _whole_cells(max(height for _, height in sizes))
            layouts = (_in_columns(sizes, least + n * CELL_PX) for n in range(HEIGHTS_TRIED))
            size, places = min(layouts, key=lambda layout: math.prod(layout[0]))
            if math.prod(size) < MOST_SHARE * scan.area_px:
                return cls(size, scan.windows, places)
        left, top, right, bottom = scan.region
        sides = (right - left) * scan.scale, (bottom - top) * scan.scale
        # Stretching by a few percent, to fill the network's grid, costs less than padding would.
        width, height = (max(round(side / CELL_PX), 1) * CELL_PX for side in sides)
        across, down = (int(MOST_STRETCH * side) + 2 & ~1 for side in sides)
        return cls((width, height), [scan.region], [(0, 0, min(across, width), min(down, height))])

    def blocks(self, frame: Frame) -> Floats:
        """The network's input: the four luma and two chroma values of each 2 x 2 block."""
        blocks = np.empty((1, len(BLANK), self.size[1] // 2, self.size[0] // 2), np.float32)
        blocks[0] = np.reshape(BLANK, (-1, 1, 1))
        for region, place in zip(self.regions, self.places, strict=True):
            left, top, right, bottom = (edge // 2 for edge in place)
            luma = resize(cut(frame.y, region, cv2.BORDER_CONSTANT), (2 * (right - left), 2 * (bottom - top)))
            planes = [luma[row::2, column::2] for column in (0, 1) for row in (0, 1)]
            halved = (region[0] // 2, region[1] // 2, (region[2] + 1) // 2, (region[3] + 1) // 2)
            chroma = (cut(plane, halved, cv2.BORDER_CONSTANT) for plane in (frame.u, frame.v))
            planes += [resize(plane, (right - left, bottom - top)) for plane in chroma]
            for block, plane in zip(blocks[0, :, top:bottom, left:right], planes, strict=True):
                block[:] = plane
        return blocks


def _even(side: float) -> int:
    return max(2 * round(side / 2), 2)


def _whole_cells(side: int) -> int:
    return -(-side // CELL_PX) * CELL_PX


def _in_columns(sizes: Sequence[Size], height: int) -> tuple[Size, list[Region]]:
    """The widest first, each into the first column that has room."""
    places, width = [(0, 0, 0, 0)] * len(sizes), 0
    filled: dict[int, int] = {}  # how far down, by each column's left edge
    for number in sorted(range(len(sizes)), key=lambda number: sizes[number], reverse=True):
        across, down = sizes[number]
        left = next((left for left, top in filled.items() if top + down <= height), width)
        top = filled.get(left, 0)
        places[number] = left, top, left + across, top + down
        filled[left], width = top + down, max(width, left + across)
    return (_whole_cells(width), _whole_cells(max(filled.values()))), places
