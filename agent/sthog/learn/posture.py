"""Fits the posture model: a PCA for each block of HOG, then least squares."""

import numpy as np
from sklearn.linear_model import Ridge

from sthog.arrays import Floats

KEPT_VARIANCE = 0.9
RIDGE = 15.0


def block_axes(blocks: Floats, kept: float = KEPT_VARIANCE) -> list[Floats]:
    """For each block of n x blocks x values, the axes (values x k) that hold that share of its variance."""
    found: list[Floats] = []
    for block in blocks.transpose(1, 0, 2):
        centred = block - block.mean(0)
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(block))
        held = np.cumsum(variances[::-1].clip(0))
        count = np.searchsorted(held, kept * held[-1]) + 1 if held[-1] > 1e-9 else 0
        found.append(axes[:, ::-1][:, :count].astype(np.float32))
    return found


def regress(features: Floats, targets: Floats, ridge: float = RIDGE) -> tuple[Floats, Floats]:
    """Weights (features x targets) and biases."""
    fitted = Ridge(ridge, solver="cholesky").fit(features, targets.astype(features.dtype))
    return fitted.coef_.T, fitted.intercept_


def fit(blocks: Floats, targets: Floats, ridge: float = RIDGE) -> tuple[Floats, Floats]:
    """As `regress`, through block PCA; the weights apply to the HOG values themselves."""
    axes = block_axes(blocks)
    weights, biases = regress(np.hstack([blocks[:, place] @ some for place, some in enumerate(axes)]), targets, ridge)
    parts = np.split(weights, np.cumsum([some.shape[1] for some in axes])[:-1])
    return np.vstack([some @ part for some, part in zip(axes, parts, strict=True)]), biases
