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


def windows(scan: Scan, boxes: Iterable[Box], changed: Pixels, grid: Grid) -> list[Region]:
    """`changed` is 1 in the grid's cells that have. No two of the windows overlap."""
    wanted, cell = np.zeros_like(changed), grid.cell_px
    for left, top, right, bottom in boxes:
        across, down = (TRACK_MARGIN_PX / scan.scale + share * (bottom - top) for share in TRACK_MARGIN_HEIGHTS)
        corner = int(left - across) // cell, int(top - down) // cell
        cv2.rectangle(wanted, corner, (int(right + across) // cell, int(bottom + down) // cell), (1,), cv2.FILLED)
    if cv2.countNonZero(others := cv2.subtract(changed, wanted)) >= LEAST_CELLS:
        across, down = (2 * round(px / scan.scale / cell) + 1 for px in CHANGE_MARGIN_PX)
        wanted |= cv2.dilate(others, np.ones((down, across), np.uint8))
    left, top, right, bottom = scan.region
    within = wanted[top // cell : -(-bottom // cell), left // cell : -(-right // cell)].copy()
    # The cells' edges, of which the outermost are the scan's own.
    xs = [left, *((left // cell + n) * cell for n in range(1, within.shape[1])), right]
    ys = [top, *((top // cell + n) * cell for n in range(1, len(within))), bottom]
    return [(xs[x], ys[y], xs[x + width], ys[y + height]) for x, y, width, height in _rectangles(within)]


def _rectangles(mask: Pixels) -> list[Sequence[int]]:
    """Grows the mask's shapes until each is a rectangle, and gives their left, top, width and height."""
    while mask.size:
        found = list(map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))
        if sum(width * height for _, _, width, height in found) == cv2.countNonZero(mask):
            return found
        for rectangle in found:
            cv2.rectangle(mask, rectangle, (1,), cv2.FILLED)
    return []
