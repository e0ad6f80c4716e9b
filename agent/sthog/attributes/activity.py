"""What a person is doing: a bag of motion words and the track's own measures, through an RBF-kernel SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.attributes import flow, stored

CANVAS = (64, 80)
PERSON, HEADROOM = 56, 16  # the height of the track's box on the canvas, and the room above it
MOST_POINTS = 32
ROWS = (HEADROOM + 0.15 * PERSON, HEADROOM + 0.35 * PERSON, HEADROOM + 0.6 * PERSON)  # head, chest, waist, legs
ZONES = 2 * (len(ROWS) + 1)  # each row has a middle and an outside
WHOLE = 7  # measures of the whole body; those of the zones follow
MEASURES = WHOLE + 3 * ZONES
SURE_SCORE, SURE_LEAD = -0.25, 0.3  # of the best label; the SVM's margins are at -1 and 1


class Unit(NamedTuple):
    """A third of a second of one person."""

    moves: flow.Moves
    measures: Floats  # what the words leave out: where on the body things move, how fast, and which way

    @classmethod
    def of(cls, glimpses: Sequence[flow.Glimpse], aspect: float) -> "Unit":
        """From glimpses of CANVAS size that follow the track, and its width over its height."""
        first, last, moves = glimpses[0], glimpses[-1], flow.follow(glimpses, MOST_POINTS)
        pace = np.subtract(last.corner, first.corner) / (last.time - first.time) / PERSON
        speeds = moves.flows * (flow.INTERVALS / flow.UNIT_S / PERSON)  # all in heights a second
        count = len(speeds)
        body = np.sort(speeds, 0)[count // 2] if count else np.zeros((flow.INTERVALS, 2))
        x, y = moves.places.T
        zones = 2 * np.searchsorted(ROWS, y) + (np.abs(x - CANVAS[0] / 2) > 0.17 * PERSON)
        members = zones == np.arange(ZONES)[:, None]
        counts = members.sum(1)
        own = members @ np.abs(speeds - (pace[0], 0)).sum(1) / flow.INTERVALS / (counts[:, None] + 1)
        whole = [np.array([aspect]), np.abs(pace), np.abs(body.mean(0)), np.abs(np.diff(body, axis=0)).mean(0)]
        return cls(moves, np.sqrt(np.concatenate([*whole, counts / MOST_POINTS, own.ravel()])))


def summary(units: Sequence[Unit]) -> Floats:
    measures = np.stack([unit.measures for unit in units])
    return np.concatenate([measures.mean(0), measures.max(0)])


def kernel(a: Floats, b: Floats) -> Floats:
    """Its width is folded into the vectors."""
    near: Floats = np.exp(2 * a @ b.T - np.einsum("ij,ij->i", a, a)[:, None] - np.einsum("ij,ij->i", b, b))
    return near


@dataclass(frozen=True)
class ActivityModel:
    labels: Sequence[str]
    codebook: Floats  # words x flow.LENGTH
    scales: Floats  # of the roots of the word shares, then of the summary
    support: Floats  # scaled vectors
    weights: Floats  # support x labels, each against the rest
    biases: Floats

    def scores(self, units: Sequence[Unit]) -> Floats:
        shares = flow.words(np.vstack([unit.moves.features() for unit in units]), self.codebook)
        vector = (np.concatenate([np.sqrt(shares), summary(units)]) * self.scales).astype(np.float32)
        scores: Floats = kernel(vector[None], self.support)[0] @ self.weights + self.biases
        return scores

    def label(self, units: Sequence[Unit]) -> str:
        if not units:
            return stored.UNKNOWN
        scores = self.scores(units)
        second, best = np.sort(scores)[-2:]
        return self.labels[int(scores.argmax())] if best > max(SURE_SCORE, second + SURE_LEAD) else stored.UNKNOWN

    def save(self, path: Path) -> None:
        halved = {name: getattr(self, name).astype(np.float16) for name in ("codebook", "support")}
        stored.write(path, "activity", **vars(self) | halved)

    @classmethod
    def load(cls, path: Path) -> "ActivityModel":
        with stored.reading(path, "activity") as arrays:
            labels, (words, _), (support, _) = (
                arrays["labels"].tolist(),
                arrays["codebook"].shape,
                arrays["support"].shape,
            )
            if len(labels) < 2 or not words:
                raise ValueError
            return cls(
                labels,
                arrays["codebook"].reshape(words, flow.LENGTH),
                arrays["scales"].reshape(words + 2 * MEASURES),
                arrays["support"].reshape(support, words + 2 * MEASURES),
                arrays["weights"].reshape(support, len(labels)),
                arrays["biases"].reshape(len(labels)),
            )
