"""Compares people cue by cue, after taking each camera's mean out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats, unit
from sthog.cues.base import Description
from sthog.cues.catalogue import CUE_OF, SCORES, make_cues, scores_of
from sthog.identity.centres import Centres
from sthog.identity.observation import Kind, Observation
from sthog.learn.calibration import Calibration, prior_key
from sthog.learn.fusion import COLUMNS, Comparison

# About what strangers score under another site's prior, at one camera and at two.
SHARED_BY_CAMERA = np.array([0.2 if column == "appearance" else 0.4 for column in COLUMNS])
SHARED_BY_SITE = 0.15
MOST_POOLED_VIEWS = 8
FULL_VIEW_S, GLIMPSE_S = 4, 0.7  # a view weighs its seconds in the clear, up to the first, plus the second
WALKING = {None, "unknown", "walking"}
NOT_WALKING = 0.35  # the trust left to the gait cues for someone who runs, waves or stands; a judgement, not fitted
SMALL_DOUBT, SMALL_PIXELS = 1.5, 50  # the doubt of a person with no height, and the pixels that take 1 from it
GAIT_COLUMNS = [column for column, score in enumerate(SCORES) if CUE_OF[score] in ("sthog", "gait", "chlac")]


class Portrait(NamedTuple):
    """One or more views of a person, centred and pooled."""

    descriptions: dict[Kind, Description]
    traits: Floats  # seconds in the clear, pixels, whether in colour, and the three shares of the heading
    cameras: dict[str, float]  # the share that each gave
    unsettled: float  # how much of the centres was still the prior's
    walking: bool


@cache
def _built_in() -> Calibration:
    return Calibration.load()


def _weight(seen: Observation) -> float:
    return min(seen.report.clear_s, FULL_VIEW_S) + GLIMPSE_S


class Scorer:
    """Turns two portraits into each cue's log odds that they show one person."""

    def __init__(
        self, calibration: Calibration, choice: Iterable[str] = SCORES, norm: float = 2, *, by_camera: bool = True
    ) -> None:
        self.calibration, self._by_camera = calibration, by_camera
        self._built_in = _built_in()
        self.priors = self._built_in.priors | calibration.priors
        self._cues = make_cues(choice, norm=norm)
        self._unused = [column for column, score in enumerate(SCORES) if score not in scores_of(choice)]
        self.reset()

    def reset(self) -> None:
        self.centres = Centres(self.priors, by_camera=self._by_camera)

    def is_unlearned(self, kind: Kind) -> bool:
        """Whether the calibration dates from before the cameras ran this embedder."""
        if kind.cue != "appearance":
            return False
        key, metric = prior_key(kind.cue, kind.fingerprint, colour=True), self.calibration.metric
        other_metric = metric_key(kind) not in metric and any(name.startswith(kind.cue) for name in metric)
        return other_metric or (key in self.priors and key not in self.calibration.priors)

    def portrait(self, views: Iterable[Observation]) -> Portrait:
        """The clearest views' weighted mean. A cue's detail is that of the clearest that has it."""
        views = sorted(views, key=_weight, reverse=True)[:MOST_POOLED_VIEWS]
        shares, cameras = np.array([_weight(seen) for seen in views]), defaultdict[str, float](float)
        shares /= shares.sum()
        pooled: dict[Kind, Description] = {}
        for seen, share in zip(views, shares.tolist(), strict=True):
            cameras[seen.camera] += share
            for kind, vector in seen.vectors.items():
                # Uncentred, everyone looks alike, and that is worse than no opinion.
                if kind.cue not in self._cues or (centre := self.centres.of(seen, kind)) is None:
                    continue
                if kind in pooled:
                    mean, detail, weight = pooled[kind]
                    pooled[kind] = Description(
                        mean + share / (weight + share) * (vector - centre - mean), detail, weight + share
                    )
                else:
                    pooled[kind] = Description(vector - centre, seen.descriptions[kind].detail, share)
        rows = [
            (self.centres.unsettled(seen), seen.report.pixels, seen.report.colour, *seen.report.heading)
            for seen in views
        ]
        unsettled, pixels, colour, *heading = (shares @ np.array(rows, float)).tolist()
        traits = np.array([sum(seen.report.clear_s for seen in views), pixels, round(colour), *heading])
        return Portrait(pooled, traits, cameras, unsettled, views[0].report.activity in WALKING)

    def compare(self, probe: Portrait, others: Sequence[Portrait]) -> Comparison:
        ours, theirs = probe.descriptions, [other.descriptions for other in others]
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
        same_camera = np.array(
            [sum(share * other.cameras.get(camera, 0) for camera, share in probe.cameras.items()) for other in others]
        )
        # Until the cameras' own means are known, their light and background make strangers alike.
        unsettled = np.sqrt(probe.unsettled * np.array([other.unsettled for other in others]))
        floor = unsettled[:, None] * (SHARED_BY_SITE + same_camera[:, None] * (SHARED_BY_CAMERA - SHARED_BY_SITE))
        doubts = _doubts(np.array([portrait.traits for portrait in (probe, *others)]))
        return Comparison((scores - floor) / (1 - floor), *doubts, same_camera)

    def _project(self, descriptions: dict[Kind, Description]) -> Floats | None:
        metric = self.calibration.metric
        parts = [
            unit(d.vector) @ metric[key]
            for kind, d in descriptions.items()
            if len(metric.get(key := metric_key(kind), ())) == kind.length
        ]
        return unit(np.sum(parts, 0)) if len(parts) == len(metric) else None

    def evidence(self, probe: Portrait, others: Sequence[Portrait], comparison: Comparison | None = None) -> Floats:
        """Others x COLUMNS, in natural-log odds; NaN where a cue has no opinion."""
        comparison = self.compare(probe, others) if comparison is None else comparison
        calibration = self._built_in if any(map(self.is_unlearned, probe.descriptions)) else self.calibration
        shares = np.where(np.isnan(comparison.scores), np.nan, calibration.fusion.evidence(comparison))
        astray = [not (probe.walking and other.walking) for other in others]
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
