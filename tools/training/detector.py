"""Train the person detector from YOLOX-Nano: `python -m tools.training.detector --help`."""

import argparse
import copy
import pickle
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from .common import Scaled, export, fit
from .mosaics import Mosaics
from .photos import Photo
from .yolox import Body, Conv, Head, read_convolutions

STRIDES = (8, 16, 32)
BATCHES = [(12, 192, 160)] * 3 + [(4, 320, 288)]  # pictures, width, height
YUV_TO_BGR = torch.tensor([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
BOX_WEIGHT, MEMORY_WEIGHT = 5.0, 6.0


class Detector(nn.Module):
    """Each 2 x 2 block's four luma and two chroma values in; YOLOX's undecoded rows for one class out."""

    def __init__(self, start: Path) -> None:
        super().__init__()
        weights = read_convolutions(start)
        self.body, self.heads = Body(weights), nn.ModuleList(Head(weights) for _ in STRIDES)
        stem = self.body.early[0]
        mixed = torch.einsum("opcyx,cd->opdyx", stem.kernel().detach().unflatten(1, (4, 3)), YUV_TO_BGR)
        stem.kernel = Scaled(torch.cat([mixed[:, :, 0], mixed[:, :, 1:].sum(1)], 1))
        self.register_buffer("black", torch.tensor([16.0] * 4 + [128] * 2).view(6, 1, 1))
        # The finest level costs most, and one branch can do both its jobs.
        self.heads[0].class_branch = None
        self.heads[0].person = Conv(iter([(torch.randn(1, 64, 1, 1) * 0.02, torch.zeros(1))]), activated=False)
        self.body.early.requires_grad_(False)  # edges and textures have nothing to learn here

    def rows(self, features: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([head(x).flatten(2) for head, x in zip(self.heads, features, strict=True)], 2).transpose(1, 2)

    def forward(self, blocks: torch.Tensor) -> torch.Tensor:
        rows = self.rows(self.body(self.body.early(blocks - self.black)))
        return torch.cat([rows[..., :4], rows[..., 4:].sigmoid()], 2)


def blocks_of(photos: list[Photo]) -> torch.Tensor:
    height, width = photos[0].pixels.shape[:2]
    planes = np.stack([cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2YUV_I420) for photo in photos])
    luma = [planes[:, row:height:2, column::2] for column in (0, 1) for row in (0, 1)]
    chroma = planes[:, height:].reshape(-1, 2, height // 2, width // 2)
    return torch.from_numpy(np.stack([*luma, chroma[:, 0], chroma[:, 1]], -1)).permute(0, 3, 1, 2).float()


def decode(rows: torch.Tensor, photo: Photo) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Boxes, scores, and each cell's middle and stride."""
    height, width = photo.pixels.shape[:2]
    grid = torch.tensor([(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)])
    middles, reach = (rows[..., :2] + grid[:, :2]) * grid[:, 2:], rows[..., 2:4].clamp(max=6).exp() * grid[:, 2:] / 2
    cells = torch.cat([(grid[:, :2] + 0.5) * grid[:, 2:], grid[:, 2:]], 1)
    return torch.cat([middles - reach, middles + reach], -1), rows[..., 4:].sigmoid().prod(-1), cells


def iou(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    shared = (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0).prod(-1)
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared + 1e-6)


def inside(cells: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    return ((cells[:, :2] > boxes[:, None, :2]) & (cells[:, :2] < boxes[:, None, 2:])).all(-1)


@torch.no_grad()
def assign(boxes: torch.Tensor, scores: torch.Tensor, cells: torch.Tensor, people: torch.Tensor) -> torch.Tensor:
    """For each cell, the person that it must find, or -1: each takes the cells that fit best (YOLOX's SimOTA)."""
    if not len(people):
        return torch.full((len(cells),), -1)
    near = ((cells[:, :2] - (people[:, None, :2] + people[:, None, 2:]) / 2).abs() < 2.5 * cells[:, 2:]).all(-1)
    within = inside(cells, people)
    fits = iou(people[:, None], boxes) * (near | within)
    cost = -0.5 * (scores + 1e-8).log() - 3 * (fits + 1e-8).log() + 100 * ~(near & within)
    wanted = fits.topk(10).values.sum(1).long().clamp(min=1)
    taken = cost <= cost.topk(10, largest=False).values.gather(1, wanted[:, None] - 1)
    return torch.where(taken.any(0), cost.masked_fill(~taken, torch.inf).argmin(0), -1)


def detection_loss(rows: torch.Tensor, photos: list[Photo]) -> torch.Tensor:
    """Teaches boxes to overlap their people, and the score to be that overlap."""
    boxes, scores, cells = decode(rows, photos[0])
    owners, truths, counted = [], [], []
    for photo, own_boxes, own_scores in zip(photos, boxes.detach(), scores.detach(), strict=True):
        people, doubtful = torch.from_numpy(photo.boxes), torch.from_numpy(photo.doubtful)
        owners.append(owner := assign(own_boxes, own_scores, cells, people))
        truths.append(people[owner[owner >= 0]])
        part = iou(doubtful[:, None], own_boxes) > 0.3
        counted.append((owner >= 0) | ~(part | inside(cells, doubtful) & (cells[:, 2] == STRIDES[0])).any(0))
    positive = torch.stack(owners) >= 0
    fits = iou(boxes[positive], torch.cat(truths))
    wanted = torch.zeros_like(scores).masked_scatter(positive, fits.detach())
    wrong = nn.functional.binary_cross_entropy(scores, wanted, torch.stack(counted).float(), reduction="sum")
    return (1.5 * wrong + BOX_WEIGHT * (1 - fits**2).sum()) / positive.sum().clamp(min=20)


def average_precision(model: Detector, photos: list[Photo]) -> float:
    """At an overlap of 0.5."""
    found = []
    for photo in photos:
        boxes, scores, _ = decode(model.rows(model.body(model.body.early(blocks_of([photo]) - model.black)))[0], photo)
        sized = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], 1)
        people, doubtful = torch.from_numpy(photo.boxes), torch.from_numpy(photo.doubtful)
        for best in cv2.dnn.NMSBoxes(sized.numpy(), scores.numpy(), 0.05, 0.5):
            fits = iou(people, boxes[best])
            if len(fits) and fits.max() > 0.5:
                people = people[torch.arange(len(people)) != fits.argmax()]
                found.append((float(scores[best]), 1))
            elif not (iou(doubtful, boxes[best]) > 0.3).any():
                found.append((float(scores[best]), 0))
    hits = np.array(sorted(found, reverse=True))[:, 1]
    return 100 * (hits * hits.cumsum() / np.arange(1, len(hits) + 1)).sum() / sum(len(p.boxes) for p in photos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="from tools.training.gather")
    parser.add_argument("--start", type=Path, required=True, help="YOLOX-Nano's ONNX export")
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints; a rerun carries on")
    parser.add_argument("--out", type=Path, default=Path("models/detector.onnx"))
    parser.add_argument("--steps", type=int, default=7000)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    photos = pickle.loads(args.photos.read_bytes())
    training, spare = Mosaics([p for n, p in enumerate(photos) if n % 25], None), Mosaics(photos[::25], 1)
    held_out = [spare.picture(256, 192) for _ in range(300)]
    model = Detector(args.start).to(memory_format=torch.channels_last)
    original = copy.deepcopy(model.body).requires_grad_(False)

    def loss() -> torch.Tensor:
        count, *size = BATCHES[training.rng.integers(len(BATCHES))]
        batch = [training.picture(*size) for _ in range(count)]
        early = model.body.early(blocks_of(batch) - model.black)
        features = model.body(early)
        # So few photos would make it forget the many that it first learned from.
        drift = sum((new - old).square().mean() / old.var() for new, old in zip(features, original(early), strict=True))
        return detection_loss(model.rows(features), batch) + MEMORY_WEIGHT * drift / len(STRIDES)

    def save() -> str:
        export(model, blocks_of(held_out[:1]), {2: "rows", 3: "columns"}, args.out, sthog="detector yuv blocks")
        return f"held-out average precision {average_precision(model, held_out):.1f}"

    fit(model, loss, save, steps=args.steps, rate=1.5e-3, checkpoint=args.work / "detector.pt")


if __name__ == "__main__":
    main()
