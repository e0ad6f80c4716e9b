import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from sthog.learn.fusion import COLUMNS, DOUBTS, Comparison, Fusion, balanced, fit_fusion
from sthog.learn.measures import identity_scores, ranking
from sthog.learn.projection import _Pairs, learn_projection


def people_with_a_nuisance(seed, count, takes):
    rng, people = np.random.default_rng(seed), np.repeat(np.arange(count), takes)
    noise = rng.normal(size=(count * takes, 12)) * ([6] * 4 + [0.1] * 8)
    return rng.normal(size=(count, 12))[people] + noise, people


@given(st.integers(0, 2**32), st.sampled_from([2, 3, None]))
def test_the_loss_is_the_papers_and_the_gradient_is_its_own(seed, group):
    features, people = people_with_a_nuisance(seed, 4, 4)
    pairs, column = _Pairs(features, people, group), np.random.default_rng(seed).normal(0, 0.1, 12)
    owners = np.repeat(np.arange(4), 1 if group is None else 2)
    wanted = column @ column + sum(
        np.logaddexp(0, (column @ within) ** 2 - (column @ (pairs.centres[home] - centre)) ** 2)
        for within, home in zip(pairs.differences, pairs.homes, strict=True)
        for owner, centre in zip(owners, pairs.centres, strict=True)
        if owner != owners[home]
    )
    loss, gradient = pairs.loss_and_gradient(column, 1)
    assert loss == pytest.approx(wanted)
    assert gradient == pytest.approx(approx_fprime(column, lambda c: pairs.loss_and_gradient(c, 1)[0]), abs=0.01)


@pytest.mark.parametrize("group", [2, None])
def test_a_projection_removes_the_nuisance_for_other_people(group):
    projection, (features, _) = (
        learn_projection(*people_with_a_nuisance(0, 40, 4), group),
        people_with_a_nuisance(1, 50, 2),
    )

    def rank1(vectors):
        return ranking(-((vectors[::2, None] - vectors[1::2]) ** 2).sum(-1), np.eye(50)).cmc[0]

    assert rank1(features) < 0.3 < 0.9 < rank1(features @ projection)


def test_fusion_learns_the_true_odds_and_to_ignore_a_useless_or_doubtful_cue():
    rng, count = np.random.default_rng(0), 20_000
    same, doubts = (rng.random(count) < 0.2).astype(float), np.zeros((count, len(DOUBTS)))
    doubts[:, 0] = rng.random(count) < 0.5
    scores = np.full((count, len(COLUMNS)), np.nan)
    scores[:, 0], scores[:, 1] = rng.normal(0.4 * same * (1 - doubts[:, 0]), 0.2), rng.normal(0, 0.2, count)
    pairs = Comparison(scores, doubts, np.zeros(count), np.zeros(count))
    evidence = fit_fusion(pairs, same, balanced(same), Fusion.plain(), 1e-6).evidence(pairs).sum(1)
    assert np.abs(evidence - (1 - doubts[:, 0]) * (10 * scores[:, 0] - 2)).mean() < 0.2


def test_ranking_by_hand_and_ties_earn_nothing():
    result = ranking(np.array([[3, 2, 1], [1, 1, 1], [1, 2, 3]]), np.array([[1, 0, 1], [1, 0, 0], [0, 0, 0]]))
    assert (result.cmc.tolist(), result.probes) == ([0.5, 0.5, 1], 2)
    assert result.mean_ap == pytest.approx(((1 + 2 / 3) / 2 + 1 / 3) / 2)


def test_idf1_asks_for_one_number_across_cameras():
    def rows(person):
        return np.array([(frame, person, 0, 0, 10, 20) for frame in range(1, 11)], float)

    assert identity_scores([(rows(1), rows(5)), (rows(1), rows(5))])["idf1"] == 1
    assert identity_scores([(rows(1), rows(5)), (rows(1), rows(6))]) == {"idf1": 0.5, "recall": 1, "precision": 1}
    assert identity_scores([(rows(1), np.empty((0, 6)))])["idf1"] == 0
