"""YOLOX-Nano's layers (Ge et al. 2021), filled from its ONNX export, in which each normalisation is already folded."""

from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from torch import nn

from .common import Scaled

Weights = Iterator[tuple[torch.Tensor, torch.Tensor]]


def read_convolutions(path: Path) -> Weights:
    """Each convolution's kernel and bias, in the order in which the network runs them."""
    graph = onnx.load(path).graph
    values = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    return ((values[node.input[1]], values[node.input[2]]) for node in graph.node if node.op_type == "Conv")


class Conv(nn.Module):
    def __init__(self, weights: Weights, stride: int = 1, *, activated: bool = True) -> None:
        super().__init__()
        kernel, bias = next(weights)
        self.kernel, self.bias = Scaled(kernel), nn.Parameter(bias)
        self.stride, self.padding = stride, kernel.shape[-1] // 2
        self.groups = len(kernel) if kernel.shape[1] == 1 else 1
        self.activation = nn.SiLU() if activated else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.activation(torch.conv2d(x, self.kernel(), self.bias, self.stride, self.padding, 1, self.groups))


def separable(weights: Weights, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(Conv(weights, stride), Conv(weights))


class CrossStage(nn.Module):
    def __init__(self, weights: Weights, depth: int = 1, *, residual: bool = False) -> None:
        super().__init__()
        self.main, self.bypass, self.residual = Conv(weights), Conv(weights), residual
        self.blocks = nn.ModuleList(nn.Sequential(Conv(weights), separable(weights)) for _ in range(depth))
        self.join = Conv(weights)

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        x = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
        y = self.main(x)
        for block in self.blocks:
            y = y + block(y) if self.residual else block(y)
        return self.join(torch.cat([y, self.bypass(x)], 1))


class PyramidPool(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.narrow, self.join = Conv(weights), Conv(weights)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pooled = [self.narrow(x)]
        for _ in range(3):  # the same as windows of 5, 9 and 13
            pooled.append(torch.max_pool2d(pooled[-1], 5, 1, 2))
        return self.join(torch.cat(pooled, 1))


class Body(nn.Module):
    """Backbone and neck. `early` takes 2 x 2 pixel blocks; the rest gives features at strides 8, 16 and 32."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.early = nn.Sequential(Conv(weights), separable(weights, 2), CrossStage(weights, residual=True))
        self.stages = nn.ModuleList(
            nn.Sequential(separable(weights, 2), CrossStage(weights, 3, residual=True)) for _ in range(2)
        )
        self.deepest = nn.Sequential(separable(weights, 2), PyramidPool(weights), CrossStage(weights), Conv(weights))
        self.up_16, self.narrow_16, self.up_8 = CrossStage(weights), Conv(weights), CrossStage(weights)
        self.halve_8, self.down_16 = separable(weights, 2), CrossStage(weights)
        self.halve_16, self.down_32 = separable(weights, 2), CrossStage(weights)

    def forward(self, early: torch.Tensor) -> list[torch.Tensor]:
        at_8 = self.stages[0](early)
        at_16 = self.stages[1](at_8)
        at_32 = self.deepest(at_16)
        at_16 = self.narrow_16(self.up_16(nn.functional.interpolate(at_32, scale_factor=2.0), at_16))
        at_8 = self.up_8(nn.functional.interpolate(at_16, scale_factor=2.0), at_8)
        at_16 = self.down_16(self.halve_8(at_8), at_16)
        return [at_8, at_16, self.down_32(self.halve_16(at_16), at_32)]


class Head(nn.Module):
    """One level's box, and the logits of any object and of a person."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem, self.class_branch = Conv(weights), nn.Sequential(separable(weights), separable(weights))
        kernel, bias = next(weights)
        self.person = Conv(iter([(kernel[:1], bias[:1])]), activated=False)
        self.box_branch = nn.Sequential(separable(weights), separable(weights))
        kernels, biases = zip(next(weights), next(weights), strict=True)
        self.box = Conv(iter([(torch.cat(kernels), torch.cat(biases))]), activated=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stem(x)
        shapes = self.box_branch(x)
        return torch.cat([self.box(shapes), self.person(self.class_branch(x) if self.class_branch else shapes)], 1)
