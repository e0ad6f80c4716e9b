"""Turns the cues' scores for a pair of sightings into evidence: the log of how much likelier one person is than two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.cues.catalogue import SCORES

COLUMNS = (*SCORES, "site")  # the last is the score of a site's own metric
DOUBTS = ("short", "small", "turned", "unaligned")  # each from 0 to about 1
KNEE = 0.5  # clothes change, so a low score says less against than a high one says for
PRIOR_LOG_ODDS = -5.0  # decisions are made among many candidates, so that is where the fit must be right
TERMS = 4  # the even point, the slope, the extra slope past the knee, and the even point's rise within one camera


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


@dataclass(frozen=True)
class Fusion:
    """Each cue is evidence against below its even point and for above it, so the shares can be shown to people."""

    weights: Floats  # colour and grey x COLUMNS x TERMS
    distrust: Floats  # COLUMNS x DOUBTS: how fast each doubt fades each cue

    @classmethod
    def plain(cls) -> "Fusion":
        return cls(np.tile([0.3, 2, 0, 0], (2, len(COLUMNS), 1)), np.zeros((len(COLUMNS), len(DOUBTS))))

    def parts(self, pairs: Comparison) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """Pairs x COLUMNS each: the trust, the two slopes, and the score past the even point and past the knee."""
        even, slope, extra, shift = self.weights[pairs.grey.astype(int)].transpose(2, 0, 1)
        absent = np.isnan(pairs.scores)
        scores, trust = np.where(absent, 0, pairs.scores), np.exp(-pairs.doubts @ self.distrust.T) * ~absent
        return trust, slope, extra, scores - even - shift * pairs.same_camera[:, None], np.maximum(scores - KNEE, 0)

    def evidence(self, pairs: Comparison) -> Floats:
        """Pairs x COLUMNS. A pair's row sums to its evidence."""
        trust, slope, extra, past_even, past_knee = self.parts(pairs)
        return trust * (slope * past_even + extra * past_knee)


def log_loss(evidence: Floats, same: Floats, weights: Floats) -> float:
    return float(weights @ np.logaddexp(0, (evidence + PRIOR_LOG_ODDS) * (1 - 2 * same)))


def balanced(same: Floats) -> Floats:
    """Weights that give the pairs the odds PRIOR_LOG_ODDS, however many of each kind were drawn."""
    return np.where(
        same == 1, 0.5 / max(float(same.sum()), 1), 0.5 * np.exp(-PRIOR_LOG_ODDS) / max(float((1 - same).sum()), 1)
    )


def fit_fusion(
    pairs: Comparison, same: Floats, weights: Floats, start: Fusion, stiffness: float, steepest: Floats | float = 99
) -> Fusion:
    """Logistic regression, held near `start`. More likeness or less doubt can never count against a match.

    `steepest` bounds the two slopes, by colour and grey x COLUMNS.
    """
    from scipy.optimize import minimize  # noqa: PLC0415 (the matcher itself starts without it)
    from scipy.special import expit  # noqa: PLC0415

    origin = np.r_[start.weights.ravel(), start.distrust.ravel()]
    # A change of 0.1 in an even point matters as much as one of 3 in a slope.
    scales = np.r_[np.broadcast_to([0.1, 3, 3, 0.1], start.weights.shape).ravel(), np.ones(start.distrust.size)]

    def unpack(values: Floats) -> Fusion:
        split = start.weights.size
        return Fusion(values[:split].reshape(start.weights.shape), values[split:].reshape(start.distrust.shape))

    def objective(moved: Floats) -> tuple[float, Floats]:
        trust, slope, extra, past_even, past_knee = unpack(origin + moved * scales).parts(pairs)
        shares = trust * (slope * past_even + extra * past_knee)
        error = weights * (expit(shares.sum(1) + PRIOR_LOG_ODDS) - same)
        by_term = (-slope, past_even, past_knee, -slope * pairs.same_camera[:, None])
        by_mode = np.array([error * (1 - pairs.grey), error * pairs.grey])
        by_weight = np.stack([by_mode @ (trust * term) for term in by_term], -1)
        gradient = np.r_[by_weight.ravel(), -((shares.T * error) @ pairs.doubts).ravel()]
        loss = log_loss(shares.sum(1), same, weights) + stiffness * float(moved @ moved)
        return loss, gradient * scales + 2 * stiffness * moved

    ranges = np.tile([(0, 0.6), (0.02, 0), (0, 0), (0, 0.3)], (2, len(COLUMNS), 1, 1))
    ranges[:, :, 1:3, 1] = steepest
    limits = np.vstack([ranges.reshape(-1, 2), [(0, 4)] * start.distrust.size])
    bounds = (limits - origin[:, None]) / scales[:, None]
    best = minimize(
        objective, np.zeros(len(origin)), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 300}
    )
    return unpack(origin + best.x * scales)
