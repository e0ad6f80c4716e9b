"""Train the person detector: `python -m tools.training.detector --help`."""

import argparse
import pickle
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from tqdm import tqdm

from .common import BACKBONE, Picture, export, fit, pictures_in
from .mosaics import SIDE, STRIDE, Mosaics, targets
from .photos import Photo, Teacher, as_boxes, read_coco, read_masks, read_voc, read_yolo


def separable(channels: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels, bias=False),
        nn.BatchNorm2d(channels),
        nn.Conv2d(channels, channels, 1, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(),
    )


class Detector(nn.Module):
    """Grey levels in; per 8 px cell, a score's logit and the box's corners relative to the cell's centre.

    Nothing pools over the whole picture, so tiles of a mosaic do not disturb each other.
    """

    def __init__(self) -> None:
        super().__init__()
        net = timm.create_model(BACKBONE, pretrained=True, in_chans=1)
        self.fine = nn.Sequential(net.conv_stem, net.bn1, *net.blocks[:2])
        self.coarse = net.blocks[2]
        self.lift = nn.Sequential(nn.Conv2d(96, 64, 1, bias=False), nn.BatchNorm2d(64), nn.Upsample(scale_factor=2))
        self.head = nn.Sequential(separable(64, 3), separable(64, 3), nn.Conv2d(64, 5, 1))
        with torch.no_grad():
            self.head[-1].weight *= 0.1
            self.head[-1].bias[:] = torch.tensor([-3.5, -0.5, -1.2, 0.5, 1.2])
        self.register_buffer("units", torch.tensor([1.0, 20, 20, 20, 20]).view(5, 1, 1))

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        fine = self.fine((grey - 114) / 58)
        return self.head(fine + self.lift(self.coarse(fine))) * self.units


def detection_loss(output: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Generalised IoU on the boxes, and a focal loss that teaches the score to be that IoU."""
    person = wanted[:, 0] == 1
    made, true = (t[:, 1:].permute(0, 2, 3, 1)[person] for t in (output, wanted))
    size = lambda low, high: (high - low).clamp(min=0).prod(1)  # noqa: E731
    shared = size(made[:, :2].maximum(true[:, :2]), made[:, 2:].minimum(true[:, 2:]))
    hull = size(made[:, :2].minimum(true[:, :2]), made[:, 2:].maximum(true[:, 2:]))
    union = size(made[:, :2], made[:, 2:]) + size(true[:, :2], true[:, 2:]) - shared
    quality = torch.zeros_like(wanted[:, 0]).masked_scatter(person, (shared / union).detach().sqrt())
    focal = nn.functional.binary_cross_entropy_with_logits(output[:, 0], quality, reduction="none")
    focal = focal * (output[:, 0].sigmoid() - quality).abs().clamp(min=1e-6) ** 1.5 * (wanted[:, 0] >= 0)
    return (focal.sum() + 1.5 * (2 - shared / union - union / hull).sum()) / person.sum().clamp(min=1)


def gather(args: argparse.Namespace) -> tuple[list[Photo], list[Photo], list[Picture]]:
    teacher = Teacher(args.teacher)
    labelled = [
        *(pair for folder in args.voc for pair in read_voc(folder)),
        *(pair for label in args.coco for pair in read_coco(label)),
        *(pair for images, labels in args.yolo for pair in read_yolo(images, labels)),
        *((path, as_boxes([])) for folder in args.unlabelled for path in pictures_in(folder)),
    ]
    cutouts = []
    for path, masks in (pair for folders in args.masks for pair in read_masks(*folders)):
        picture, boxes = cv2.imread(str(path)), [cv2.boundingRect(mask) for mask in masks]
        labelled.append((path, as_boxes([(x, y, x + w, y + h) for x, y, w, h in boxes])))
        cutouts += [np.dstack([picture, m])[y : y + h, x : x + w] for m, (x, y, w, h) in zip(masks, boxes, strict=True)]
    photos = []
    for path, boxes in tqdm(labelled, "photos", mininterval=30):
        picture = cv2.imread(str(path))
        scale = min(720 / max(picture.shape), 1)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        photos.append(teacher.complete(picture, boxes * scale))
    photos = list(filter(teacher.is_upright, photos))
    crops = [cv2.imread(str(path)) for folder in args.crops for path in pictures_in(folder)]
    return photos, list(teacher.box_crops(crops)), [c for c in cutouts if len(c) > 100]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    many = {"type": Path, "action": "append", "default": []}
    parser.add_argument("--voc", **many, help="a folder of pictures and Pascal VOC files")
    parser.add_argument("--coco", **many, help="a COCO instances file")
    parser.add_argument("--yolo", **many, nargs=2, metavar=("IMAGES", "LABELS"), help="class 0 is a person")
    parser.add_argument("--masks", **many, nargs=2, metavar=("IMAGES", "MASKS"), help="people to cut out and paste")
    parser.add_argument("--crops", **many, help="a folder of crops of one person each")
    parser.add_argument("--unlabelled", **many, help="a folder of pictures for the teacher to label")
    parser.add_argument("--teacher", type=Path, required=True, help="a YOLOX ONNX model for 416 px")
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints; a rerun carries on")
    parser.add_argument("--out", type=Path, default=Path("models/detector.onnx"))
    parser.add_argument("--steps", type=int, default=25000)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    args.work.mkdir(parents=True, exist_ok=True)
    if not (cache := args.work / "photos.pickle").exists():
        cache.write_bytes(pickle.dumps(gather(args)))
    photos, crops, cutouts = pickle.loads(cache.read_bytes())
    print(
        f"{len(photos)} photos, {sum(len(p.boxes) for p in photos)} boxes, {len(crops)} crops, {len(cutouts)} cutouts"
    )

    def batch(mosaics: Mosaics, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        made = [mosaics.picture() for _ in range(size)]
        pixels = torch.from_numpy(np.stack([m.pixels for m in made]))[:, None].float()
        return pixels.to(memory_format=torch.channels_last), torch.from_numpy(np.stack([targets(m) for m in made]))

    def loss(pixels: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return detection_loss(model(pixels), wanted)

    model = Detector().to(memory_format=torch.channels_last)
    training = Mosaics([p for n, p in enumerate(photos) if n % 40], crops, cutouts, seed=None)
    held_out = batch(Mosaics(photos[::40], [], [], seed=1), 128)
    fit(
        model,
        lambda: loss(*batch(training, 24)),
        lambda: f"held-out loss {loss(*held_out):.3f}",
        steps=args.steps,
        rate=2e-3,
        checkpoint=args.work / "detector.pt",
    )
    export(model, torch.zeros(1, 1, SIDE, SIDE), {2: "height", 3: "width"}, f"detector stride {STRIDE}", args.out)


if __name__ == "__main__":
    main()
