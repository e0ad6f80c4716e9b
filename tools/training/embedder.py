"""Train the appearance embedding from one of Intel's: `python -m tools.training.embedder --help`."""

import argparse
import pickle
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn.functional import normalize
from tqdm import trange

from .common import IMAGENET_MEAN, IMAGENET_SPREAD, Picture, damage, export, fit, pictures_in
from .intel import HEIGHT, IntelNetwork
from .photos import Photo, area, shared_area

BATCH = 16
PHOTO_SHARE = 0.35  # of the views; the photos' people are few, but far more varied than one campus


def standardise(crops: list[Picture], height: int) -> torch.Tensor:
    """The input that re-identification models commonly take: RGB on ImageNet's scale."""
    sized = np.stack([cv2.resize(crop, (height // 2, height)) for crop in crops])
    return torch.from_numpy((sized[..., ::-1] / np.float32(255) - IMAGENET_MEAN) / IMAGENET_SPREAD).permute(0, 3, 1, 2)


def people_in(photo: Photo) -> list[Picture]:
    """Crops of those who are upright, large enough and mostly alone."""
    crops, covered = [], shared_area(photo.boxes, photo.boxes).sum(1) / area(photo.boxes) - 1
    for left, top, right, bottom in photo.boxes[covered < 0.4]:
        if bottom - top > max(70, 1.3 * (right - left)):
            margin = 0.03 * (bottom - top)
            x0, y0, x1, y1 = (
                np.array([left - margin, top - margin, right + margin, bottom + margin]).clip(0).astype(int)
            )
            crops.append(cv2.resize(photo.pixels[y0:y1, x0:x1], (80, 160), interpolation=cv2.INTER_AREA))
    return crops


def reframe(crop: Picture, rng: np.random.Generator, amount: float) -> Picture:
    """Shift, zoom and mirror as differing detectors and walking directions do."""
    size = np.array(crop.shape[1::-1])
    zoom = (1 + amount * rng.uniform((-0.25, -0.12), (0.25, 0.1))) * (rng.choice((-1, 1)), 1)
    shift = (1 - zoom) * size / 2 + amount * rng.normal(0, (0.06, 0.03)) * size
    return cv2.warpAffine(crop, np.c_[np.diag(zoom), shift], size, borderMode=cv2.BORDER_REFLECT)


def grey(crop: Picture, weights: np.ndarray) -> Picture:
    return cv2.transform(crop, np.tile(weights, (3, 1)))


def restyle(crop: Picture, rng: np.random.Generator) -> Picture:
    """Recoloured crops stand in for people that we have no pictures of."""
    if rng.random() < 0.25:
        crop = np.ascontiguousarray(crop[..., rng.permutation(3)])
    if rng.random() < 0.2:  # winter clothes: the summer sets have few dark ones
        crop = cv2.LUT(crop, (255 * (np.arange(256) / 255) ** rng.uniform(1.5, 2.4)).astype(np.uint8))
    return grey(crop, np.array([0.114, 0.587, 0.299])) if rng.random() < 0.15 else crop


def other_camera(view: Picture, other: Picture, rng: np.random.Generator) -> Picture:
    """What only the student sees, so that it learns to ignore it."""
    view = reframe(view, rng, rng.uniform(0, 1))
    height, width = view.shape[:2]
    if rng.random() < 0.1:  # someone else at the side
        part = int(width * rng.uniform(0.1, 0.3))
        view[:, :part] = cv2.resize(other, (width, height))[:, width // 2 : width // 2 + part]
        view = cv2.flip(view, 1) if rng.random() < 0.5 else view
    if rng.random() < 0.15:  # behind a desk, or near the lens
        view = view[: int(height * rng.uniform(0.45, 0.85))]
    if rng.random() < 0.08 or (view[::16, ::16, 0] == view[::16, ::16, 2]).all():
        view, cast = grey(view, rng.dirichlet((2, 5, 4))), np.zeros(3)
    else:
        keep = rng.uniform(0.6, 1.25)
        view, cast = cv2.transform(view, keep * np.eye(3) + (1 - keep) / 3), rng.normal(0, 0.08, 3)
    tone = 255 * (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.2)) * np.exp(rng.normal(0, 0.15) + cast)
    return damage(cv2.LUT(view, tone.clip(0, 255).astype(np.uint8)[None]), rng)


@torch.no_grad()
def teach(args: argparse.Namespace) -> tuple[list[Picture], torch.Tensor]:
    """Views of people, and the teacher's description of each."""
    import openvino  # noqa: PLC0415 - it is several times quicker than torch at this

    teacher = openvino.Core().compile_model(args.teacher, "CPU", {"INFERENCE_NUM_THREADS": torch.get_num_threads()})
    rng, views, vectors = np.random.default_rng(0), [], []
    paths = [p for folder in args.crops for p in pictures_in(folder) if not p.name.startswith(("-1", "0000"))]  # junk
    varied = [crop for photo in pickle.loads(args.photos.read_bytes()) for crop in people_in(photo)]
    order = rng.permutation(len(paths))
    for number in trange(args.views, desc=f"teacher, {len(varied)} from photos", mininterval=30):
        photo = rng.random() < PHOTO_SHARE
        crop = varied[rng.integers(len(varied))] if photo else cv2.imread(str(paths[order[number % len(order)]]))
        views.append(restyle(reframe(crop, rng, 0.2), rng))
        planes = cv2.resize(views[-1], (HEIGHT // 2, HEIGHT)).transpose(2, 0, 1)
        vectors.append(teacher(planes[None].astype(np.float32))[0].ravel().copy())
    return views, normalize(torch.from_numpy(np.stack(vectors)))


class Embedder(torch.nn.Module):
    """The starting network, and a linear map into the teacher's space."""

    def __init__(self, start: Path, height: int, length: int) -> None:
        super().__init__()
        self.body, self.height = IntelNetwork(start, height), height
        self.body.freeze_first_stage()
        self.register_buffer("map", torch.eye(length))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self.body(crops) @ self.map

    @torch.no_grad()
    def align(self, views: list[Picture], taught: torch.Tensor) -> None:
        made = torch.cat([self.body(part) for part in standardise(views, self.height).split(BATCH)])
        spread = made.T @ made
        ridge = 0.01 * spread.diagonal().mean() * torch.eye(len(spread))
        self.map.copy_(torch.linalg.solve(spread + ridge, made.T @ taught))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crops", type=Path, nargs="+", required=True, help="folders of crops of one person each")
    parser.add_argument("--photos", type=Path, required=True, help="from tools.training.gather")
    parser.add_argument("--check", type=Path, nargs=2, required=True, help="two cameras of another set, named alike")
    parser.add_argument("--check-people", type=int, default=200, help="how many of the first names are in both")
    parser.add_argument("--start", type=Path, required=True, help="the XML file of Intel's 0287")
    parser.add_argument("--teacher", type=Path, required=True, help="the XML file of Intel's 0277")
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints; a rerun carries on")
    parser.add_argument("--out", type=Path, default=Path("models/embedder.onnx"))
    parser.add_argument("--height", type=int, default=192, help="of the crops, in pixels: a multiple of 32")
    parser.add_argument("--views", type=int, default=16_000)
    parser.add_argument("--steps", type=int, default=4000)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    args.work.mkdir(parents=True, exist_ok=True)
    if not (cache := args.work / "taught.pickle").exists():
        cache.write_bytes(pickle.dumps(teach(args)))
    (views, taught), rng = pickle.loads(cache.read_bytes()), np.random.default_rng()
    checks = [[cv2.imread(str(p)) for p in pictures_in(folder)[: args.check_people]] for folder in args.check]
    model = Embedder(args.start, args.height, taught.shape[1])
    model.align(views[:3000], taught[:3000])

    def loss() -> torch.Tensor:
        picks = rng.integers(len(views), size=BATCH)
        made = normalize(model(standardise([other_camera(views[n], views[n - 1], rng) for n in picks], args.height)))
        # Telling each view from its look-alikes among all the others keeps the fine differences.
        likeness, wanted = 16 * made @ taught.T, (16 * taught[picks] @ taught.T).softmax(1)
        contrast = torch.nn.functional.kl_div(likeness.log_softmax(1), wanted, reduction="batchmean")
        return 4 * (1 - (made * taught[picks]).sum(1)).mean() + 0.3 * contrast

    def rank(probes: list[Picture]) -> str:
        made = (normalize(model(standardise(crops, args.height))) for crops in (probes, checks[1]))
        a, b = (normalize(vectors - vectors.mean(0)) for vectors in made)
        place = (a @ b.T >= (a * b).sum(1, keepdim=True) - 1e-6).sum(1).float()
        return f"rank-1 {100 * (place == 1).float().mean():.1f}, mAP {100 * (1 / place).mean():.1f}"

    def save() -> str:
        export(model, standardise(views[:1], args.height), {}, args.out, sthog="embedder")
        greyed, halved = [grey(c, np.ones(3) / 3) for c in checks[0]], [c[: len(c) * 6 // 10] for c in checks[0]]
        return f"other source: {rank(checks[0])}; grey: {rank(greyed)}; upper body: {rank(halved)}"

    fit(model, loss, save, steps=args.steps, rate=1.5e-3, checkpoint=args.work / "embedder.pt")


if __name__ == "__main__":
    main()
