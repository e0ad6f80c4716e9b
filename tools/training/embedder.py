"""Train the appearance embedding: `python -m tools.training.embedder --help`."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from tqdm import trange

from .common import BACKBONE, Floats, Picture, damage, export, fit, load_teacher, pictures_in, quantise

HEIGHT, WIDTH, LENGTH = 128, 64, 256
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
NOBODY = -1


def standardise(crops: Picture) -> Floats:
    """The input that re-identification models commonly take: RGB on ImageNet's scale."""
    return ((crops[..., ::-1] / np.float32(255) - MEAN) / SPREAD).transpose(0, 3, 1, 2)


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        net = timm.create_model(BACKBONE, pretrained=True, in_chans=6)
        for layer in net.blocks[3][0].modules():  # keep 8 x 4 cells: 4 x 2 cannot tell a bag from a coat
            if isinstance(layer, nn.Conv2d):
                layer.stride = (1, 1)
        self.body = nn.Sequential(net.conv_stem, net.bn1, net.blocks, nn.AvgPool2d(4), nn.Flatten())
        self.head = nn.Sequential(nn.BatchNorm1d(1920), nn.Linear(1920, LENGTH))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        # The second copy has lost the camera's colour cast; the first still has the true colours.
        centred = crops - crops.mean((2, 3), keepdim=True)
        levelled = centred / ((centred * centred).mean((2, 3), keepdim=True) + 0.01).sqrt()
        return self.head(self.body(torch.cat([crops, levelled], 1)))


