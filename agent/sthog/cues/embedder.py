"""Person crops to appearance vectors, by the built-in network or a user's."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels, unit
from sthog.errors import UserError
from sthog.models import builtin
from sthog.network import Network

GAIN = (1 / (255 * np.array([0.229, 0.224, 0.225], np.float32)))[:, None, None]
OFFSET = np.array([0.485 / 0.229, 0.456 / 0.224, 0.406 / 0.225], np.float32)[:, None, None]
LONGEST_VECTOR = 4096


class Embedder:
    """Takes any model with the usual re-identification input: RGB on ImageNet's scale."""

    def __init__(self, path: Path | None = None) -> None:
        self._network = Network(path or builtin("embedder.onnx"))
        self._batch, _, height, width = self._network.shape
        self.size = (width or 128, height or 256)
        self.digest = self._network.digest
        output = self._network.try_out((self._batch or 1, 3, self.size[1], self.size[0]))
        if output[0].squeeze().ndim != 1 or output[0].size > LONGEST_VECTOR or self.size[0] % 2 or self.size[1] % 2:
            raise UserError(f"{path} must turn a crop of even size into one vector of at most {LONGEST_VECTOR} values")

    def __call__(self, crops: Sequence[Pixels]) -> Floats:
        planes = np.array([cv2.split(crop)[::-1] for crop in crops], np.float32) * GAIN - OFFSET
        size = self._batch or 1  # one at a time is as fast on one core, and keeps the arena small
        if len(planes) % size:
            planes = np.resize(planes, (len(planes) // size * size + size, *planes.shape[1:]))
        vectors = [self._network(planes[n : n + size]).reshape(size, -1) for n in range(0, len(planes), size)]
        return unit(np.nan_to_num(np.concatenate(vectors)[: len(crops)]))
