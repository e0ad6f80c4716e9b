"""Photos with people's boxes, read from the usual label formats and completed by a teacher."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import torch
from transformers import DetrForObjectDetection

from .common import IMAGENET_MEAN, IMAGENET_SPREAD, Floats, Picture, pictures_in

LONGEST_SIDE_PX = 640
SURE_SCORE, DOUBTFUL_SCORE = 0.95, 0.5
COCO_PERSON, COCO_ANIMALS = 1, range(16, 26)
VIDEO_STEP = 3  # frames; neighbours teach nothing new


def as_boxes(rows: object) -> Floats:
    return np.array(rows, np.float32).reshape(-1, 4)


@dataclass
class Photo:
    pixels: Picture
    boxes: Floats = field(default_factory=lambda: as_boxes([]))  # left, top, right, bottom
    doubtful: Floats = field(default_factory=lambda: as_boxes([]))  # may be people: neither rewarded nor punished
    cutouts: list[Picture] = field(default_factory=list)  # B, G, R and a mask of 0 or 1
    animals: list[Picture] = field(default_factory=list)  # cut out likewise

    def shrunk(self) -> "Photo":
        scale = min(LONGEST_SIDE_PX / max(self.pixels.shape), 1)
        pixels = cv2.resize(self.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return replace(self, pixels=pixels, boxes=self.boxes * scale, doubtful=self.doubtful * scale)


def _cutout(picture: Picture, mask: Picture) -> Picture:
    x, y, width, height = cv2.boundingRect(mask)
    return np.dstack([picture, mask])[y : y + height, x : x + width].copy()


def _corners(rows: object) -> Floats:
    boxes = as_boxes(rows)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def read_voc(folder: Path) -> Iterator[Photo]:
    """Pair each Pascal VOC file with the picture of the same name that lies nearest to it."""
    pictures = pictures_in(folder)
    for label in sorted(folder.rglob("*.xml")):
        people = [o for o in ElementTree.parse(label).iter("object") if o.findtext("name") == "person"]
        boxes = [[float(o.findtext(f"bndbox/{k}", "0")) for k in ("xmin", "ymin", "xmax", "ymax")] for o in people]
        for path in (p for p in pictures if p.stem == label.stem and label.parent.parent in p.parents):
            yield Photo(cv2.imread(str(path)), as_boxes(boxes))


def read_coco(label: Path) -> Iterator[Photo]:
    """Read a COCO instances file whose pictures lie under the folder above it."""
    content = json.loads(label.read_text())
    pictures = {p.name: p for p in pictures_in(label.parent.parent)}
    for image in (image for image in content["images"] if image["file_name"] in pictures):
        picture = cv2.imread(str(pictures[image["file_name"]]))
        things = [a for a in content["annotations"] if a["image_id"] == image["id"]]
        people, crowds = ([a for a in things if (a["category_id"], a["iscrowd"]) == (COCO_PERSON, n)] for n in (0, 1))
        animals = [a for a in things if a["category_id"] in COCO_ANIMALS and not a["iscrowd"]]
        boxes = (_corners([a["bbox"] for a in group]) for group in (people, crowds))
        yield Photo(picture, *boxes, _outlined(picture, people), _outlined(picture, animals))


def _outlined(picture: Picture, annotations: list[dict]) -> list[Picture]:
    """Cutouts of those that are in one piece."""
    whole = (np.rint(a["segmentation"]).astype(np.int32) for a in annotations if len(a["segmentation"]) == 1)
    blank = np.zeros(picture.shape[:2], np.uint8)
    return [_cutout(picture, cv2.fillPoly(blank.copy(), outline.reshape(1, -1, 2), 1)) for outline in whole]


def read_yolo(images: Path, labels: Path) -> Iterator[Photo]:
    for path in pictures_in(images):
        label, picture = (labels / path.relative_to(images)).with_suffix(".txt"), cv2.imread(str(path))
        rows = [line.split() for line in label.read_text().splitlines()] if label.exists() else []
        middles, sides = np.hsplit(as_boxes([row[1:5] for row in rows if row[:1] == ["0"]]), 2)
        yield Photo(picture, as_boxes(np.c_[middles - sides / 2, middles + sides / 2] * (picture.shape[1::-1] * 2)))


def read_masks(images: Path, masks: Path) -> Iterator[Photo]:
    """Read pictures whose masks, in the same order, give each person a value of their own."""
    for path, mask_path in zip(pictures_in(images), pictures_in(masks), strict=True):
        picture, labels = cv2.imread(str(path)), cv2.imread(str(mask_path), cv2.IMREAD_GRAYSCALE)
        people = [(labels == value).astype(np.uint8) for value in np.unique(labels)[1:]]
        boxes = _corners([cv2.boundingRect(mask) for mask in people])
        yield Photo(picture, boxes, cutouts=[_cutout(picture, mask) for mask in people])


def read_frames(source: Path) -> Iterator[Photo]:
    """Every few frames of a video, or of a folder of them."""
    if source.is_dir():
        yield from (Photo(cv2.imread(str(path))) for path in pictures_in(source)[::VIDEO_STEP])
        return
    with av.open(source) as video:
        yield from (Photo(frame.to_ndarray(format="bgr24")) for frame in list(video.decode(video=0))[::VIDEO_STEP])


def shared_area(a: Floats, b: Floats) -> Floats:
    return (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)


def area(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(-1)


class Labeller:
    """DETR, to box the people that labels leave out. It is slow, but good at the seated and the half hidden."""

    def __init__(self) -> None:
        self._model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
        self._model.to(memory_format=torch.channels_last)

    def people(self, picture: Picture) -> tuple[Floats, Floats]:
        scale = LONGEST_SIDE_PX / max(picture.shape)
        rgb = cv2.resize(picture, None, fx=scale, fy=scale)[None, ..., ::-1] / np.float32(255)
        with torch.inference_mode():
            output = self._model(torch.from_numpy((rgb - IMAGENET_MEAN) / IMAGENET_SPREAD).permute(0, 3, 1, 2))
        middles, sides = np.hsplit(output.pred_boxes[0].numpy(), 2)
        boxes = np.c_[middles - sides / 2, middles + sides / 2] * (picture.shape[1::-1] * 2)
        return as_boxes(boxes), output.logits[0].softmax(1)[:, 1].numpy()

    def complete(self, photo: Photo) -> Photo:
        """Add the people that it is sure of, and mark as doubtful those that it half sees."""
        found, scores = self.people(photo.pixels)
        boxes, doubtful = photo.boxes, photo.doubtful
        for place in np.argsort(-scores)[: np.count_nonzero(scores > DOUBTFUL_SCORE)]:
            box = found[place : place + 1]
            shared = shared_area(box, boxes)[0]
            if (shared / (area(box) + area(boxes) - shared)).max(initial=0) > 0.45:
                continue
            if scores[place] > SURE_SCORE and (shared / area(box)).max(initial=0) < 0.8:
                boxes = np.r_[boxes, box]
            else:
                doubtful = np.r_[doubtful, box]
        return replace(photo, boxes=boxes, doubtful=doubtful)
