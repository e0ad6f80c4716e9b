"""Turns clips into the cues of a report."""

from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.cues.base import Clip, Description
from sthog.cues.catalogue import DEFAULT, make_cues, scores_of
from sthog.cues.embedder import Embedder
from sthog.wire.packet import CueData

Descriptions = dict[str, Description]


class Describer:
    def __init__(
        self, choice: Iterable[str] = DEFAULT, embedder: Path | None = None, *, suppress_background: bool = False
    ) -> None:
        self._embedder = Embedder(embedder) if "appearance" in scores_of(choice) else None
        self.crop_size = self._embedder.size if self._embedder else (64, 128)
        self.cues = make_cues(
            choice, self._embedder.digest if self._embedder else "", suppress_background=suppress_background
        )
        self.fingerprints = {name: cue.fingerprint for name, cue in self.cues.items()}

    def embed(self, crops: Sequence[Pixels]) -> Floats:
        return self._embedder(crops) if self._embedder else np.empty((0, 0))

    def describe(self, clip: Clip, skip: Container[str] = ()) -> Descriptions:
        return {name: made for name, cue in self.cues.items() if name not in skip and (made := cue.describe(clip))}

    def encode(self, clips: Sequence[Descriptions], detail_rows: int | None = None) -> dict[str, CueData]:
        """Each cue's vector averaged over the clips, with the detail of the longest, or its first rows."""
        encoded = {}
        for name, cue in self.cues.items():
            if parts := [clip[name] for clip in clips if name in clip]:
                vector = sum(part.vector * part.weight for part in parts) / sum(part.weight for part in parts)
                detail = max(reversed(parts), key=lambda part: part.weight).detail
                detail = None if detail is None else detail[:detail_rows]
                encoded[name] = CueData(self.fingerprints[name], cue.encode(Description(np.asarray(vector), detail)))
        return encoded
