"""What the two trainers share: teachers, picture damage, the optimiser loop and ONNX export."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from tqdm import trange

Picture = NDArray[np.uint8]
Floats = NDArray[np.float32]
BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CHECKPOINT_STEPS = 500


def pictures_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp"))


def load_teacher(path: Path) -> Callable[[Floats], Floats]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})[0]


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
    """Run AdamW on a cosine schedule, carrying on from `checkpoint` if it is there."""
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.03, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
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


def export(model: torch.nn.Module, example: torch.Tensor, free_axes: dict[int, str], kind: str, path: Path) -> None:
    """Write `model` with its weights in half precision; onnxruntime widens them once, on loading."""
    names = {"input_names": ["pictures"], "output_names": ["output"], "dynamic_axes": {"pictures": free_axes}}
    torch.onnx.export(model, (example,), path, opset_version=17, dynamo=False, **names)
    proto = onnx.load(path)
    for weights in proto.graph.initializer:
        values = onnx.numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.size > 1024:
            name, half = weights.name, f"{weights.name}.half"
            weights.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), half))
            proto.graph.node.insert(0, onnx.helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT))
    onnx.helper.set_model_props(proto, {"sthog": kind})
    onnx.save(proto, path)


def quantise(source: Path, layers: tuple[str, ...], samples: Iterator[Floats], path: Path) -> None:
    """Write a copy in which the layers whose names hold one of `layers` work in 8 bits."""

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Floats] | None:
            return next(({"pictures": sample} for sample in samples), None)

    folded = source.with_suffix(".folded.onnx")
    quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
    nodes = [node for node in onnx.load(folded).graph.node if node.op_type in ("Conv", "Gemm", "Add", "Relu")]
    quantization.quantize_static(
        folded,
        path,
        Reader(),
        per_channel=True,
        reduce_range=True,  # or processors without VNNI saturate
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in nodes if any(layer in node.name for layer in layers)],
        extra_options={"CalibMovingAverage": True},
    )
