"""Find people: by the built-in network in the places asked for, or by a user's model in the whole frame."""

from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from sthog.arrays import Floats, overlap
from sthog.errors import UserError
from sthog.models import builtin
from sthog.network import Network
from sthog.video.frame import GREY, Frame, Region, cut, resize

TILE_HEIGHT = 64
STRIDE = 8
FLOOR = 0.25  # weaker boxes are no use even to a track that expects one
SAME_BOX = 0.5  # intersection over union


class Look(NamedTuple):
    """A region to be scaled to one tile of TILE_HEIGHT by `width`, a multiple of STRIDE."""

    region: Region
    width: int


class Detector(Protocol):
    def __call__(self, frame: Frame, looks: list[Look]) -> Floats:
        """Rows of left, top, right, bottom and score."""


def load_detector(path: Path | None = None) -> Detector:
    network = Network(path or builtin("detector.onnx"))
    return TileDetector(network) if network.kind.startswith("detector") else YoloDetector(network)


def _distinct(boxes: Floats, scores: Floats, size: tuple[int, int]) -> Floats:
    boxes = boxes.clip(0, size * 2)
    sides = boxes[:, 2:] - boxes[:, :2]
    scores = scores * (sides.min(1) >= 3)
    best = np.array(cv2.dnn.NMSBoxes(np.hstack([boxes[:, :2], sides]).tolist(), scores.tolist(), FLOOR, SAME_BOX), int)
    boxes, scores = boxes[best], scores[best]
    # A much weaker box that lies inside another is that person's legs or coat.
    part = ((overlap(boxes, boxes)[1] > 0.85) & (scores[:, None] < scores - 0.2)).any(1)
    return np.column_stack([boxes[~part], scores[~part]])


class TileDetector:
    """Lays the looks side by side and runs once, so the cost follows the people, not the frame's size."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, frame: Frame, looks: list[Look]) -> Floats:
        widths = np.array([look.width for look in looks])
        ends = widths.cumsum()
        strip = np.full((TILE_HEIGHT, -(-ends[-1] // 16) * 16), GREY, np.float32)  # the network halves four times
        for look, end in zip(looks, ends, strict=True):
            pixels = cut(frame.y, look.region, cv2.BORDER_CONSTANT)
            strip[:, end - look.width : end] = resize(pixels, (look.width, TILE_HEIGHT))
        output = self._network(strip[None, None])[0, :, :, : ends[-1] // STRIDE]
        rows, columns = np.nonzero(output[0] > np.log(FLOOR / (1 - FLOOR)))
        found = output[:, rows, columns].T
        tile = ends.searchsorted(columns * STRIDE, "right")
        centres = np.column_stack([(columns + 0.5) * STRIDE - (ends - widths)[tile], (rows + 0.5) * STRIDE])
        sides = np.column_stack([widths[tile], np.full(len(tile), TILE_HEIGHT)])
        local = found[:, 1:] + np.tile(centres, 2)
        regions = np.array([look.region for look in looks])[tile]
        boxes = local * np.tile((regions[:, 2:] - regions[:, :2]) / sides, 2) + np.tile(regions[:, :2], 2)
        # A box that touches its tile's border is part of someone, unless the frame ends there too.
        cut_before = (local[:, :2] < 1.5) & (regions[:, :2] > 0)
        cut_after = (local[:, 2:] > sides - 1.5) & (regions[:, 2:] < frame.size)
        cut_off = cut_before | cut_after
        # The one in the middle is kept even if too tall for the tile, so that a track that began on a part can grow.
        whole = ~cut_off[:, 0] & (~cut_off[:, 1] | (np.abs(local[:, 0] + local[:, 2] - sides[:, 0]) < STRIDE))
        boxes, scores = boxes[whole], 1 / (1 + np.exp(-found[whole, 0]))
        return _voted(_distinct(boxes, scores, frame.size), boxes.clip(0, frame.size * 2), scores)


def _voted(best: Floats, boxes: Floats, scores: Floats) -> Floats:
    """Average each box with the near twins that it beat, which takes out much of the jitter."""
    tolerance = 0.12 * (best[:, 3] - best[:, 1])[:, None]
    weights = (np.abs(best[:, None, :4] - boxes).max(-1, initial=0) <= tolerance) * scores**2
    best[:, :4] = weights @ boxes / weights.sum(1, keepdims=True)
    return best


class YoloDetector:
    """A YOLOX or YOLOv8-layout model whose class 0 is a person. The output's shape tells which."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._size = width, height = network.shape[3] or 640, network.shape[2] or 640
        self._grid = np.array([(x, y, s) for s in (8, 16, 32) for y in range(height // s) for x in range(width // s)])
        shape = network.try_out((1, 3, height, width)).shape
        self._yolox = len(shape) == 3 and shape[1] == len(self._grid) and shape[2] >= 6
        if not self._yolox and not (len(shape) == 3 and shape[2] == len(self._grid) and shape[1] >= 5):
            raise UserError(f"{network.path} gives an output of {shape}, which is neither YOLOX's nor YOLOv8's layout")

    def __call__(self, frame: Frame, looks: list[Look]) -> Floats:
        scale = min(self._size[0] / frame.size[0], self._size[1] / frame.size[1])
        width, height = (int(side * scale) & ~1 for side in frame.size)
        planes = np.full((1, 3, self._size[1], self._size[0]), GREY, np.float32)
        planes[0, :, :height, :width] = frame.bgr((0, 0, *frame.size), (width, height)).transpose(2, 0, 1)
        if self._yolox:
            raw = self._network(planes)[0]
            scores = raw[:, 4] * raw[:, 5]
            raw, grid = raw[scores > FLOOR], self._grid[scores > FLOOR]
            centres, sides = (raw[:, :2] + grid[:, :2]) * grid[:, 2:], np.exp(raw[:, 2:4]) * grid[:, 2:]
        else:
            raw = self._network(planes[:, ::-1] / 255)[0].T
            scores = raw[:, 4]
            centres, sides = raw[scores > FLOOR, :2], raw[scores > FLOOR, 2:4]
        boxes = np.hstack([centres - sides / 2, centres + sides / 2]) * np.tile(
            np.divide(frame.size, (width, height)), 2
        )
        return _distinct(boxes, scores[scores > FLOOR], frame.size)
