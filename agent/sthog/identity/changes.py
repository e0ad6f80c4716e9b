"""The values that deciding returns."""

from dataclasses import dataclass, field

from sthog.identity.sighting import Sighting
from sthog.identity.topology import Transit
from sthog.wire.events import Reason


@dataclass(frozen=True)
class Outcome:
    """Something that has been settled about a track, which was then `person`'s."""

    sighting: Sighting
    person: int | None


@dataclass(frozen=True)
class Undecided(Outcome):
    """A first look at the track has settled nothing."""

    reason: Reason


@dataclass(frozen=True)
class Founded(Outcome):
    """The track is someone not seen before."""

    was: int | None
    probability: float


@dataclass(frozen=True)
class Evidence:
    """Why a track is a known person."""

    probability: float
    cues: dict[str, float]
    context: dict[str, float]
    neighbour: Sighting  # the person's track that this one follows, or else the nearest
    follows: bool  # False for a late track that comes before all the person's others
    gap_s: float
    rejoins: bool  # it carries on where `neighbour` broke off


@dataclass(frozen=True)
class Matched(Outcome):
    """The track is a known person."""

    was: int | None
    evidence: Evidence


@dataclass(frozen=True)
class Moved(Outcome):
    """The track has lost its number with no evidence of its own: in a merge, or to nobody."""

    was: int | None


@dataclass(frozen=True)
class Ended(Outcome):
    """The track is over, or with `timed_out` is taken to be."""

    timed_out: bool


@dataclass(frozen=True)
class Departed(Outcome):
    """The person is no longer present. The track is their last."""


@dataclass
class Changes:
    """All that one call has changed, for whoever keeps or announces it."""

    outcomes: list[Outcome] = field(default_factory=list)  # in order
    sightings: dict[str, Sighting] = field(default_factory=dict)  # those with a new report, decision or stage
    transits: dict[str, Transit | None] = field(default_factory=dict)  # learned, or with None unlearned
    outdated_transits: list[str] = field(default_factory=list)  # pushed out by newer ones
    expired: list[str] = field(default_factory=list)  # tracks that have left the gallery
