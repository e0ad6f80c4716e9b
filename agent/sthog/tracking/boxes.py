"""From a network's many overlapping guesses to one box for each person."""

import functools

import cv2
import numpy as np

from sthog.arrays import Floats, overlap

STRIDES = (8, 16, 32)
LEAST_SCORE = 0.15  # weaker boxes are no use even to a track that expects one
SAME_PERSON_IOU = 0.5
TWIN_IOU = 0.7
LEAST_SIDE_PX = 3
MOST_GUESSES = 2000


@functools.lru_cache(32)
def grid(size: tuple[int, int]) -> Floats:
    """Column, row and stride of each cell, in the order of a YOLO's output."""
    levels = [np.indices((size[1] // s, size[0] // s)).reshape(2, -1)[::-1].T for s in STRIDES]
    return np.vstack(
        [np.c_[cells, np.full(len(cells), s)] for cells, s in zip(levels, STRIDES, strict=True)], dtype=float
    )


def cornered(middles: Floats, sides: Floats, scores: Floats) -> Floats:
    return np.hstack([middles - sides / 2, middles + sides / 2, scores[:, None]])


def decode_grid(rows: Floats, size: tuple[int, int]) -> Floats:
    """YOLOX's undecoded rows as corners and the score of class 0."""
    scores = rows[:, 4] * rows[:, 5]
    kept = np.flatnonzero(scores > LEAST_SCORE)
    rows, cells = rows[kept], grid(size)[kept]
    sides = np.exp(rows[:, 2:4].clip(max=10)) * cells[:, 2:]
    return cornered((rows[:, :2] + cells[:, :2]) * cells[:, 2:], sides, scores[kept])


def suppress(found: Floats) -> Floats:
    """The best box of each cluster, averaged with its near twins, which takes out much of the jitter."""
    found = found[(found[:, 4] > LEAST_SCORE) & ((found[:, 2:4] - found[:, :2]).min(1) >= LEAST_SIDE_PX)]
    found = found[np.argsort(-found[:, 4], kind="stable")[:MOST_GUESSES]]
    boxes, scores = found[:, :4], found[:, 4]
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    best = np.array(cv2.dnn.NMSBoxes(sized.tolist(), scores.tolist(), 0, SAME_PERSON_IOU), int)
    weights = (overlap(boxes[best], boxes)[0] > TWIN_IOU) * scores**2
    return np.column_stack([weights @ boxes / weights.sum(1, keepdims=True), scores[best]])
