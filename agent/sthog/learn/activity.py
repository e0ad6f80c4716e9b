"""Fits the activity model: a k-means codebook, then one SVM for each label against the rest."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC

from sthog.arrays import Floats
from sthog.attributes import flow
from sthog.attributes.activity import WHOLE, ActivityModel, Unit, kernel, summary
from sthog.errors import UserError

WORDS = 200
SAMPLED = 15_000  # features that the codebook is fitted on
MEASURE_WEIGHT = 3.0  # the spread of the measures against that of the words
WIDTHS, PENALTIES = (0.25, 0.5, 1.0), (3.0, 30.0)


class Example(NamedTuple):
    label: str
    person: str
    units: Sequence[Unit]


def fit_codebook(features: Floats, words: int, seed: int = 0) -> Floats:
    sample = np.unique(np.random.default_rng(seed).permutation(features)[:SAMPLED], axis=0)
    means = KMeans(min(words, len(sample)), init="random", n_init=1, max_iter=15, random_state=seed).fit(sample)
    codebook: Floats = means.cluster_centers_.astype(np.float32)
    return codebook


def _against_the_rest(gram: Floats, labels: Floats, names: Sequence[str], penalty: float) -> tuple[Floats, Floats]:
    weights, biases = np.zeros((len(gram), len(names))), np.full(len(names), -1.0)
    for column, name in enumerate(names):
        if len(set(labels == name)) == 2:
            machine = SVC(C=penalty, kernel="precomputed").fit(gram, labels == name)
            weights[machine.support_, column], biases[column] = machine.dual_coef_[0], machine.intercept_[0]
    return weights, biases


def fit_svm(vectors: Floats, labels: Sequence[str], people: Sequence[str]) -> tuple[float, Floats, Floats]:
    """The factor for the vectors, then weights and biases for the sorted labels. Tuned on people held out."""
    names, truth, spread = sorted(set(labels)), np.array(labels), 2 * vectors.var(0).sum() + 1e-9
    folds = list(GroupKFold(min(3, len(set(people)))).split(vectors, groups=people)) if len(set(people)) > 1 else []
    near = kernel(*[vectors / np.sqrt(spread)] * 2)

    def merit(choice: tuple[float, float]) -> float:
        gram, total = near ** choice[0], 0.0
        for train, test in folds:
            weights, biases = _against_the_rest(gram[np.ix_(train, train)], truth[train], names, choice[1])
            found = (gram[np.ix_(test, train)] @ weights + biases).argmax(1)
            total += (np.array(names)[found] == truth[test]).sum()
        return total

    width, penalty = max(itertools.product(WIDTHS[::-1], PENALTIES), key=merit)
    return float(np.sqrt(width / spread)), *_against_the_rest(near**width, truth, names, penalty)


def fit(examples: Sequence[Example], seed: int = 0) -> ActivityModel:
    features = [np.vstack([unit.moves.features() for unit in example.units]) for example in examples]
    if not sum(map(len, features)):
        raise UserError("nobody moves in any of the clips, so there is nothing to learn from")
    codebook = fit_codebook(np.vstack(features), WORDS, seed)
    roots = np.sqrt([flow.words(some, codebook) for some in features])
    measures = np.stack([summary(example.units) for example in examples])
    # Measures that hardly vary in training must not be blown up.
    evened = 1 / (measures.std(0) + 0.05)
    evened.reshape(2, -1)[:, :WHOLE] *= 2  # or the zones would outweigh them by number
    evened *= MEASURE_WEIGHT * np.sqrt(roots.var(0).sum() / ((measures * evened).var(0).sum() + 1e-9))
    scales = np.concatenate([np.ones(len(codebook)), evened])
    vectors, labels = np.hstack([roots, measures]) * scales, [example.label for example in examples]
    factor, weights, biases = fit_svm(vectors, labels, [example.person for example in examples])
    used = weights.any(1)
    support = (factor * vectors[used]).astype(np.float32)
    return ActivityModel(sorted(set(labels)), codebook, factor * scales, support, weights[used], biases)
