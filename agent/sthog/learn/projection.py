"""Distance centralisation and projection vectors learned by conjugate gradient (Ding, Wang, Chen and Ni)."""

import itertools

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from sthog.arrays import Floats, Ints

PERTURBATION = 1e-3
TOLERANCE = 1e-6  # a training pair
MOST_ITERATIONS = MOST_COLUMNS = 100
MOST_AXES = 400
FLOOR = 0.2  # of the mean variance within a person, when there are as many pairs as axes
KEPT = 0.2  # of each column's length
MOST_DIFFERENCES = 1500  # with MOST_CENTRES, this bounds the pairs and so the time and memory
MOST_CENTRES = 600


class _Pairs:
    """Each difference within a person against each difference from their centre to someone else's.

    Only the differences and the centres are kept; the pairs exist as one matrix of their projections.
    """

    def __init__(self, features: Floats, people: Ints, group: int | None) -> None:
        centres: list[Floats] = []
        owners: list[int] = []
        differences, homes = [], []
        for person in np.unique(people)[:MOST_CENTRES]:
            own = features[people == person]
            size = group or len(own)
            for i, j in itertools.combinations(range(min(len(own), 12)), 2):
                differences.append(own[i] - own[j])
                homes.append(len(centres) + i // size)
            centres += [own[start : start + size].mean(0) for start in range(0, min(len(own), 12), size)]
            owners += [int(person)] * (len(centres) - len(owners))
        if not differences or len(set(owners)) < 2:
            raise ValueError("learning needs two people, one of them seen twice")
        kept = np.unique(np.linspace(0, len(differences) - 1, MOST_DIFFERENCES).astype(int))
        self.differences, self.centres, self.homes = (
            np.array(differences)[kept],
            np.array(centres),
            np.array(homes)[kept],
        )
        self.valid = np.array(owners)[self.homes][:, None] != np.array(owners)
        self.finished = np.where(self.valid, 0.0, -700)  # the finished columns' part of each pair's exponent

    def project(self, column: Floats) -> tuple[Floats, Floats]:
        centres = self.centres @ column
        return (self.differences @ column)[:, None], centres[self.homes][:, None] - centres

    def exponents(self, column: Floats) -> Floats:
        within, between = self.project(column)
        return self.finished + within**2 - between**2

    def loss_and_gradient(self, column: Floats, ridge: float) -> tuple[float, Floats]:
        within, between = self.project(column)
        exponents = self.finished + within**2 - between**2
        pull = expit(exponents)
        push = pull * between
        on_centres = np.bincount(self.homes, push.sum(1), len(self.centres)) - push.sum(0)
        gradient = (pull.sum(1) * within[:, 0]) @ self.differences - on_centres @ self.centres + ridge * column
        return float(np.logaddexp(0, exponents).sum() + ridge * column @ column), 2 * gradient

    def line_search(self, column: Floats, direction: Floats, ridge: float, guess: float) -> float:
        (within, between), (d_within, d_between) = self.project(column), self.project(direction)
        constant, linear = self.finished + within**2 - between**2, 2 * (within * d_within - between * d_between)
        square = d_within**2 - d_between**2

        def slope(step: float) -> float:
            rate = linear + step * square
            data = np.vdot(expit(constant + step * rate), rate + step * square)
            return float(data + 2 * ridge * (column + step * direction) @ direction)

        low, high = 0.0, guess
        while slope(high) < 0:
            low, high = high, 3 * high
        return float(brentq(slope, low, high, rtol=1e-2, xtol=1e-30)) if slope(low) < 0 else low

    def start(self) -> Floats:
        """The direction in which the loss falls fastest from zero, where its gradient vanishes."""
        weights = expit(self.finished)
        laplacian = np.zeros((len(self.centres),) * 2)
        np.add.at(laplacian, self.homes, -weights)
        laplacian += laplacian.T
        laplacian -= np.diag(laplacian.sum(1))
        scatter = self.centres.T @ laplacian @ self.centres - (self.differences.T * weights.sum(1)) @ self.differences
        column: Floats = np.linalg.eigh(scatter)[1][:, -1]
        return column * (0.5 / float(np.abs(self.project(column)[1]).mean() + 1e-9))

    def finish(self, column: Floats) -> None:
        self.finished = self.exponents(column)
        for vectors in (self.differences, self.centres):
            vectors -= np.outer(vectors @ column, column) / (column @ column + PERTURBATION)


def _learn_column(pairs: _Pairs, ridge: float, tolerance: float) -> Floats:
    column = pairs.start()
    loss, gradient = pairs.loss_and_gradient(column, ridge)
    direction, step = -gradient, 1 / (np.linalg.norm(gradient) + 1e-9)
    for _ in range(MOST_ITERATIONS):
        step = pairs.line_search(column, direction, ridge, float(step))
        column = column + step * direction
        (before, previous), (loss, gradient) = (loss, gradient), pairs.loss_and_gradient(column, ridge)
        if before - loss <= tolerance:
            break
        direction = gradient @ (gradient - previous) / (previous @ previous) * direction - gradient  # Polak-Ribiere
        if direction @ gradient >= 0:
            direction = -gradient
    return column


def _whitening(differences: Floats) -> Floats:
    """Into units of how much one person varies. Few pairs show that poorly, so every direction gets a floor."""
    spreads, axes = np.linalg.eigh(differences.T @ differences / len(differences))
    whitening: Floats = axes / np.sqrt(spreads + FLOOR * spreads.sum() / len(differences) + 1e-12)
    return whitening


def learn_projection(features: Floats, people: Ints, group: int | None = 2, *, restrained: bool = True) -> Floats:
    """A matrix P such that `x @ P` keeps one person's vectors close. `group` None gives one centre a person.

    Unrestrained, under a plain squared penalty, a few columns fit the training pairs perfectly and little else.
    Restrained, a column pays for how much one person varies along it, and is kept only in part, which leaves work
    for the next.
    """
    # The answer lies in the span of the data, which is far smaller than the feature.
    centred = features.astype(np.float64) - features.mean(0)
    _, strengths, axes = np.linalg.svd(centred, full_matrices=False)
    basis = axes[strengths >= 1e-8 * strengths[0]][:MOST_AXES].T
    pairs = _Pairs(centred @ basis, people, group)
    if restrained:
        whitening = _whitening(pairs.differences)
        basis, pairs.differences, pairs.centres = (
            part @ whitening for part in (basis, pairs.differences, pairs.centres)
        )
    tolerance, last = TOLERANCE * pairs.valid.sum(), float(np.log(2) * pairs.valid.sum())
    columns: list[Floats] = []
    while len(columns) < MOST_COLUMNS:
        # The penalty keeps pace with the pairs that are still unsolved.
        column = _learn_column(pairs, float(expit(pairs.finished).sum()) if restrained else 1, tolerance)
        column *= KEPT if restrained else 1
        loss = pairs.loss_and_gradient(column, 0)[0]
        if last - loss <= tolerance and columns:
            break
        pairs.finish(column)
        columns, last = [*columns, column], loss
    projection: Floats = basis @ np.array(columns).T
    return projection
