"""Findings for people to read."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from sthog.case.finding import Findings, Visit
from sthog.wire.events import moment

SUREST = 0.99  # no evidence of this kind is proof


def percent(probability: float) -> str:
    return "under 1%" if probability < 1 - SUREST else f"{min(probability, SUREST):.0%}"


def link_of(visit: Visit) -> str:
    evidence = "no link weighed" if visit.probability is None else percent(visit.probability)
    return f"{evidence}, {'confirmed' if visit.confirmed else 'not confirmed'}"


def who(person: int | None) -> str:
    return f"person {person}" if person else "someone with no number"


def lines(found: Findings, zone: ZoneInfo) -> Iterator[str]:
    width = max((len(visit.camera) for visit in (*found.journey, *found.suggestions)), default=0)

    def rows(visits: Sequence[Visit], notes: Sequence[str]) -> Iterator[str]:
        for visit, note in zip(visits, notes, strict=True):
            began, ended = (datetime.fromtimestamp(time, zone) for time in (visit.began, visit.ended))
            yield f"  {began:%Y-%m-%d %H:%M:%S} to {ended:%H:%M:%S}  {visit.camera:<{width}}  {note}"

    if found.likeness is not None:
        yield f"The picture is most like {who(found.person)} ({percent(found.likeness)})."
    if count := len(found.journey):
        yield f"{who(found.person).capitalize()}: {count} visit{'s' * (count != 1)}, in {zone.key} time"
        yield from rows(found.journey, [link_of(visit) for visit in found.journey])
    else:
        yield f"Nobody is more likely than not to be the person in the picture. Times are {zone.key}'s."
    if others := found.suggestions:
        yield "The likeliest others:"
        yield from rows(others, list(map(_chance_of, others)))


def _chance_of(visit: Visit) -> str:
    return f"{percent(visit.probability or 0)}, now {who(visit.person)}" + ", in view beside them" * visit.beside


def as_json(found: Findings) -> dict[str, Any]:
    def plain(visit: Visit) -> dict[str, Any]:
        times = {"began": moment(visit.began), "ended": moment(visit.ended)}
        probability = visit.probability and round(visit.probability, 3)
        return {"track": visit.tracks[0], **vars(visit), **times, "probability": probability}

    visits = {"journey": list(map(plain, found.journey)), "suggestions": list(map(plain, found.suggestions))}
    return {"person": found.person, "likeness": found.likeness and round(found.likeness, 3), **visits}
