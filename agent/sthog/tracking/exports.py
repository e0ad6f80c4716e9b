"""Users' own detectors: the usual ONNX exports of the YOLO family, told apart by what they make of a test picture."""

import enum
from collections.abc import Sequence

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels, overlap
from sthog.errors import UserError
from sthog.network import Network
from sthog.tracking.boxes import LEAST_SCORE, cornered, decode_grid, grid, suppress
from sthog.tracking.scans import Scan
from sthog.video.frame import GREY, Frame

USUAL_SIDE_PX = 640  # for a model that takes any size
COCO_CLASSES = 80
ANCHORS = 3  # of YOLOv5, in each cell


class Layout(enum.Enum):
    YOLOX = enum.auto()  # for each cell: offsets, log sizes, objectness, classes
    YOLOX_DECODED = enum.auto()  # for each cell: middle, size, objectness, classes
    YOLOV5 = enum.auto()  # the same for each anchor
    YOLOV8 = enum.auto()  # middle, size and classes, each for all cells
    YOLOV8_TRANSPOSED = enum.auto()
    SUPPRESSED = enum.auto()  # for each object: corners, score, class


def _layout_of(output: Floats, size: tuple[int, int]) -> Layout | None:
    cells = grid(size)
    if output.ndim != 2 or not np.isfinite(output).all():
        return None
    rows, columns = output.shape
    if columns == len(cells) and rows > 4:
        return Layout.YOLOV8 if _are_scores(output[4:]) else None
    if columns == 6 and _are_objects(output):
        return Layout.SUPPRESSED
    if columns < 6 or not _are_scores(output[:, 4:]):
        return None
    if rows == ANCHORS * len(cells):
        return Layout.YOLOV5
    if rows == len(cells) and columns == 4 + COCO_CLASSES:
        return Layout.YOLOV8_TRANSPOSED
    if rows == len(cells):  # offsets are a few cells at most, whereas middles run across the picture
        return Layout.YOLOX_DECODED if output[:, :2].max() > 0.25 * max(size) else Layout.YOLOX
    return None


def _are_scores(values: Floats) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _are_objects(rows: Floats) -> bool:
    """Whole classes, and corners that are in order and in pixels."""
    likely = rows[rows[:, 4] > LEAST_SCORE]
    corners = (likely[:, 2:4] >= likely[:, :2]).all() and (likely[:, 2:4].max(1, initial=0) > 2).all()
    return bool(_are_scores(rows[:, 4]) and (rows[:, 5] % 1 == 0).all() and corners)


def _test_picture(size: tuple[int, int]) -> tuple[Pixels, Floats]:
    """A walking figure, and its box."""
    picture, unit = np.full((size[1], size[0], 3), 190, np.uint8), min(size) / 160
    legs, coat, skin = (90, 50, 30), (40, 40, 130), (120, 150, 200)
    strokes = [
        *(
            (start, end, 9, legs)
            for start, end in [((-3, 2), (-8, 26)), ((-8, 26), (-15, 48)), ((3, 2), (9, 25)), ((9, 25), (10, 48))]
        ),
        *(
            (start, end, 6, coat)
            for start, end in [
                ((-10, -30), (-15, -13)),
                ((-15, -13), (-17, 1)),
                ((10, -30), (14, -13)),
                ((14, -13), (19, -1)),
            ]
        ),
        ((0, -26), (0, -4), 20, coat),
        ((0, -48), (0, -47), 12, (30, 30, 30)),
        ((1, -45), (1, -42), 10, skin),
    ]
    middle = np.array(size) / 2
    for start, end, width, colour in strokes:
        ends = (middle + unit * np.array([start, end])).astype(int).tolist()
        cv2.line(picture, ends[0], ends[1], colour, max(round(width * unit), 1), cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), unit / 2), np.tile(middle, (1, 2)) + unit * np.array([-20, -54, 22, 53])


class ExportedDetector:
    """Class 0 must be a person. It sees the picture whole, at the size that it was exported for."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._size = width, height = network.shape[3] or USUAL_SIDE_PX, network.shape[2] or USUAL_SIDE_PX
        network.try_out((1, 3, height, width))
        picture, figure = _test_picture(self._size)
        output = self._run(picture, rgb=True)
        if (layout := _layout_of(output, self._size)) is None:
            raise UserError(
                f"{network.path} gives an output of {output.shape}, which is not understood: it must be a YOLOX, "
                "YOLOv5 or YOLOv8 export, or give rows of left, top, right, bottom, score and class in pixels"
            )
        self._layout, self._rgb = layout, layout not in (Layout.YOLOX, Layout.YOLOX_DECODED)

        def score(rgb: bool) -> float:
            found = self._people(self._run(picture, rgb=rgb))
            return float(found[overlap(found[:, :4], figure)[0][:, 0] > 0.6, 4].max(initial=0))

        # YOLOX takes B, G, R up to 255 and the others R, G, B up to 1, but an export's layout need not be its family's.
        self._rgb ^= score(not self._rgb) > score(self._rgb) + LEAST_SCORE

    def _run(self, picture: Pixels, *, rgb: bool) -> Floats:
        planes = picture.transpose(2, 0, 1)[None].astype(np.float32)
        output = self._network(planes[:, ::-1] / 255 if rgb else planes)
        return output[0] if output.ndim == 3 and len(output) == 1 else output

    def _people(self, output: Floats) -> Floats:
        match self._layout:
            case Layout.YOLOX:
                return decode_grid(output, self._size)
            case Layout.YOLOX_DECODED | Layout.YOLOV5:
                return cornered(output[:, :2], output[:, 2:4], output[:, 4] * output[:, 5])
            case Layout.YOLOV8 | Layout.YOLOV8_TRANSPOSED:
                rows = output.T if self._layout is Layout.YOLOV8 else output
                return cornered(rows[:, :2], rows[:, 2:4], rows[:, 4])
            case Layout.SUPPRESSED:
                people: Floats = output[output[:, 5] == 0, :5]
                return people

    def __call__(self, frame: Frame, scans: Sequence[Scan]) -> Floats:
        left, top, right, bottom = region = scans[0].region
        scale = min(self._size[0] / (right - left), self._size[1] / (bottom - top))
        width, height = (max(int(side * scale), 1) for side in (right - left, bottom - top))
        picture = np.full((self._size[1], self._size[0], 3), GREY, np.uint8)
        picture[:height, :width] = frame.bgr(region, (width, height))
        found = self._people(self._run(picture, rgb=self._rgb)).astype(float)
        found[:, :4] = (found[:, :4] / scale + (left, top) * 2).clip(region[:2] * 2, region[2:] * 2)
        return suppress(found)
