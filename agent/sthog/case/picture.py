"""The description of the person in a picture that the user brings."""

from pathlib import Path

import numpy as np

from sthog.arrays import Pixels, overlap
from sthog.cues.crops import CHOICE
from sthog.cues.describer import Describer
from sthog.errors import UserError
from sthog.local.entries import describe_crops
from sthog.tracking.boxes import suppress
from sthog.tracking.detector import Detector
from sthog.tracking.scans import Scan
from sthog.tracking.track import SURE_SCORE
from sthog.video.frame import Frame, cut
from sthog.video.recording import read_picture
from sthog.wire.packet import Report

SCAN_HEIGHTS_PX = (64, 128, 256, 512)  # of the picture for the detector, since the person's size is unknown
SHORTEST_PX = 32
WIDEST = 4  # the picture's width over its height
UPRIGHT = 0.6  # the same, of a picture that may be cut to one person already
FILLING = 0.75  # of its height: such a person is whom it is of
INSIDE = 0.7  # of a box: one that lies this far within a larger one is a part of that person


def people_in(path: Path, detector: Detector) -> list[tuple[float, Pixels]]:
    """Each one's place across the picture, from 0 to 1, and crop; from left to right."""
    picture = read_picture(path)
    height, width = picture.shape[:2]
    if height < SHORTEST_PX or not 1 / (2 * WIDEST) <= width / height <= WIDEST:
        raise UserError(f"{path} is {width}x{height}: give the whole person, at least {SHORTEST_PX} px tall")
    frame = Frame.from_bgr(0, 1, picture)
    found = suppress(
        np.concatenate([detector(frame, [Scan((0, 0, *frame.size), px / height)]) for px in SCAN_HEIGHTS_PX])
    )
    boxes = found[found[:, 4] >= SURE_SCORE, :4]
    boxes = boxes[np.argsort(boxes[:, 1] - boxes[:, 3], kind="stable")]
    boxes = boxes[~np.tril(overlap(boxes, boxes)[1] > INSIDE, -1).any(1)]
    if width / height <= UPRIGHT and (not len(boxes) or boxes[0, 3] - boxes[0, 1] >= FILLING * height):
        return [(0.5, picture)]
    if not len(boxes):
        raise UserError(f"nobody is found in {path}: cut it to the person, from head to foot")
    people = []
    for left, top, right, bottom in sorted(boxes.tolist(), key=lambda box: box[0] + box[2]):
        people.append(((left + right) / 2 / width, cut(picture, CHOICE.region((left, top, right, bottom)))))
    return people


def describe_person(crop: Pixels, describer: Describer) -> Report:
    return describe_crops(1, lambda _: crop, describer)
