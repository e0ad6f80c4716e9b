"""The parts of a scan that are worth searching: round each track, and round whatever else has changed."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from sthog.arrays import Box, Pixels
from sthog.tracking.motion import LEAST_CELLS, Grid
from sthog.tracking.scans import Scan
from sthog.video.frame import Region

# Each is across and down. Pixels are the network's, which needs to see some ground round a person.
TRACK_MARGIN_PX, TRACK_MARGIN_HEIGHTS = 5, (0.22, 0.09)
CHANGE_MARGIN_PX = (12, 20)  # what has changed may be only a part of someone


def windows(scan: Scan, boxes: Sequence[Box], changed: Pixels, grid: Grid) -> list[Region]:
    """`changed` is 1 in the grid's cells that have. No two of the windows overlap."""
    wanted = _round(boxes, scan.scale, grid)
    others = cv2.subtract(changed, wanted)
    if any(bottom - top >= scan.tallest_px for _, top, _, bottom in boxes):
        wanted = _round((box for box in boxes if box[3] - box[1] < scan.tallest_px), scan.scale, grid)
    if cv2.countNonZero(others) >= LEAST_CELLS:
        across, down = (2 * round(px / scan.scale / grid.cell_px) + 1 for px in CHANGE_MARGIN_PX)
        wanted |= cv2.dilate(others, np.ones((down, across), np.uint8))
    left, top, right, bottom = scan.region
    column, row, cell = max(left, 0) // grid.cell_px, max(top, 0) // grid.cell_px, grid.cell_px
    within = wanted[row : -(-bottom // cell), column : -(-right // cell)].copy()

    def edge(cells: int, first: int, count: int, start: int, end: int) -> int:
        return {0: start, count: end}.get(cells, (first + cells) * cell)

    xs, ys = (column, within.shape[1], left, right), (row, len(within), top, bottom)
    return [(edge(x, *xs), edge(y, *ys), edge(x + w, *xs), edge(y + h, *ys)) for x, y, w, h in _rectangles(within)]


def _round(boxes: Iterable[Box], scale: float, grid: Grid) -> Pixels:
    mask, cell = np.zeros(grid.size[::-1], np.uint8), grid.cell_px
    for left, top, right, bottom in boxes:
        across, down = (TRACK_MARGIN_PX / scale + share * (bottom - top) for share in TRACK_MARGIN_HEIGHTS)
        corner = int(left - across) // cell, int(top - down) // cell
        cv2.rectangle(mask, corner, (int(right + across) // cell, int(bottom + down) // cell), (1,), cv2.FILLED)
    return mask


def _rectangles(mask: Pixels) -> list[Sequence[int]]:
    """Grows the mask's shapes until each is a rectangle, and gives their left, top, width and height."""
    while mask.size:
        found = list(map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))
        if sum(width * height for _, _, width, height in found) == cv2.countNonZero(mask):
            return found
        for rectangle in found:
            cv2.rectangle(mask, rectangle, (1,), cv2.FILLED)
    return []