def reframe(crop: Picture, rng: np.random.Generator, amount: float) -> Picture:
    """Shift, zoom and mirror as differing detectors and walking directions do."""
    zoom = 1 + amount * rng.uniform((-0.1, -0.05), (0.3, 0.12))
    zoom[0] *= rng.choice((-1, 1))
    shift = (1 - zoom) * (WIDTH / 2, HEIGHT / 2) + amount * rng.normal(0, 3, 2)
    return cv2.warpAffine(crop, np.c_[np.diag(zoom), shift], (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def make_view(crops: Picture, people: list[int], rng: np.random.Generator) -> tuple[Picture, int]:
    """A crop for the teacher to describe. Recoloured and spliced ones stand in for people we have no pictures of."""
    number = rng.integers(len(crops))
    view, person = reframe(crops[number], rng, 1), people[number]
    if rng.random() < 0.2:
        waist = rng.integers(56, 76)
        view[waist:], person = reframe(crops[rng.integers(len(crops))], rng, 1)[waist:], NOBODY
    if rng.random() < 0.2:
        view, person = np.ascontiguousarray(view[..., rng.permutation(3)]), NOBODY
    if rng.random() < 0.15:  # winter clothes: the summer sets have few dark ones
        view, person = cv2.LUT(view, (255 * (np.arange(256) / 255) ** rng.uniform(1.6, 2.6)).astype(np.uint8)), NOBODY
    if rng.random() < 0.15:
        view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return view, person


def other_camera(view: Picture, rng: np.random.Generator) -> Picture:
    """What only the student sees, so that it learns to ignore it."""
    grey = (view[::16, ::16, 0] == view[::16, ::16, 2]).all()
    gain = np.exp(rng.normal(0, 0.18) + rng.normal(0, 0 if grey else 0.1, 3))
    tone = 255 * (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.18)) * gain + rng.normal(0, 8)
    keep = rng.uniform(0.65, 1.25)
    view = cv2.transform(reframe(view, rng, 0.4), keep * np.eye(3) + (1 - keep) / 3)
    view = damage(cv2.LUT(view, tone.clip(0, 255).astype(np.uint8)[None]), rng)
    if rng.random() < 0.15:
        top, left = rng.integers(HEIGHT), rng.integers(WIDTH)
        view[top : top + rng.integers(10, 50), left : left + rng.integers(4, 24)] = rng.integers(256)
    return view


def read_crops(folder: Path) -> tuple[Picture, list[str]]:
    paths = [p for p in pictures_in(folder) if not p.name.startswith(("-1", "0000"))]  # Market's names for junk
    return np.stack([cv2.resize(cv2.imread(str(p)), (WIDTH, HEIGHT)) for p in paths]), [p.stem for p in paths]


def teach(args: argparse.Namespace) -> None:
    """Store views with the teacher's description of each, centred and cut down to LENGTH values."""
    rng, teacher = np.random.default_rng(0), load_teacher(args.teacher)
    sets = [read_crops(folder) for folder in args.crops]
    names = [f"{n}/{name.split('_')[0]}" for n, (_, stems) in enumerate(sets) for name in stems]
    crops, people = np.concatenate([crops for crops, _ in sets]), np.unique(names, return_inverse=True)[1].tolist()
    views = np.lib.format.open_memmap(args.work / "views.npy", "w+", np.uint8, (args.views, HEIGHT, WIDTH, 3))
    labels, vectors = np.empty(args.views, int), []
    for n in trange(args.views, desc="teacher", mininterval=30):
        views[n], labels[n] = make_view(crops, people, rng)
        vectors.append(teacher(np.ascontiguousarray(standardise(cv2.resize(views[n], (128, 256))[None])))[0])
    centred = nn.functional.normalize(torch.from_numpy(np.stack(vectors)))
    centred -= centred.mean(0)
    axes = torch.linalg.eigh(centred.T @ centred)[1][:, -LENGTH:]
    torch.save((nn.functional.normalize(centred @ axes), torch.from_numpy(labels)), args.work / "taught.pt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crops", type=Path, action="append", required=True, help="a folder of PERSON_anything.jpg")
    parser.add_argument("--check", type=Path, nargs=2, required=True, help="two cameras of another set, named alike")
    parser.add_argument("--check-people", type=int, default=200, help="how many of the first names are in both")
    parser.add_argument("--teacher", type=Path, required=True, help="an ONNX model for 128 x 256 crops, such as OSNet")
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints; a rerun carries on")
    parser.add_argument("--out", type=Path, default=Path("models/embedder.onnx"))
    parser.add_argument("--views", type=int, default=140_000)
    parser.add_argument("--steps", type=int, default=16000)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    args.work.mkdir(parents=True, exist_ok=True)
    if not (args.work / "taught.pt").exists():
        teach(args)
    views, (taught, labels) = np.load(args.work / "views.npy", "r"), torch.load(args.work / "taught.pt")
    checks = [torch.from_numpy(standardise(read_crops(folder)[0][: args.check_people])) for folder in args.check]
    embedder, classes = Embedder(), nn.Linear(LENGTH, int(labels.max()) + 1, bias=False)
    model, rng = nn.ModuleList([embedder, classes]).to(memory_format=torch.channels_last), np.random.default_rng()
    with torch.no_grad():
        classes.weight.zero_().index_add_(0, labels[labels != NOBODY], taught[labels != NOBODY])
        classes.weight[:] = nn.functional.normalize(classes.weight)

    def loss() -> torch.Tensor:
        picks = rng.integers(len(views), size=48)
        made = embedder(torch.from_numpy(standardise(np.stack([other_camera(views[n], rng) for n in picks]))))
        made, wanted = nn.functional.normalize(made), taught[picks]
        logits = 20 * made @ nn.functional.normalize(classes.weight).T
        identity = nn.functional.cross_entropy(logits, labels[picks], ignore_index=NOBODY, label_smoothing=0.1)
        return 4 * (1 - (made * wanted).sum(1)).mean() + 0.15 * identity

    def report() -> str:
        a, b = (nn.functional.normalize(v - v.mean(0)) for v in (nn.functional.normalize(embedder(c)) for c in checks))
        scores = a @ b.T
        place = (scores >= scores.diagonal()[:, None]).sum(1).float()
        return f"other source: rank-1 {100 * (place == 1).float().mean():.1f}, mAP {100 * (1 / place).mean():.1f}"

    fit(model, loss, report, steps=args.steps, rate=1.5e-3, checkpoint=args.work / "embedder.pt")
    export(embedder, torch.zeros(2, 3, HEIGHT, WIDTH), {0: "crops"}, "embedder", args.work / "float.onnx")
    samples = (np.ascontiguousarray(standardise(views[n : n + 1])) for n in range(min(len(views), 500)))
    # The last stages hold most of the weights, and lose least by it.
    quantise(args.work / "float.onnx", ("body.2.3", "body.2.4", "head"), samples, args.out)


if __name__ == "__main__":
    main()
