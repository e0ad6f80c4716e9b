"""Turns the cues' scores for a pair of sightings into evidence: the log of how much likelier one person is than two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.cues.catalogue import SCORES

COLUMNS = (*SCORES, "site")  # the last is the score of a site's own metric
DOUBTS = ("short", "small", "turned", "unaligned")  # each from 0 to about 1
KNEE = 0.45  # clothes change, so a low score says less against than a high one says for
PRIOR_LOG_ODDS = -4.0  # decisions are made among many candidates, so that is where the fit must be right
TERMS = 4  # offset, slope, extra slope past the knee, offset within one camera


class Comparison(NamedTuple):
    """One row for each pair."""

    scores: Floats  # by COLUMNS; NaN where a cue has no opinion
    doubts: Floats  # by DOUBTS
    grey: Floats  # 1 unless both are in colour
    same_camera: Floats

    @classmethod
    def join(cls, parts: Sequence["Comparison"]) -> "Comparison":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.typing.ArrayLike) -> "Comparison":
        return Comparison(*(part[np.asarray(rows)] for part in self))


def _terms(pairs: Comparison) -> Floats:
    scores = np.nan_to_num(pairs.scores)
    same_camera = np.broadcast_to(pairs.same_camera[:, None], scores.shape)
    terms: Floats = np.stack([np.ones_like(scores), scores, (scores - KNEE).clip(0), same_camera], -1)
    return terms * ~np.isnan(pairs.scores)[..., None]


@dataclass(frozen=True)
class Fusion:
    weights: Floats  # colour and grey x COLUMNS x TERMS
    distrust: Floats  # COLUMNS x DOUBTS: how fast each doubt fades each cue

    @classmethod
    def plain(cls) -> "Fusion":
        return cls(np.tile([-0.3, 2, 0, 0], (2, len(COLUMNS), 1)), np.zeros((len(COLUMNS), len(DOUBTS))))

    def evidence(self, pairs: Comparison) -> Floats:
        """Pairs x COLUMNS. A pair's row sums to its evidence."""
        plain = (_terms(pairs) * self.weights[pairs.grey.astype(int)]).sum(-1)
        shares: Floats = plain * np.exp(-pairs.doubts @ self.distrust.T)
        return shares


def log_loss(evidence: Floats, same: Floats, weights: Floats) -> float:
    return float(weights @ np.logaddexp(0, (evidence + PRIOR_LOG_ODDS) * (1 - 2 * same)))


def balanced(same: Floats) -> Floats:
    """Weights that give the pairs the odds PRIOR_LOG_ODDS, however many of each kind were drawn."""
    return np.where(same == 1, 0.5 / max(same.sum(), 1), 0.5 * np.exp(-PRIOR_LOG_ODDS) / max((1 - same).sum(), 1))


def fit_fusion(pairs: Comparison, same: Floats, weights: Floats, start: Fusion, stiffness: float) -> Fusion:
    """Logistic regression, held near `start`. More likeness or less doubt can never count against a match."""
    from scipy.optimize import minimize  # noqa: PLC0415 (the matcher itself starts without it)
    from scipy.special import expit  # noqa: PLC0415

    terms, grey = _terms(pairs), pairs.grey.astype(int)
    origin = np.r_[start.weights.ravel(), start.distrust.ravel()]
    firmness = (
        stiffness * np.r_[np.broadcast_to([1, 0.1, 0.1, 1], start.weights.shape).ravel(), np.ones(start.distrust.size)]
    )

    def unpack(values: Floats) -> Fusion:
        split = start.weights.size
        return Fusion(values[:split].reshape(start.weights.shape), values[split:].reshape(start.distrust.shape))

    def objective(values: Floats) -> tuple[float, Floats]:
        fusion = unpack(values)
        trust = np.exp(-pairs.doubts @ fusion.distrust.T)
        shares = np.einsum("nkt,nkt->nk", terms, fusion.weights[grey]) * trust
        error = weights * (expit(shares.sum(1) + PRIOR_LOG_ODDS) - same)
        by_weight = [np.einsum("nk,nkt->kt", trust * (error * (grey == mode))[:, None], terms) for mode in (0, 1)]
        gradient = np.r_[np.ravel(by_weight), -((shares.T * error) @ pairs.doubts).ravel()]
        moved = values - origin
        return log_loss(shares.sum(1), same, weights) + float(firmness @ moved**2), gradient + 2 * firmness * moved

    bounds = [(None, None), (0.02, None), (0, None), (None, None)] * (2 * len(COLUMNS)) + [(0, 4)] * start.distrust.size
    return unpack(minimize(objective, origin, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 200}).x)
