"""Compares sightings cue by cue, after taking each camera's mean out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats, unit
from sthog.cues.base import Cue, Description
from sthog.cues.catalogue import CUE_OF, SCORES, make_cues, scores_of
from sthog.learn.calibration import Calibration, prior_key
from sthog.learn.fusion import COLUMNS, Comparison
from sthog.wire.packet import Report

TOO_FEW_PEOPLE = 2  # their mean is themselves, and says nothing of the camera
PRIOR_PEOPLE = 3  # past those, the prior counts as this many people
ENOUGH_PEOPLE = 20  # and for nothing from here on
SHARED_BY_CAMERA, SHARED_BY_SITE = 0.4, 0.15  # about what strangers score under another site's prior
WITHOUT_PRIOR = 4  # people needed before a cue that has no prior can be centred at all
WALKING = {None, "unknown", "walking"}
NOT_WALKING = 0.35  # the trust left to the gait cues for someone who runs, waves or stands; a judgement, not fitted
SMALL_DOUBT, SMALL_PIXELS = 1.5, 50  # the doubt of a person with no height, and the pixels that take 1 from it
GAIT_COLUMNS = [column for column, score in enumerate(SCORES) if CUE_OF[score] in ("sthog", "gait", "chlac")]
CUES = make_cues(SCORES)


class Kind(NamedTuple):
    """Descriptions are comparable only within one kind."""

    cue: str
    fingerprint: str
    length: int


class Observation:
    """A report at its camera. Its cues are decoded on first use and may be let go again."""

    __slots__ = ("_descriptions", "_vectors", "camera", "report")

    def __init__(self, camera: str, report: Report) -> None:
        self.camera, self.report = camera, report
        self._descriptions: dict[Kind, Description] | None = None
        self._vectors: dict[Kind, Floats] | None = None

    @property
    def descriptions(self) -> dict[Kind, Description]:
        """Raises ValueError on a damaged cue. A cue of a later release is passed over."""
        if self._descriptions is None:
            decoded = ((cue.name, mark, cue.decode(content)) for cue, mark, content in self._known_cues())
            self._descriptions = {Kind(name, mark, len(d.vector)): d for name, mark, d in decoded}
        return self._descriptions

    @property
    def vectors(self) -> dict[Kind, Floats]:
        """All that the means and the index need, and far quicker to read than the whole."""
        if self._descriptions is not None:
            return {kind: description.vector for kind, description in self._descriptions.items()}
        if self._vectors is None:
            read = ((cue.name, mark, cue.vector(content)) for cue, mark, content in self._known_cues())
            self._vectors = {Kind(name, mark, len(vector)): vector for name, mark, vector in read}
        return self._vectors

    def _known_cues(self) -> Iterator[tuple[Cue, str, bytes]]:
        for name, data in self.report.cues.items():
            if name in CUES:
                yield CUES[name], data.fingerprint, data.content

    def let_go(self) -> None:
        self._descriptions = self._vectors = None


def _own_share(people: int) -> float:
    more = max(people - TOO_FEW_PEOPLE, 0)
    return min(more / (more + PRIOR_PEOPLE) * (1 + PRIOR_PEOPLE / (ENOUGH_PEOPLE - TOO_FEW_PEOPLE)), 1)


class Centres:
    """Each camera's mean over the people counted there, kept apart for colour and grey."""

    def __init__(self, priors: dict[str, Floats], *, by_camera: bool = True) -> None:
        self._priors, self._by_camera = priors, by_camera
        self._sums: dict[tuple[str | None, bool, Kind], tuple[int, Floats]] = {}
        self._people: Counter[tuple[str, bool]] = Counter()
        self._cache: dict[tuple[str, bool, Kind], Floats] = {}

    def count(self, seen: Observation, sign: int = 1) -> None:
        """Count one sighting of a person, or with `sign` -1 take it back."""
        colour = seen.report.colour
        self._people[seen.camera, colour] += sign
        for kind, vector in seen.vectors.items():
            self._cache.pop((seen.camera, colour, kind), None)
            for camera in (seen.camera,) if self._prior(kind, colour) is not None else (seen.camera, None):
                people, total = self._sums.pop((camera, colour, kind), None) or (0, np.zeros(kind.length))
                if people + sign:
                    (np.add if sign > 0 else np.subtract)(total, vector, out=total)
                    self._sums[camera, colour, kind] = (people + sign, total)

    def unsettled(self, seen: Observation) -> float:
        """How much of its camera's centre is still the prior's."""
        return 1 - _own_share(self._people[seen.camera, seen.report.colour] * self._by_camera)

    def _prior(self, kind: Kind, colour: bool) -> Floats | None:
        prior = self._priors.get(prior_key(kind.cue, kind.fingerprint, colour))
        return prior if prior is not None and len(prior) == kind.length else None

    def of(self, seen: Observation, kind: Kind) -> Floats | None:
        key = (seen.camera, colour := seen.report.colour, kind)
        if key in self._cache:
            return self._cache[key]
        prior = built_in = self._prior(kind, colour)
        if prior is None:  # a user's own model: the whole site stands in
            people, total = self._sums.get((None, colour, kind), (0, np.zeros(0)))
            if people < WITHOUT_PRIOR:
                return None
            prior = total / people
        people, total = self._sums.get(key, (0, prior)) if self._by_camera else (0, prior)
        share = _own_share(people)
        centre = ((1 - share) * prior + share / max(people, 1) * total).astype(np.float32)
        if built_in is not None:
            self._cache[key] = centre
        return centre


