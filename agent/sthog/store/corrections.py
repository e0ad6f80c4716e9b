"""What operators have corrected, kept so that each correction can be undone."""

from collections.abc import Collection
from typing import Literal

import msgspec
from msgspec import Struct

from sthog.store.damage import readable
from sthog.store.site import Store

Kind = Literal["merge", "split", "confirm", "reject"]


class Step(Struct, array_like=True, frozen=True):
    """What one track was before a correction, and whose it became."""

    track: str
    was: int | None
    probability: float
    cues: str  # as JSON
    decision: bytes | None  # the matcher's own account, if it still had the description
    became: int | None


class Correction(Struct, frozen=True):
    """`person` is the number that was kept, made, joined or denied; `other` is the one that the tracks had."""

    number: int
    kind: Kind
    person: int
    other: int | None
    track: str | None  # of the visit in question
    steps: list[Step]

    @property
    def people(self) -> set[int]:
        named = {self.person, self.other}.union(*({step.was, step.became} for step in self.steps))
        return set(filter(None, named))


def corrections(store: Store) -> list[Correction]:
    """Those that stand, oldest first."""
    found = (each for _, each in readable(store.all_of("correction"), msgspec.msgpack.Decoder(Correction).decode))
    return sorted(found, key=lambda correction: correction.number)


def put_correction(store: Store, correction: Correction, oldest: float) -> None:
    """It expires with the oldest track that it names."""
    store.put("correction", str(correction.number), oldest, correction)


def drop_correction(store: Store, correction: Correction) -> None:
    store.drop("correction", str(correction.number))


def erase_corrections(store: Store, tracks: Collection[str], people: Collection[int] = ()) -> None:
    for correction in corrections(store):
        if correction.people.intersection(people) or any(step.track in tracks for step in correction.steps):
            drop_correction(store, correction)
