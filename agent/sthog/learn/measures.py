"""How right a ranking or a set of tracks is."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import lap
import numpy as np
from numpy.typing import NDArray

from sthog.arrays import Floats, Ints, overlap

SAME_BOX = 0.3  # loose, since identity is what is measured


class Ranking(NamedTuple):
    cmc: Floats  # the share of probes with a true match among the first 1, 2 ... gallery entries
    mean_ap: float
    probes: int  # those that have a true match at all


def ranking(scores: Floats, same: NDArray[np.bool_] | Floats) -> Ranking:
    """From probes x gallery. A tie counts against the true match, so that equal scores earn nothing."""
    scores, same = scores[same.any(1)], same[same.any(1)] != 0
    if not len(scores):
        return Ranking(np.zeros(scores.shape[1]), 0, 0)
    hits = np.take_along_axis(same, np.lexsort((same, -scores)), 1)
    precision = hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)
    return Ranking((hits.cumsum(1) > 0).mean(0), float(((precision * hits).sum(1) / hits.sum(1)).mean()), len(hits))


def _frames(truth: Floats, output: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
    """For each frame of the output: the true ids, the given ids, and how their boxes overlap.

    A true box whose seventh column is 0 is neither a hit nor a miss, and a given box that finds only that is left out.
    """
    truth, output = (rows[np.argsort(rows[:, 0], kind="stable")] for rows in (truth, output))
    numbers = np.unique(output[:, 0])
    starts_t, ends_t, starts_o, ends_o = (
        np.ascontiguousarray(rows[:, 0]).searchsorted(numbers, side)
        for rows in (truth, output)
        for side in ("left", "right")
    )
    for a, b, c, d in zip(starts_t, ends_t, starts_o, ends_o, strict=True):
        boxes = (np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) for rows in (truth[a:b], output[c:d]))
        union, counts = overlap(*boxes)[0], _counts(truth[a:b])
        kept = union[~counts].max(0, initial=0) < SAME_BOX
        if not kept.all():
            kept[[given for _, given in _best_pairs(_worth(union[counts]))]] = True
        yield truth[a:b, 1][counts].astype(int), output[c:d, 1][kept].astype(int), union[counts][:, kept]


def _counts(truth: Floats) -> NDArray[np.bool_]:
    return np.asarray(truth[:, 6:7].all(1))


def _worth(union: Floats) -> Floats:
    """As many pairs as can be made, and of those ways the closest."""
    worth: Floats = (union >= SAME_BOX) * (len(union) + union)
    return worth


def _best_pairs(worth: Floats) -> list[tuple[int, int]]:
    columns = lap.lapjv(-worth.astype(float), extend_cost=True)[1] if worth.size else []
    return [(row, column) for row, column in enumerate(columns) if column >= 0 and worth[row, column] > 0]


def identity_scores(cameras: list[tuple[Floats, Floats]]) -> dict[str, float]:
    """IDF1 with one mapping of ids over all cameras, and plain box recall and precision, from (truth, output) rows."""
    together: Counter[tuple[int, int]] = Counter()
    found = made = 0
    for people, given, union in (frame for camera in cameras for frame in _frames(*camera)):
        together.update({(people[i], given[j]) for i, j in zip(*np.nonzero(union >= SAME_BOX), strict=True)})
        found, made = found + len(_best_pairs(_worth(union))), made + len(given)
    ids = [np.unique([pair[side] for pair in together], return_inverse=True)[1] for side in (0, 1)]
    table = np.zeros([side.max(initial=0) + 1 for side in ids])
    table[ids[0], ids[1]] = list(together.values())
    right = sum(table[pair] for pair in _best_pairs(table))
    wanted, made = max(sum(int(_counts(truth).sum()) for truth, _ in cameras), 1), max(made, 1)
    return {"idf1": float(2 * right / (wanted + made)), "recall": found / wanted, "precision": found / made}


def true_people(truth: Floats, output: Floats) -> dict[int, int]:
    """For each given id, the person whom most of its boxes cover, if that is at least a third of them."""
    votes: Counter[tuple[int, int]] = Counter()
    lengths: Counter[int] = Counter()
    for people, given, union in _frames(truth, output):
        lengths.update(given.tolist())
        votes.update((int(given[j]), int(people[i])) for i, j in _best_pairs(union * (union >= SAME_BOX)))
    return {track: person for (track, person), count in reversed(votes.most_common()) if 3 * count >= lengths[track]}
