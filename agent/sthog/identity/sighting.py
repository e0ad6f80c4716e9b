"""One track as the matcher knows it: the latest report, and what has been decided about it."""

from typing import Literal

import numpy as np
from msgspec import Struct

from sthog.arrays import Floats
from sthog.identity.scoring import Seen
from sthog.wire.packet import Report


class Record(Struct):
    """The stored form. Fields may be added with defaults; none may change its meaning."""

    camera: str
    sequence: int
    offset: float  # from the report's clock to the site's
    report: Report
    person: int | None = None
    verdict: Literal["unsure", "new", "match", "rejoined"] | None = None
    probability: float = 0
    margin: float = 0  # the log odds of the verdict over the next best
    origin: str | None = None  # the camera that the person came from
    transit: float | None = None
    cues: dict[str, float] = {}
    events: int = 0
    standing_event: str | None = None  # the one that a revision would replace
    closed: bool = False  # `left` has been said
    gone: bool = False
    apart: list[str] = []  # the tracks that an operator says are someone else


class Sighting(Seen):
    __slots__ = ("_place", "end", "id", "record", "row", "start")

    def __init__(self, track_id: str, record: Record) -> None:
        super().__init__(record.camera, record.report)
        self.id, self.record, self.row = track_id, record, -1
        report = record.report
        self.start, self.end = report.start + record.offset, report.path[-1].time + record.offset
        self._place: Floats | None = None

    @property
    def place(self) -> Floats:
        """Rows of time, then the feet's x and y and the person's height, all in heights of the frame."""
        if self._place is None:
            offset, aspect = self.record.offset, self.report.aspect
            rows = [
                (p.time + offset, (p.left + p.width / 2) * aspect, p.top + p.height, max(p.height, 100))
                for p in self.report.path
            ]
            self._place = np.array(rows) / (1, 10_000, 10_000, 10_000)
        return self._place

    @property
    def person(self) -> int | None:
        return self.record.person

    @property
    def box(self) -> tuple[float, float, float, float]:
        point = self.report.path[-1]
        return point.left / 10_000, point.top / 10_000, point.width / 10_000, point.height / 10_000

    def together_with(self, other: "Sighting", now: float) -> float:
        """Seconds in which both were in view; negative is the gap between them."""
        # An open track lasts until now, unless its agent has restarted since and will never close it.
        if self.camera == other.camera and not other.id.startswith(self.id[:16]):
            now = 0
        ours = self.end if self.record.closed or self.report.final else max(now, self.end)
        theirs = other.end if other.record.closed or other.report.final else max(now, other.end)
        return min(ours, theirs) - max(self.start, other.start)
