"""Intel's re-identification networks as trainable modules, read from OpenVINO's XML and BIN files."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from .common import Scaled

TYPES = {"f16": np.float16, "f32": np.float32, "i32": np.int32, "i64": np.int64}
HEIGHT = 256  # of the crops that the originals take
REDUCTION = 16  # of the crop's sides, at the last convolution


def _numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",") if number.strip()]


def _apply(kind: str, settings: dict[str, str], x: torch.Tensor, other: torch.Tensor | None = None) -> torch.Tensor:
    window = {name: _numbers(settings.get(name, "")) for name in ("kernel", "strides", "pads_begin")}
    match kind:
        case "Convolution" | "GroupConvolution":
            groups = len(other) if kind == "GroupConvolution" else 1
            return torch.conv2d(x, other, None, window["strides"], window["pads_begin"], 1, groups)
        case "MaxPool":
            return functional.max_pool2d(x, *window.values())
        case "AvgPool":
            return functional.avg_pool2d(x, *window.values())
        case "Add":
            return x + other
        case "Multiply":
            return x * other
        case "MatMul":
            return x @ other.T
        case "ReLU":
            return x.relu()
        case "PReLU":
            return functional.prelu(x, other.flatten())
        case "Sigmoid":
            return x.sigmoid()
        case "ReduceMean":
            return functional.adaptive_avg_pool2d(x, 1)
        case "MVN":
            return functional.instance_norm(x) if x.shape[-1] > 1 else 0 * x  # one value is its own mean
    raise ValueError(f"a layer of kind {kind} is not understood")


class IntelNetwork(nn.Module):
    """Takes RGB on ImageNet's scale, in crops of `height` x `height` / 2."""

    def __init__(self, xml: Path, height: int) -> None:
        super().__init__()
        graph, weights = ElementTree.parse(xml), xml.with_suffix(".bin").read_bytes()
        edges = sorted(graph.iter("edge"), key=lambda edge: int(edge.get("to-port")))
        self.steps, self.kernels, self.offsets = [], nn.ModuleDict(), nn.ParameterDict()
        constants = {}
        for layer in graph.iter("layer"):
            name, kind = layer.get("id"), layer.get("type")
            settings = next((data.attrib for data in layer.iter("data")), {})
            inputs = [edge.get("from-layer") for edge in edges if edge.get("to-layer") == name]
            if kind == "Const":
                part = weights[int(settings["offset"]) :][: int(settings["size"])]
                values = np.frombuffer(part, TYPES[settings["element_type"]]).reshape(_numbers(settings["shape"]))
                constants[name] = torch.tensor(values.astype(np.float32))
            elif kind == "Convert":
                constants[name] = constants[inputs[0]]
            elif kind == "Reshape":
                shape = [int(side.text) for side in layer.find("output/port").iter("dim")]
                self.steps.append((name, kind, [-1, *shape[1:]], inputs[:1]))
            elif kind in ("MVN", "ReduceMean"):
                self.input = getattr(self, "input", inputs[0])  # all before the first only scales the picture
                self.steps.append((name, kind, settings, inputs[:1]))
            elif self.steps and kind not in ("ShapeOf", "Gather", "Concat", "Result"):
                self.steps.append((name, kind, settings, inputs))
                for source in constants.keys() & inputs:
                    self._adopt(source, constants[source], kind, height)

    def _adopt(self, name: str, values: torch.Tensor, kind: str, height: int) -> None:
        if kind == "GroupConvolution":
            values = values[:, 0]
        if values.shape[-2:] == (HEIGHT // REDUCTION, HEIGHT // 2 // REDUCTION):  # the kernel that spans the whole crop
            size = (height // REDUCTION, height // 2 // REDUCTION)
            values = functional.interpolate(values, size, mode="bilinear", antialias=True) * (HEIGHT / height) ** 2
        if kind.endswith(("Convolution", "MatMul")):
            self.kernels[name] = Scaled(values)
        else:
            self.offsets[name] = nn.Parameter(values)

    def freeze_first_stage(self) -> None:
        """It costs most to train, and textures have least to learn."""
        for _, _, _, inputs in itertools.takewhile(lambda step: step[1] != "AvgPool", self.steps):
            for table in (self.kernels, self.offsets):
                for source in filter(table.__contains__, inputs):
                    table[source].requires_grad_(False)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        values = {self.input: crops, **self.offsets, **{name: kernel() for name, kernel in self.kernels.items()}}
        for name, kind, settings, inputs in self.steps:
            operands = [values[source] for source in inputs]
            values[name] = operands[0].reshape(settings) if kind == "Reshape" else _apply(kind, settings, *operands)
        return values[name]
