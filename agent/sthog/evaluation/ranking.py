"""Scores every entry of one camera against every entry of another, with the matcher's own scorer."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sthog.arrays import Floats
from sthog.identity.observation import Observation
from sthog.identity.scoring import Scorer
from sthog.learn.fusion import COLUMNS
from sthog.wire.packet import Report

CHUNK = 256  # of the gallery at a time, to bound the memory


def at_camera(camera: str, reports: Mapping[str, Report]) -> list[Observation]:
    return [Observation(camera, report) for report in reports.values()]


def centre_on(scorer: Scorer, *cameras: Iterable[Observation]) -> None:
    scorer.reset()
    for camera in cameras:
        for seen in camera:
            scorer.centres.count(seen)


def tables(scorer: Scorer, probes: Sequence[Observation], gallery: Sequence[Observation]) -> tuple[Floats, Floats]:
    """The cues' own scores, and the evidence that each gives: both probes x gallery x the fusion's columns."""
    scores, shares = np.empty((2, len(probes), len(gallery), len(COLUMNS)), np.float32)
    portraits = [scorer.portrait([seen]) for seen in probes]
    for start in range(0, len(gallery), CHUNK):
        chunk = [scorer.portrait([seen]) for seen in gallery[start : start + CHUNK]]
        for row, probe in enumerate(portraits):
            comparison = scorer.compare(probe, chunk)
            scores[row, start : start + CHUNK] = comparison.scores
            shares[row, start : start + CHUNK] = scorer.evidence(probe, chunk, comparison)
    return scores, shares


def fused(scores: Floats, shares: Floats) -> Floats:
    """A single score has nothing to be weighed against, so it ranks by itself."""
    return total(shares if (~np.isnan(scores)).any((0, 1)).sum() > 1 else scores)


def total(shares: Floats) -> Floats:
    """Summed over the cues. A pair with no cue in common comes after every other."""
    return np.where(np.isnan(shares).all(-1), -np.inf, np.nansum(shares, -1))


def rank(
    scorer: Scorer, probes: Mapping[str, Report], gallery: Mapping[str, Report]
) -> dict[str, list[tuple[str, float]]]:
    ours, theirs, names = at_camera("probes", probes), at_camera("gallery", gallery), list(gallery)
    centre_on(scorer, ours, theirs)
    rows = zip(probes, fused(*tables(scorer, ours, theirs)), strict=True)
    return {
        probe: [(names[n], float(row[n])) for n in np.argsort(-row, kind="stable") if np.isfinite(row[n])]
        for probe, row in rows
    }