class Scorer:
    """Turns two observations into each cue's log odds that they show one person."""

    def __init__(
        self, calibration: Calibration, choice: Iterable[str] = SCORES, norm: float = 2, *, by_camera: bool = True
    ) -> None:
        self.calibration, self._by_camera = calibration, by_camera
        self._cues = make_cues(choice, norm=norm)
        self._unused = [column for column, score in enumerate(SCORES) if score not in scores_of(choice)]
        self.reset()

    def reset(self) -> None:
        self.centres = Centres(self.calibration.priors, by_camera=self._by_camera)

    def centred(self, seen: Observation) -> dict[Kind, Description]:
        wanted = (
            (kind, d, self.centres.of(seen, kind)) for kind, d in seen.descriptions.items() if kind.cue in self._cues
        )
        # Uncentred, everyone looks alike, and that is worse than no opinion.
        return {kind: Description(d.vector - centre, d.detail) for kind, d, centre in wanted if centre is not None}

    def compare(self, probe: Observation, others: Sequence[Observation]) -> Comparison:
        ours, theirs = self.centred(probe), [self.centred(other) for other in others]
        scores = np.full((len(others), len(COLUMNS)), np.nan)
        for kind, description in ours.items():
            if rows := [row for row, descriptions in enumerate(theirs) if kind in descriptions]:
                cue = self._cues[kind.cue]
                first = COLUMNS.index(cue.scores[0])
                scores[rows, first : first + len(cue.scores)] = cue.compare(
                    description, [theirs[row][kind] for row in rows]
                )
        scores[:, self._unused] = np.nan
        if self.calibration.metric and (projected := self._project(ours)) is not None:
            scores[:, -1] = [np.nan if other is None else other @ projected for other in map(self._project, theirs)]
        traits = [
            (r.clear_s, r.pixels, r.colour, *r.heading) for r in (probe.report, *(other.report for other in others))
        ]
        same_camera = np.array([other.camera == probe.camera for other in others], float)
        # Until the cameras' own means are known, their light and background make strangers alike.
        unsettled = np.sqrt(self.centres.unsettled(probe) * np.array([self.centres.unsettled(o) for o in others]))
        floor = (unsettled * np.where(same_camera, SHARED_BY_CAMERA, SHARED_BY_SITE))[:, None]
        return Comparison((scores - floor) / (1 - floor), *_doubts(np.array(traits, float)), same_camera)

    def _project(self, descriptions: dict[Kind, Description]) -> Floats | None:
        metric = self.calibration.metric
        parts = [
            unit(d.vector) @ metric[key]
            for kind, d in descriptions.items()
            if len(metric.get(key := metric_key(kind), ())) == kind.length
        ]
        return unit(np.sum(parts, 0)) if len(parts) == len(metric) else None

    def evidence(
        self, probe: Observation, others: Sequence[Observation], comparison: Comparison | None = None
    ) -> Floats:
        """Others x COLUMNS, in natural-log odds; NaN where a cue has no opinion."""
        comparison = self.compare(probe, others) if comparison is None else comparison
        shares = np.where(np.isnan(comparison.scores), np.nan, self.calibration.fusion.evidence(comparison))
        astray = [not {probe.report.activity, other.report.activity} <= WALKING for other in others]
        shares[np.ix_(astray, GAIT_COLUMNS)] *= NOT_WALKING
        return shares


def metric_key(kind: Kind) -> str:
    return f"{kind.cue}:{kind.fingerprint}"


def _doubts(traits: Floats) -> tuple[Floats, Floats]:
    """The doubts and greyness of the first row paired with each of the others."""
    seconds, pixels, colour = np.minimum(traits[0, :3], traits[1:, :3]).T
    moving = np.minimum(traits[0, 3:].sum(), traits[1:, 3:].sum(1))
    headings = traits[:, 3:] / (traits[:, 3:].sum(1, keepdims=True) + 1e-9)
    turned = np.abs(headings[1:] - headings[0]).sum(1) / 2 * moving
    return np.column_stack(
        [1 / (1 + seconds**2), (SMALL_DOUBT - pixels / SMALL_PIXELS).clip(0), turned, 1 - moving.clip(max=1)]
    ), 1 - colour


def by_cue(shares: Floats) -> dict[str, float]:
    """One pair's evidence as events give it."""
    totals: dict[str, float] = {}
    for column, share in zip(COLUMNS, shares.tolist(), strict=True):
        if not np.isnan(share):
            totals[CUE_OF.get(column, column)] = totals.get(CUE_OF.get(column, column), 0) + share
    return {cue: round(total, 2) for cue, total in totals.items()}
