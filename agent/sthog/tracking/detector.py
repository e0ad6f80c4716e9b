"""Finds people: by the built-in network at the scales asked for, or by a user's model in the whole picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from sthog.arrays import Box, Floats, overlap
from sthog.models import builtin
from sthog.network import Network
from sthog.tracking.boxes import STRIDES, decode_grid, suppress
from sthog.tracking.exports import ExportedDetector
from sthog.tracking.scans import Scan
from sthog.video.frame import Frame, cut, resize

BLANK = (114,) * 4 + (128,) * 2  # what the network is trained to take for the world beyond the frame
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
    """Takes the camera's own planes: the four luma and two chroma values of each 2 x 2 block."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, frame: Frame, scans: Sequence[Scan]) -> Floats:
        return suppress(np.concatenate([self._scan(frame, scan, scans[0]) for scan in scans]))

    def close_up(self, frame: Frame, box: Box) -> float:
        """The score of one box, at a size where the network tells people from animals and things best."""
        left, top, right, bottom = box
        scale = CLOSE_UP_PERSON_PX / max(bottom - top, right - left, 1)
        x, y, reach = round((left + right) / 2), round((top + bottom) / 2), round(CLOSE_UP_PX / 2 / scale)
        found = self._scan(frame, scan := Scan((x - reach, y - reach, x + reach, y + reach), scale), scan)
        same = overlap(np.array([box]), found[:, :4])[0][0] > SAME_BOX_IOU
        return float(found[same, 4].max(initial=0))

    def _scan(self, frame: Frame, scan: Scan, whole: Scan) -> Floats:
        left, top, right, bottom = scan.region
        # Stretching by a few percent, to fill the network's grid, costs less than padding would.
        padded = [max(round(side * scan.scale / STRIDES[-1]), 1) * STRIDES[-1] for side in (right - left, bottom - top)]
        width, height = (
            min(room, int(1.1 * side * scan.scale) + 2 & ~1)
            for room, side in zip(padded, (right - left, bottom - top), strict=True)
        )
        luma = resize(cut(frame.y, scan.region, cv2.BORDER_CONSTANT), (width, height))
        halved = (left // 2, top // 2, (right + 1) // 2, (bottom + 1) // 2)
        planes = [luma[row::2, column::2] for column in (0, 1) for row in (0, 1)]
        planes += [
            resize(cut(plane, halved, cv2.BORDER_CONSTANT), (width // 2, height // 2)) for plane in (frame.u, frame.v)
        ]
        blocks = np.empty((1, len(BLANK), padded[1] // 2, padded[0] // 2), np.float32)
        for block, plane, blank in zip(blocks[0], planes, BLANK, strict=True):
            block[height // 2 :] = block[:, width // 2 :] = blank
            block[: height // 2, : width // 2] = plane
        found = decode_grid(self._network(blocks)[0], (padded[0], padded[1]))
        found[:, :4] = found[:, :4].clip(0, (width, height) * 2)
        at_seam = np.abs(found[:, :4] - (0, 0, width, height)) < SEAM_PX
        found[:, :4] = found[:, :4] * (((right - left) / width, (bottom - top) / height) * 2) + (left, top) * 2
        cut_off = (at_seam & np.not_equal(scan.region, whole.region)).any(1)
        kept: Floats = found[~cut_off & (found[:, 3] - found[:, 1] < scan.tallest_px)]
        return kept
