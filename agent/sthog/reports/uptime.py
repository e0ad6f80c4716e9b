"""In which periods each camera was down, and in which each shape was being judged."""

import collections
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sthog.arrays import Floats
from sthog.reports.arithmetic import covered
from sthog.store.figures import StoredSpan

Truths = NDArray[np.bool_]
MISSED_S = 60.0  # of a period, for its camera to count as down
LAG_S = 120.0  # by which the store may be behind a camera that is up


def is_expected(spans: Sequence[StoredSpan]) -> bool:
    """Whether any camera is still meant to be up. The spans are in order of their starts."""
    return not all({span.camera: span.final for span in spans}.values())


class Uptime:
    """Each answer has one truth value for each period."""

    def __init__(self, spans: Sequence[StoredSpan], edges: Floats, now: float) -> None:
        self._edges, self._recorded = edges, bool(spans)
        self._by_camera: dict[str, list[StoredSpan]] = collections.defaultdict(list)
        for span in spans:
            self._by_camera[span.camera].append(span)
        self._horizon = now - LAG_S
        self.down = {camera: self._missed(own, own) for camera, own in sorted(self._by_camera.items())}
        self._anything = self._seconds(spans) > 0

    def _seconds(self, spans: Sequence[StoredSpan]) -> Floats:
        return covered([(span.began, span.ended) for span in spans], self._edges)

    def _missed(self, own: Sequence[StoredSpan], up: Sequence[StoredSpan]) -> Truths:
        """A camera is expected from when it was first known, until now or until it was meant to end."""
        last = max(own, key=lambda span: span.ended)
        expected = own[0].began, last.ended if last.final else max(last.ended, self._horizon)
        missed: Truths = covered([expected], self._edges) - self._seconds(up) > MISSED_S
        return missed

    def site_is_whole(self) -> Truths:
        """Whether a count of 0 means that nobody came. A store with no record of its cameras is taken at its word."""
        whole: Truths = (self._anything | (not self._recorded)) & ~np.any(list(self.down.values()), axis=0)
        return whole

    def was_judged(self, camera: str, shape: int) -> bool:
        since, until = self._edges[[0, -1]]
        own = self._by_camera.get(camera, ())
        return any(shape in span.shapes and span.began < until and span.ended > since for span in own)

    def shape_is_whole(self, camera: str, shape: int) -> Truths:
        if not (own := self._by_camera.get(camera)):
            return np.full(len(self._edges) - 1, not self._recorded)
        judging = [span for span in own if shape in span.shapes]
        whole: Truths = (self._seconds(judging) > 0) & ~self._missed(own, judging)
        return whole
