"""A compact vector for every sighting, so that one matrix product finds the few worth scoring in full."""

from functools import cache

import numpy as np

from sthog.arrays import Floats, Ints, unit
from sthog.matcher.scoring import Centres, Kind
from sthog.matcher.sighting import Sighting

PART = 256
WEIGHTS = {"appearance": (1.0, 0.85), "sthog": (0.6, 1.0)}  # in colour and in grey, about as the fusion has them
WIDTH = PART * len(WEIGHTS)


@cache
def _sketcher(kind: Kind) -> Floats:
    """Random signs, different for each fingerprint, so that incomparable cues come out unrelated."""
    signs = np.zeros(-(-kind.length // PART) * PART, np.float32)
    signs[: kind.length] = np.random.default_rng(list(kind.fingerprint.encode())).choice((-1, 1), kind.length)
    return signs


def sketch(vector: Floats, kind: Kind) -> Floats:
    """Fold a vector down to PART values in a way that keeps cosines, give or take a little."""
    signed = _sketcher(kind).copy()
    signed[: kind.length] *= vector
    folded: Floats = signed.reshape(-1, PART).sum(0)
    return folded


class Index:
    def __init__(self) -> None:
        self.sightings: list[Sighting] = []
        self._kinds: list[tuple[Kind, ...]] = []
        self._raw = np.zeros((64, WIDTH), np.float16)
        self._centred = np.zeros((64, WIDTH), np.float32)
        self._ends, self._cameras = np.zeros(64), np.zeros(64, np.int32)
        self._numbers: dict[str, int] = {}
        self._changes: dict[str, int] = {}  # of each camera's mean, since its rows were centred
        self._sizes: dict[str, int] = {}

    def add(self, sighting: Sighting, centres: Centres) -> None:
        row = sighting.row = len(self.sightings)
        if row == len(self._ends):
            for name in ("_raw", "_centred", "_ends", "_cameras"):
                old = getattr(self, name)
                grown = np.zeros((row + row // 2, *old.shape[1:]), old.dtype)  # untouched pages take no memory
                grown[:row] = old
                setattr(self, name, grown)
        self.sightings.append(sighting)
        self._kinds.append(tuple(kind for kind in sighting.descriptions if kind.cue in WEIGHTS))
        self._raw[row] = 0
        for kind in self._kinds[row]:
            self._raw[row, _part(kind)] = sketch(sighting.descriptions[kind].vector, kind)
        self._ends[row], self._cameras[row] = (
            sighting.end,
            self._numbers.setdefault(sighting.camera, len(self._numbers)),
        )
        self._sizes[sighting.camera] = self._sizes.get(sighting.camera, 0) + 1
        self._centre([row], centres)

    def remove(self, sighting: Sighting) -> None:
        last, row = len(self.sightings) - 1, sighting.row
        for table in (self._raw, self._centred, self._ends, self._cameras):
            table[row], table[last] = table[last], 0
        self.sightings[row], self._kinds[row] = self.sightings[last], self._kinds[last]
        self.sightings[row].row, sighting.row = row, -1
        del self.sightings[last], self._kinds[last]
        self._sizes[sighting.camera] -= 1

    def mean_changed(self, camera: str, people: int, centres: Centres) -> None:
        """A camera's rows are centred again once a quarter of its mean is new, which keeps the cost linear."""
        self._changes[camera] = self._changes.get(camera, 0) + 1
        if self._changes[camera] > max(people / 4, self._sizes[camera] / 16):
            self._changes[camera] = 0
            self._centre(
                np.flatnonzero(self._cameras[: len(self.sightings)] == self._numbers[camera]).tolist(), centres
            )

    def _centre(self, rows: list[int], centres: Centres) -> None:
        groups: dict[tuple[bool, Kind], list[int]] = {}
        for row in rows:
            for kind in self._kinds[row]:
                groups.setdefault((self.sightings[row].report.colour, kind), []).append(row)
        self._centred[rows] = 0
        for (colour, kind), members in groups.items():
            if (centre := centres.of(self.sightings[members[0]], kind)) is not None:
                centred = unit(self._raw[members, _part(kind)] - sketch(centre, kind))
                self._centred[members, _part(kind)] = centred * WEIGHTS[kind.cue][not colour]

    def likeness(self, probe: Sighting) -> Floats:
        """To every row."""
        scores: Floats = self._centred[: len(self.sightings)] @ self._centred[probe.row]
        return scores

    def near(self, probe: Sighting, cameras: list[str] | None, seconds: float) -> Ints:
        """The rows seen at those cameras, or at any, since a little before the probe appeared."""
        wanted = np.full(len(self._numbers), cameras is None)
        wanted[[self._numbers[camera] for camera in cameras or () if camera in self._numbers]] = True
        rows = np.flatnonzero(self._ends[: len(self.sightings)] > probe.start - seconds)
        near: Ints = rows[wanted[self._cameras[rows]]]
        return near


def _part(kind: Kind) -> slice:
    first = list(WEIGHTS).index(kind.cue) * PART
    return slice(first, first + PART)


def best(scores: Floats, count: int) -> Ints:
    top: Ints = np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
    ordered: Ints = top[np.argsort(-scores[top], kind="stable")]
    return ordered
