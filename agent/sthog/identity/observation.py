"""A report at its camera, with its cues decoded."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.cues.base import Cue, Description
from sthog.cues.catalogue import SCORES, make_cues
from sthog.wire.packet import Report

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
            decoded = ((cue, mark, cue.decode(content)) for cue, mark, content in self._known_cues())
            self._descriptions = {
                Kind(cue.name, mark, len(d.vector)): Description(_bounded(cue, d.vector), d.detail)
                for cue, mark, d in decoded
            }
        return self._descriptions

    @property
    def vectors(self) -> dict[Kind, Floats]:
        """All that the means and the index need, and far quicker to read than the whole."""
        if self._descriptions is not None:
            return {kind: description.vector for kind, description in self._descriptions.items()}
        if self._vectors is None:
            read = ((cue.name, mark, _bounded(cue, cue.vector(content))) for cue, mark, content in self._known_cues())
            self._vectors = {Kind(name, mark, len(vector)): vector for name, mark, vector in read}
        return self._vectors

    def _known_cues(self) -> Iterator[tuple[Cue, str, bytes]]:
        for name, data in self.report.cues.items():
            if name in CUES:
                yield CUES[name], data.fingerprint, data.content

    def let_go(self) -> None:
        self._descriptions = self._vectors = None


def _bounded(cue: Cue, vector: Floats) -> Floats:
    """No sender's vector may weigh more in a mean than the cue's own can."""
    length = float(np.linalg.norm(vector))
    return vector * (cue.longest / length) if length > cue.longest else vector
