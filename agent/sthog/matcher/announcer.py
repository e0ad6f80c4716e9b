"""The one place where decisions become events."""

from collections.abc import Iterator
from typing import Any

from sthog.identity.changes import Departed, Ended, Founded, Matched, Moved, Outcome, Undecided
from sthog.matcher.records import Announced
from sthog.wire.events import Event, EventType, Origin, moment

Wording = tuple[EventType, dict[str, Any]]
PROBABILITY_DIGITS, SECONDS_DIGITS = 3, 2


class Announcer:
    """Remembers what has been said of each live track, so that ids are stable and a revision names what it replaces."""

    def __init__(self) -> None:
        self._announced: dict[str, Announced] = {}

    def of(self, track: str) -> Announced:
        return self._announced.get(track, Announced())

    def restore(self, track: str, announced: Announced) -> None:
        self._announced[track] = announced

    def drop(self, track: str) -> None:
        self._announced.pop(track, None)

    def events(self, outcome: Outcome, skew: float, *, late: bool) -> list[Event]:
        """`skew` leads from the site's clock to the time of day."""
        sighting, events = outcome.sighting, []
        count, standing = self.of(sighting.id)
        labels = {"activity": sighting.report.activity, "posture": sighting.report.posture}
        for kind, more in _wordings(outcome, standing, skew):
            count += 1
            more |= {name: label for name, label in labels.items() if label}
            event = Event(
                schema=1,
                type=kind,
                id=f"{sighting.id}-{count}",
                person=outcome.person,
                camera=sighting.camera,
                track=sighting.id,
                at=moment(sighting.end + skew),
                box=sighting.box,
                late=late,
                **more,
            )
            events.append(event)
            if kind not in ("left", "gone") or not standing:
                standing = event.id
        self._announced[sighting.id] = Announced(count, standing)
        return events


def _wordings(outcome: Outcome, standing: str | None, skew: float) -> Iterator[Wording]:
    def revision(was: int | None, **why: Any) -> list[Wording]:
        """Nothing needs taking back of a track that was never spoken of."""
        return [("revised", {"replaces": standing, "was": was, **why})] if standing else []

    match outcome:
        case Undecided(reason=reason):
            yield "unsure", {"reason": reason}
        case Founded(was=was, probability=probability):
            yield from revision(was) if was else ()
            yield "new", {"probability": round(min(max(probability, 0), 1), PROBABILITY_DIGITS)}
        case Matched(was=was, evidence=evidence):
            why: dict[str, Any] = {
                "probability": round(evidence.probability, PROBABILITY_DIGITS),
                "origin": Origin(evidence.neighbour.camera, moment(evidence.neighbour.end + skew)),
                "transit_s": round(evidence.gap_s, SECONDS_DIGITS),
                "cues": evidence.cues,
            }
            # A rejoined track is no return, and nor is one that turns out to come before all the person's others.
            if was or evidence.rejoins or (standing and not evidence.follows):
                yield from revision(was, **why)
            else:
                yield "match", why
        case Moved(was=was):
            yield from revision(was)
        case Ended(timed_out=timed_out):
            yield "left", {"timed_out": True} if timed_out else {}
        case Departed():
            yield "gone", {}
        case _:
            raise NotImplementedError(f"no event is worded for {type(outcome).__name__}")
