import numpy as np
import pytest
from sklearn.decomposition import PCA

from sthog.attributes.activity import kernel
from sthog.learn import activity, posture


def test_block_pca_keeps_what_an_independent_pca_keeps_and_nothing_of_a_flat_block():
    blocks = np.random.default_rng(0).normal(size=(300, 3, 12)) * 0.7 ** np.arange(12)
    blocks[:, 2] = 1
    axes = posture.block_axes(blocks)
    reference = PCA(0.9).fit(blocks[:, 0]).components_
    assert np.abs(reference @ axes[0]) == pytest.approx(np.eye(len(reference)), abs=1e-4)
    assert axes[2].shape == (12, 0)


def test_the_folded_weights_recover_a_linear_map():
    rng = np.random.default_rng(1)
    causes = rng.normal(size=(500, 4, 2))
    blocks = np.einsum("nbk,bkv->nbv", causes, np.linalg.qr(rng.normal(size=(4, 9, 2)))[0].transpose(0, 2, 1)) + 3
    targets = causes.reshape(500, -1) @ rng.normal(size=(8, 5)) + 40
    weights, biases = posture.fit(blocks[:400], targets[:400], ridge=1e-6)
    assert blocks[400:].reshape(100, -1) @ weights + biases == pytest.approx(targets[400:], abs=1e-3)


@pytest.mark.parametrize("people", [1, 4])
def test_the_svm_parts_rings_with_numpy_alone(people):
    rng = np.random.default_rng(2)
    radii, turns = np.tile([0, 2, 4], 80), rng.uniform(0, 7, 240)
    points = radii[:, None] * np.column_stack([np.cos(turns), np.sin(turns)]) + rng.normal(0, 0.15, (240, 2))
    factor, weights, biases = activity.fit_svm(points[:180], [f"r{r}" for r in radii[:180]], np.arange(180) % people)
    scores = kernel(factor * points[180:], factor * points[:180]) @ weights + biases
    assert (2 * scores.argmax(1) == radii[180:]).all()
