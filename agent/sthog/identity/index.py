"""A compact vector for every sighting, so that one matrix product finds the few worth scoring in full."""

import collections
from functools import cache

import numpy as np

from sthog.arrays import Floats, Ints, unit
from sthog.identity.centres import Centres
from sthog.identity.observation import Kind
from sthog.identity.sighting import Sighting

PART = 256
WEIGHTS = {"appearance": (1.0, 0.85), "sthog": (0.6, 1.0)}  # in colour and in grey, about as the fusion has them
WIDTH = PART * len(WEIGHTS)
FIRST_ROWS = 64
STALE_PEOPLE_SHARE, STALE_ROWS_SHARE = 1 / 4, 1 / 16  # of a camera's, that may change before it is centred again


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
    folded: Floats = signed.reshape(-1, PART).sum(0) if len(signed) > PART else signed
    return folded


class Index:
    """One row for each sighting: its sketch, its camera and its end."""

    def __init__(self, centres: Centres) -> None:
        self.sightings: list[Sighting] = []
        self._centres = centres
        self._rows: dict[Sighting, int] = {}
        self._kinds: list[tuple[Kind, ...]] = []
        self._raw = np.zeros((FIRST_ROWS, WIDTH), np.float16)
        self._centred = np.zeros((FIRST_ROWS, WIDTH), np.float32)
        self._ends, self._cameras = np.zeros(FIRST_ROWS), np.zeros(FIRST_ROWS, np.int32)
        self._numbers: dict[str, int] = {}
        self._changes: dict[str, int] = {}  # of each camera's mean, since its rows were centred
        self._of_camera: dict[str, set[Sighting]] = collections.defaultdict(set)
        self._uncentred: dict[str, set[Sighting]] = collections.defaultdict(set)

    def row(self, sighting: Sighting) -> int:
        return self._rows[sighting]

    def add(self, sighting: Sighting) -> None:
        row = self._rows[sighting] = len(self.sightings)
        if row == len(self._ends):
            for name in ("_raw", "_centred", "_ends", "_cameras"):
                old = getattr(self, name)
                grown = np.zeros((row + row // 2, *old.shape[1:]), old.dtype)  # untouched pages take no memory
                grown[:row] = old
                setattr(self, name, grown)
        self.sightings.append(sighting)
        vectors = {kind: vector for kind, vector in sighting.vectors.items() if kind.cue in WEIGHTS}
        self._kinds.append(tuple(vectors))
        for kind, vector in vectors.items():
            self._raw[row, _part(kind)] = sketch(vector, kind)
        self._ends[row], self._cameras[row] = (
            sighting.end,
            self._numbers.setdefault(sighting.camera, len(self._numbers)),
        )
        self._of_camera[sighting.camera].add(sighting)
        self._uncentred[sighting.camera].add(sighting)

    def remove(self, sighting: Sighting) -> None:
        last, row = len(self.sightings) - 1, self._rows[sighting]
        for table in (self._raw, self._centred, self._ends, self._cameras):
            table[row], table[last] = table[last], 0
        self.sightings[row], self._kinds[row] = self.sightings[last], self._kinds[last]
        self._rows[self.sightings[row]] = row
        del self._rows[sighting], self.sightings[last], self._kinds[last]
        self._of_camera[sighting.camera].remove(sighting)
        self._uncentred[sighting.camera].discard(sighting)

    def mean_changed(self, camera: str, people: int) -> None:
        """A camera's rows are centred again once a quarter of its mean is new, which keeps the cost linear."""
        self._changes[camera] = self._changes.get(camera, 0) + 1
        if self._changes[camera] > max(people * STALE_PEOPLE_SHARE, len(self._of_camera[camera]) * STALE_ROWS_SHARE):
            self._changes[camera] = 0
            self._uncentred[camera] |= self._of_camera[camera]

    def settle(self) -> None:
        """Centre the rows that wait for it: once, however often their camera's mean has changed meanwhile."""
        while self._uncentred:
            self._centre([self._rows[sighting] for sighting in self._uncentred.popitem()[1]])

    def _centre(self, rows: list[int]) -> None:
        groups: dict[tuple[bool, Kind], list[int]] = {}
        for row in rows:
            for kind in self._kinds[row]:
                groups.setdefault((self.sightings[row].report.colour, kind), []).append(row)
        for (colour, kind), members in groups.items():
            centre, where = self._centres.of(self.sightings[members[0]], kind), (np.array(members), _part(kind))
            self._centred[where] = (
                0 if centre is None else unit(self._raw[where] - sketch(centre, kind)) * WEIGHTS[kind.cue][not colour]
            )

    def similarity(self, probe: Sighting) -> Floats:
        """The weighted cosines of the probe's sketch with every row's."""
        self.settle()
        scores: Floats = self._centred[: len(self.sightings)] @ self._centred[self._rows[probe]]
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
    """The places of the highest scores, highest first."""
    top: Ints = np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
    ordered: Ints = top[np.argsort(-scores[top], kind="stable")]
    return ordered
