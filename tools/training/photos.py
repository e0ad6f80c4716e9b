"""Photos with people's boxes, read from the usual label formats and completed by a teacher."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from .common import Floats, Picture, load_teacher, pictures_in

TEACHER_SIDE = 416
TEACHER_GRID = np.array([(x, y, s) for s in (8, 16, 32) for y in range(416 // s) for x in range(416 // s)])


@dataclass
class Photo:
    pixels: Picture
    boxes: Floats  # left, top, right, bottom
    doubtful: Floats  # may be people: neither rewarded nor punished


def as_boxes(rows: object) -> Floats:
    return np.array(rows, np.float32).reshape(-1, 4)


def read_voc(folder: Path) -> Iterator[tuple[Path, Floats]]:
    """Pair each Pascal VOC file with the picture of the same name that lies nearest to it."""
    pictures = pictures_in(folder)
    for label in sorted(folder.rglob("*.xml")):
        near = [p for p in pictures if p.stem == label.stem and label.parent.parent in p.parents]
        people = [o for o in ElementTree.parse(label).iter("object") if o.findtext("name") == "person"]
        boxes = [[float(o.findtext(f"bndbox/{k}", "0")) for k in ("xmin", "ymin", "xmax", "ymax")] for o in people]
        for path in near:
            yield path, as_boxes(boxes)


def read_coco(label: Path) -> Iterator[tuple[Path, Floats]]:
    """Read a COCO instances file whose pictures lie under the folder above it."""
    content = json.loads(label.read_text())
    pictures = {p.name: p for p in pictures_in(label.parent.parent)}
    for image in content["images"]:
        people = [a for a in content["annotations"] if a["image_id"] == image["id"] and a["category_id"] == 1]
        if image["file_name"] in pictures and not any(a["iscrowd"] for a in people):
            boxes = as_boxes([a["bbox"] for a in people])
            boxes[:, 2:] += boxes[:, :2]
            yield pictures[image["file_name"]], boxes


def read_yolo(images: Path, labels: Path) -> Iterator[tuple[Path, Floats]]:
    for path in pictures_in(images):
        label = (labels / path.relative_to(images)).with_suffix(".txt")
        rows = [line.split() for line in label.read_text().splitlines()] if label.exists() else []
        centred = as_boxes([row[1:5] for row in rows if row[:1] == ["0"]])
        size = np.tile(cv2.imread(str(path)).shape[1::-1], 2)
        yield path, as_boxes(np.c_[centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2] * size)


def read_masks(images: Path, masks: Path) -> Iterator[tuple[Path, list[Picture]]]:
    """Read pictures whose masks, in the same order, give each person a value of their own."""
    for path, mask_path in zip(pictures_in(images), pictures_in(masks), strict=True):
        labels = cv2.imread(str(mask_path), cv2.IMREAD_GRAYSCALE)
        yield path, [(labels == value).astype(np.uint8) for value in np.unique(labels)[1:]]


def shared_area(a: Floats, b: Floats) -> Floats:
    return (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)


def area(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(-1)


class Teacher:
    """A YOLOX model at 416 px, to box the bystanders that labels leave out."""

    def __init__(self, path: Path) -> None:
        self._run = load_teacher(path)

    def people(self, picture: Picture) -> tuple[Floats, Floats]:
        scale = TEACHER_SIDE / max(picture.shape[:2])
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        square = np.full((TEACHER_SIDE, TEACHER_SIDE, 3), 114, np.float32)
        square[: small.shape[0], : small.shape[1]] = small
        raw = self._run(square.transpose(2, 0, 1)[None])[0]
        size = np.exp(raw[:, 2:4]) * TEACHER_GRID[:, 2:] / scale
        corner = (raw[:, :2] + TEACHER_GRID[:, :2]) * TEACHER_GRID[:, 2:] / scale - size / 2
        scores = raw[:, 4] * raw[:, 5]
        best = np.array(cv2.dnn.NMSBoxes(np.c_[corner, size], scores, 0.2, 0.45), int)
        return as_boxes(np.c_[corner, corner + size][best]), scores[best]

    def complete(self, picture: Picture, boxes: Floats) -> Photo:
        """Add the people the teacher is sure of, and mark as doubtful what it half sees, also close up."""
        found, scores = self.people(picture)
        new = (shared_area(found, boxes) / area(found)[:, None]).max(1, initial=0) < 0.5
        doubtful = [found[new & (scores <= 0.6)]]
        height, width = (int(side * 0.55) for side in picture.shape[:2])
        for top in (0, picture.shape[0] - height):
            for left in (0, picture.shape[1] - width):
                small, small_scores = self.people(picture[top : top + height, left : left + width])
                small = small[small_scores > 0.35] + np.float32([left, top, left, top])
                doubtful.append(small[(shared_area(small, boxes) / area(small)[:, None]).max(1, initial=0) < 0.5])
        return Photo(picture, np.r_[boxes, found[new & (scores > 0.6)]], np.concatenate(doubtful))

    def is_upright(self, photo: Photo) -> bool:
        """Some sets hold turned copies of their photos. In those the teacher misses even the large people."""
        large = photo.boxes[area(photo.boxes) > 0.01 * photo.pixels[..., 0].size]
        if not len(large):
            return True
        found, scores = self.people(photo.pixels)
        sides = large[:, 2:] - large[:, :2]
        seen = (shared_area(large, found[scores > 0.55]) / area(large)[:, None] > 0.6).any()
        return bool(seen and (sides[:, 1] > sides[:, 0]).any())

    def box_crops(self, crops: list[Picture]) -> Iterator[Photo]:
        """Find the tight box in loose crops of one person each, 24 crops to a sheet."""
        for start in range(0, len(crops) - 23, 24):
            group = [cv2.resize(crop, (52, 128)) for crop in crops[start : start + 24]]
            found, scores = self.people(np.vstack([np.hstack(group[row : row + 8]) for row in (0, 8, 16)]))
            for number, crop in enumerate(group):
                cell = as_boxes([0, 0, 52, 128]) + np.tile([52 * (number % 8), 128 * (number // 8)], 2)
                inside = shared_area(found, cell)[:, 0] / area(found) > 0.6
                if inside.sum() == 1 and scores[inside][0] > 0.6:
                    box = as_boxes(found[inside] - np.tile(cell[0, :2], 2)).clip(0, [52, 128, 52, 128])
                    if box[0, 3] - box[0, 1] > 96:
                        yield Photo(crop, box, as_boxes([]))
