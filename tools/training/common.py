"""What the two trainers share: picture damage, the optimiser loop and ONNX export."""

import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tqdm import trange

Picture = NDArray[np.uint8]
Floats = NDArray[np.float32]
IMAGENET_MEAN, IMAGENET_SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
CHECKPOINT_STEPS = 500


def pictures_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp"))


def damage(picture: Picture, rng: np.random.Generator) -> Picture:
    """Add what a cheap camera adds: softness, noise and compression."""
    height, width = picture.shape[:2]
    if rng.random() < 0.35:
        shrink = rng.uniform(0.45, 0.9)
        small = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(small, (width, height))
    if rng.random() < 0.25:
        noise = rng.standard_normal(picture.shape, np.float32) * rng.uniform(1, 7)
        picture = (picture + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 85))])[1]
        picture = cv2.imdecode(packed, cv2.IMREAD_UNCHANGED)
    return picture


def fit(
    model: torch.nn.Module,
    loss: Callable[[], torch.Tensor],
    report: Callable[[], str],
    *,
    steps: int,
    rate: float,
    checkpoint: Path,
) -> None:
    """Run Adam on a cosine schedule, carrying on from `checkpoint` if it is there. `report` runs at each one."""
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
    with torch.no_grad():
        print(f"step {done} {report()}", flush=True)
    for step in trange(done + 1, steps + 1, initial=done, total=steps, mininterval=30):
        optimiser.param_groups[0]["lr"] = rate * min(step / 150, 1) * (1 + math.cos(math.pi * step / steps)) / 2
        model.train()
        optimiser.zero_grad()
        value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": step}
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            model.eval()
            with torch.no_grad():
                print(f"step {step} loss {value.item():.3f} {report()}", flush=True)
    model.eval()


def export(model: torch.nn.Module, example: torch.Tensor, free_axes: dict[int, str], path: Path, **notes: str) -> None:
    """Write `model` with its weights in half precision; onnxruntime widens them once, on loading."""
    names = {"input_names": ["pictures"], "output_names": ["output"], "dynamic_axes": {"pictures": free_axes}}
    torch.onnx.export(model, (example.contiguous(),), path, opset_version=17, dynamo=False, **names)
    proto = onnx.load(path)
    for weights in proto.graph.initializer:
        values = onnx.numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.size > 1024:
            name, half = weights.name, f"{weights.name}.half"
            weights.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), half))
            proto.graph.node.insert(0, onnx.helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT))
    onnx.helper.set_model_props(proto, notes)
    onnx.save(proto, path)


class Scaled(torch.nn.Module):
    """A kernel that is trained relative to each filter's own size, which folded normalisations leave far apart."""

    def __init__(self, values: torch.Tensor) -> None:
        super().__init__()
        sizes = values.square().mean(list(range(1, values.ndim)), keepdim=True).sqrt()
        self.register_buffer("size", sizes.clamp(min=0.02 * float(sizes.median()) + 1e-8))
        self.shape = torch.nn.Parameter(values / self.size)

    def forward(self) -> torch.Tensor:
        return self.shape * self.size
