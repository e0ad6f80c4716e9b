"""One track as the matcher knows it: the latest report, its stage of life, and who it is."""

import enum
from typing import Literal

import numpy as np
from msgspec import Struct

from sthog.arrays import Floats
from sthog.identity.observation import Observation
from sthog.wire.packet import Report

UNITS = 10_000  # of a packet's coordinates in the frame's width or height
SHORTEST_UNITS = 100  # a flatter box would make distances in heights explode

Verdict = Literal["unsure", "new", "match", "rejoined"]


class Stage(enum.StrEnum):
    """Where a track is in its life."""

    OPEN = "open"  # more reports are expected
    CLOSED = "closed"  # it has ended, or its agent has fallen silent
    GONE = "gone"  # it ended so long ago that it no longer shows its person to be present


class Decision(Struct, frozen=True):
    """Who a track is, and on what evidence."""

    person: int | None = None
    verdict: Verdict | None = None
    probability: float = 0
    cues: dict[str, float] = {}  # each cue's log odds for the match
    apart: tuple[str, ...] = ()  # the tracks that an operator says are someone else
    confirmed: bool = False  # an operator says that it is this person's
    context: dict[str, float] = {}  # the other log odds in the probability: prior, time, place and rivals

    @property
    def is_operators(self) -> bool:
        return self.confirmed or bool(self.apart)


UNDECIDED = Decision()


class Sighting(Observation):
    """A track's latest report on the site's clock. Only the gallery changes `decision` and `stage`."""

    __slots__ = ("_place", "decision", "end", "heard", "id", "offset", "sequence", "stage", "start")

    def __init__(
        self,
        track: str,
        camera: str,
        report: Report,
        *,
        offset: float = 0,
        sequence: int = 0,
        heard: float = 0,
        decision: Decision = UNDECIDED,
        stage: Stage = Stage.OPEN,
    ) -> None:
        """`offset` leads from the report's clock to the site's, and `heard` is when the report arrived."""
        super().__init__(camera, report)
        self.id, self.offset, self.sequence, self.decision, self.stage = track, offset, sequence, decision, stage
        self.start, self.end = report.start + offset, report.path[-1].time + offset
        self.heard = max(heard, self.end)
        self._place: Floats | None = None

    @property
    def place(self) -> Floats:
        """Rows of time, then the feet's x and y and the person's height, all in heights of the frame."""
        if self._place is None:
            offset, aspect = self.offset, self.report.aspect
            rows = [
                (p.time + offset, (p.left + p.width / 2) * aspect, p.top + p.height, max(p.height, SHORTEST_UNITS))
                for p in self.report.path
            ]
            self._place = np.array(rows) / (1, UNITS, UNITS, UNITS)
        return self._place

    @property
    def person(self) -> int | None:
        return self.decision.person

    @property
    def ended(self) -> bool:
        return self.report.final or self.stage is not Stage.OPEN

    @property
    def boot(self) -> str:
        """The run of the agent that made the track."""
        return self.id.partition("-")[0]

    @property
    def box(self) -> tuple[float, float, float, float]:
        point = self.report.path[-1]
        return point.left / UNITS, point.top / UNITS, point.width / UNITS, point.height / UNITS

    def together_with(self, other: "Sighting", now: float) -> float:
        """Seconds in which both were in view; negative is the gap between them."""
        # An open track lasts until now, unless its agent has restarted since and will never close it.
        if self.camera == other.camera and self.boot != other.boot:
            now = 0
        ours = self.end if self.ended else max(now, self.end)
        theirs = other.end if other.ended else max(now, other.end)
        return min(ours, theirs) - max(self.start, other.start)
