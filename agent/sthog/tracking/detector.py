"""Finds people: by the built-in network at the scales asked for, or by a user's model in the whole picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from sthog.arrays import Box, Floats, overlap
from sthog.models import builtin
from sthog.network import Network
from sthog.tracking.boxes import decode_grid, suppress
from sthog.tracking.exports import ExportedDetector
from sthog.tracking.scans import Scan
from sthog.tracking.sheet import Sheet
from sthog.video.frame import Frame

CORNER, OPPOSITE = [0, 1, 0, 1], [2, 3, 2, 3]  # of a box, once for each of its edges
SEAM_PX = 2  # of the network's: a box this near to where a scan ends is only a part of someone
CLOSE_UP_PX, CLOSE_UP_PERSON_PX = 96, 64
SAME_BOX_IOU = 0.45


class Detector(Protocol):
    def __call__(self, frame: Frame, scans: Sequence[Scan]) -> Floats:
        """Rows of left, top, right, bottom and score. The first scan covers all that is in use of the picture."""


def load_detector(path: Path | None = None) -> Detector:
    network = Network(path or builtin("detector.onnx"))
    return BuiltinDetector(network) if network.kind == "detector yuv blocks" else ExportedDetector(network)


class BuiltinDetector:
    """Takes the camera's own planes, and searches only a scan's windows."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, frame: Frame, scans: Sequence[Scan]) -> Floats:
        found = [self._scan(frame, scan, scans[0]) for scan in scans if scan.windows is None or scan.windows]
        return suppress(np.concatenate([np.empty((0, 5)), *found]))

    def close_up(self, frame: Frame, box: Box) -> float:
        """The score of one box, at a size where the network tells people from animals and things best."""
        left, top, right, bottom = box
        scale = CLOSE_UP_PERSON_PX / max(bottom - top, right - left, 1)
        x, y, reach = round((left + right) / 2), round((top + bottom) / 2), round(CLOSE_UP_PX / 2 / scale)
        found = self._scan(frame, scan := Scan((x - reach, y - reach, x + reach, y + reach), scale), scan)
        same = overlap(np.array([box]), found[:, :4])[0][0] > SAME_BOX_IOU
        return float(found[same, 4].max(initial=0))

    def _scan(self, frame: Frame, scan: Scan, whole: Scan) -> Floats:
        sheet = Sheet.of(scan)
        found = decode_grid(self._network(sheet.blocks(frame))[0], sheet.size)
        places, middles = np.array(sheet.places), (found[:, None, :2] + found[:, None, 2:4]) / 2
        nearest = np.maximum(places[:, :2] - middles, middles - places[:, 2:]).max(2).argmin(1)
        places, regions = places[nearest], np.array(sheet.regions)[nearest]
        boxes = found[:, :4].clip(places[:, CORNER], places[:, OPPOSITE])
        cut_off = ((np.abs(boxes - places) < SEAM_PX) & (regions != whole.region)).any(1)
        zoom = (regions[:, OPPOSITE] - regions[:, CORNER]) / (places[:, OPPOSITE] - places[:, CORNER])
        found[:, :4] = (boxes - places[:, CORNER]) * zoom + regions[:, CORNER]
        kept: Floats = found[~cut_off & (found[:, 3] - found[:, 1] < scan.tallest_px)]
        return kept
