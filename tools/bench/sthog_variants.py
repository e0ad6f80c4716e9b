"""What STHOG loses to the packet's compression, and to a slower camera."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from sthog.arrays import unit
from sthog.cues import catalogue
from sthog.cues.base import Cue, Description
from sthog.cues.describer import Describer
from sthog.cues.phase import phase_distances
from sthog.cues.sthog import LONGEST, RUN, SWING, WEIGHTS, Sthog
from sthog.histograms import FULL, LENGTH
from sthog.identity import observation
from sthog.local.entries import describe_folder
from sthog.tracking.detector import load_detector
from tools.bench.agent_speed import ffmpeg
from tools.footage import RANK_CASES, data
from tools.material import record_sets


class Uncompressed(Sthog):
    """All 2,520 values of every descriptor, and the template in floating point."""

    vector = Cue.vector

    def describe(self, clip):
        made = super().describe(clip)
        return made and made._replace(detail=self.descriptors(clip)[:LONGEST] / FULL - made.vector)

    def encode(self, description):
        departures = np.rint(description.detail * FULL).clip(-127, 127).astype(np.int8)
        return description.vector.astype(np.float16).tobytes() + departures.tobytes()

    def decode(self, content):
        departures = np.frombuffer(content, np.int8, offset=2 * LENGTH).reshape(-1, LENGTH) / np.float32(FULL)
        return Description(np.frombuffer(content, np.float16, LENGTH).astype(np.float32), departures)

    def compare(self, probe, others):
        ours, *theirs = (unit((d.vector + SWING * d.detail) * WEIGHTS.ravel()) for d in (probe, *others))
        runs = [min(RUN, len(ours), len(other)) for other in theirs]
        distances = np.array(
            [phase_distances(ours, s, np.array([len(s)]), run)[0] / run for s, run in zip(theirs, runs, strict=True)]
        )
        probe, *others = (Description(d.vector * WEIGHTS.ravel()) for d in (probe, *others))
        return np.column_stack([Cue.compare(self, probe, others), 1 - distances**2 / 2])


def figures(calibration, rank1) -> Iterator[tuple[str, object]]:
    with mock.patch.object(catalogue, "Sthog", Uncompressed), mock.patch.dict(observation.CUES, sthog=Uncompressed()):
        sets = record_sets(Describer())
        yield "rank-1, uncompressed", rank1(sets, [calibration])
        yield "rank-1, sthog-sequence uncompressed", rank1(sets, [calibration], ["sthog-sequence"])
    sets = record_sets(describer := Describer())
    for name, probes, _ in RANK_CASES[:3]:
        with tempfile.TemporaryDirectory() as scratch:
            for video in (data() / "rank" / name / probes).iterdir():
                ffmpeg("-i", video, "-vf", "fps=7", "-crf", 12, "-preset", "ultrafast", Path(scratch, video.name))
            sets[name][probes] = describe_folder(Path(scratch), load_detector(), describer)
    yield "rank-1, kth probes at 7 fps", rank1(sets, [calibration])
    yield "rank-1, sthog alone, kth probes at 7 fps", rank1(sets, [calibration], ["sthog"])
