import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.cues.phase import phase_distances
from sthog.cues.sthog import BLOCK_LENGTH, folded, unfolded
from sthog.histograms import LENGTH

NORMS = [2, 1, 0.5, 0.4, 0.3, 0.2, 0.1]


def phase_distance(probe, gallery, run, norm=2):
    """Between copies of the probe, which must not leak into the answer."""
    lengths = np.array([len(probe), len(gallery), len(probe)])
    return phase_distances(probe, np.concatenate([probe, gallery, probe]), lengths, run, norm)[1]


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(0, 7), st.integers(0, 7), st.sampled_from(NORMS))
def test_equals_the_definition(seed, run, more_probe, more_gallery, norm):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(run + more_probe, 30)), rng.normal(size=(run + more_gallery, 30))
    wanted = min(
        sum((np.abs(a[part * run + t] - b[shift + t]) ** norm).sum() ** (1 / norm) for t in range(run))
        for part in range(len(a) // run)
        for shift in range(len(b) - run + 1)
    )
    assert phase_distance(a, b, run, norm) == pytest.approx(wanted)


@pytest.mark.parametrize("norm", NORMS)
def test_a_walk_matches_itself_at_another_phase_but_not_backwards(norm):
    walk = np.tile(np.random.default_rng(0).normal(size=(8, 2520)), (3, 1))
    assert phase_distance(walk[3:13], walk, 8, norm) == pytest.approx(0, abs=1e-3)
    assert 1 < phase_distance(walk[13:3:-1], walk, 8, norm) < np.inf


def test_a_sequence_shorter_than_a_run_has_no_distance():
    assert np.isnan(phase_distance(np.ones((3, 5)), np.ones((9, 5)), 4))


@given(st.integers(0, 2**32))
def test_folded_descriptors_keep_their_lengths_and_their_distances_from_the_probe(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 5, 3)
    parts = rng.normal(size=(3, LENGTH)), rng.normal(size=(lengths.sum(), BLOCK_LENGTH)), lengths
    whole, short = unfolded(*parts), 2 * folded(*parts)
    assert np.allclose(whole[: lengths[0]] @ whole.T, short[: lengths[0]] @ short.T, atol=1)  # of about 5,000
    assert np.allclose((whole**2).sum(1), (short**2).sum(1))
