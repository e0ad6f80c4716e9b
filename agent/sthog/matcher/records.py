"""A track as it is stored: its latest report, what was decided about it, and what has been announced."""

from typing import NamedTuple, Self

import msgspec
from msgspec import Struct

from sthog.identity.sighting import Decision, Sighting, Stage, Verdict
from sthog.wire.packet import Report


class Announced(NamedTuple):
    """What subscribers have been told of a track."""

    events: int = 0
    standing_event: str | None = None  # the one that a revision would replace


class Record(Struct, frozen=True):
    """Fields may be added with defaults. Any other change needs a migration in store/schema.py."""

    camera: str
    sequence: int
    offset: float
    report: Report
    stage: Stage
    person: int | None
    verdict: Verdict | None
    probability: float
    cues: dict[str, float]
    apart: tuple[str, ...]
    events: int
    standing_event: str | None
    heard: float = 0
    confirmed: bool = False
    context: dict[str, float] = {}

    @classmethod
    def of(cls, sighting: Sighting, announced: Announced) -> Self:
        return cls(
            sighting.camera,
            sighting.sequence,
            sighting.offset,
            sighting.report,
            sighting.stage,
            **msgspec.structs.asdict(sighting.decision),
            **announced._asdict(),
            heard=sighting.heard,
        )

    def sighting(self, track: str) -> Sighting:
        return Sighting(
            track,
            self.camera,
            self.report,
            offset=self.offset,
            sequence=self.sequence,
            heard=self.heard,
            decision=Decision(
                self.person, self.verdict, self.probability, self.cues, self.apart, self.confirmed, self.context
            ),
            stage=self.stage,
        )

    @property
    def announced(self) -> Announced:
        return Announced(self.events, self.standing_event)


decode_record = msgspec.msgpack.Decoder(Record).decode
