"""The one way to change who is who. Each change is made in the gallery and noted for the caller."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from sthog.identity.changes import Changes, Departed, Ended, Evidence, Founded, Matched, Moved, Undecided
from sthog.identity.gallery import Gallery
from sthog.identity.sighting import Decision, Sighting, Stage
from sthog.identity.topology import Topology, Transit
from sthog.wire.events import Reason


class Ledger:
    """Gives numbers, moves tracks between them, and gathers the `Changes` of one call."""

    def __init__(self, gallery: Gallery, topology: Topology) -> None:
        self.last_person = 0  # the highest number ever given
        self._gallery, self._topology = gallery, topology
        self._changes = Changes()
        self._was_present: dict[int, bool] = {}  # of those whose tracks have changed since the last roll call

    def take(self) -> Changes:
        """What has changed since the last call."""
        self.call_roll()
        changes, self._changes = self._changes, Changes()
        return changes

    def call_roll(self) -> None:
        """Note who has stopped being present, whether by the passing of time or by losing a track to another."""
        gallery = self._gallery
        for person, was_present in self._was_present.items():
            if was_present and person in gallery.people and person not in gallery.present:
                last = max(gallery.people[person], key=attrgetter("end", "id"))
                self._changes.outcomes.append(Departed(last, person))
                self._changes.sightings[last.id] = last
        self._was_present = {}

    def _touch(self, sighting: Sighting, *people: int | None) -> None:
        self._changes.sightings[sighting.id] = sighting
        for person in filter(None, people):
            newcomer = person not in self._gallery.people
            self._was_present.setdefault(person, newcomer or person in self._gallery.present)

    def _decide(self, sighting: Sighting, decision: Decision) -> None:
        self._touch(sighting, sighting.person, decision.person)
        self._gallery.decide(sighting, decision)

    def put(self, sighting: Sighting) -> None:
        earlier = self._gallery.sightings.get(sighting.id)
        self._touch(sighting, earlier.person if earlier else None)
        self._gallery.update(sighting)

    def close(self, sighting: Sighting) -> None:
        self._touch(sighting)
        self._gallery.set_stage(sighting, Stage.CLOSED)
        self._changes.outcomes.append(Ended(sighting, sighting.person, timed_out=not sighting.report.final))

    def retire(self, sighting: Sighting) -> None:
        self._touch(sighting, sighting.person)
        self._gallery.set_stage(sighting, Stage.GONE)
        self.call_roll()

    def expire(self, sighting: Sighting) -> None:
        self._gallery.remove(sighting)
        self._changes.expired.append(sighting.id)

    def leave_undecided(self, sighting: Sighting, reason: Reason) -> None:
        self._decide(sighting, replace(sighting.decision, verdict="unsure"))
        self._changes.outcomes.append(Undecided(sighting, None, reason))

    def new_person(self, sighting: Sighting, probability: float) -> int:
        was, person = sighting.person, self.last_person + 1
        self.last_person = person
        self._decide(
            sighting,
            replace(sighting.decision, person=person, verdict="new", probability=probability, cues={}, context={}),
        )
        self._changes.outcomes.append(Founded(sighting, person, was, probability))
        return person

    def match(self, sighting: Sighting, person: int, evidence: Evidence) -> None:
        was, apart = sighting.person, sighting.decision.apart
        figures = evidence.probability, evidence.cues
        self._decide(
            sighting,
            Decision(person, "rejoined" if evidence.rejoins else "match", *figures, apart, context=evidence.context),
        )
        self._changes.outcomes.append(Matched(sighting, person, was, evidence))

    def move(self, sighting: Sighting, person: int) -> None:
        """Give the track to someone who already has a first one."""
        was, verdict = sighting.person, sighting.decision.verdict
        self._decide(
            sighting, replace(sighting.decision, person=person, verdict="match" if verdict == "new" else verdict)
        )
        self._changes.outcomes.append(Moved(sighting, person, was))

    def explain(self, sighting: Sighting, probability: float, cues: dict[str, float], place: float) -> None:
        """Give the track at which two merged journeys meet the evidence for that."""
        context = {"place": round(place, 2)}
        self._decide(sighting, replace(sighting.decision, probability=probability, cues=cues, context=context))

    def release(self, sighting: Sighting) -> None:
        """Take the track's number away. Who it is instead is left to the next look at it."""
        was = sighting.person
        self._decide(
            sighting, replace(sighting.decision, person=None, verdict="unsure", probability=0, cues={}, context={})
        )
        self._changes.outcomes.append(Moved(sighting, None, was))
        self.record_walk(sighting, None)

    def keep_apart(self, sighting: Sighting, others: Iterable[Sighting]) -> None:
        apart = (*sighting.decision.apart, *(other.id for other in others))
        self._decide(sighting, replace(sighting.decision, apart=apart))

    def overrule(self, sighting: Sighting, decision: Decision) -> None:
        """An operator's decision takes the place of the track's own."""
        was = sighting.person
        self._decide(sighting, decision)
        if decision.person != was:
            self._changes.outcomes.append(Moved(sighting, decision.person, was))
            self.record_walk(sighting, None)

    def record_walk(self, sighting: Sighting, walk: Transit | None) -> None:
        """Learn the walk that led to the track, or with None unlearn it."""
        self._record_transit(f"{sighting.id}/walk", walk)

    def record_pairing(self, a: Sighting, b: Sighting, pairing: Transit) -> None:
        """Learn where two cameras saw one person at once."""
        self._record_transit(f"{a.id}/{b.id}", pairing)

    def _record_transit(self, key: str, transit: Transit | None) -> None:
        if transit or key in self._topology:
            self._changes.transits[key] = transit
            for old in self._topology.put(key, transit):
                self._changes.transits.pop(old, None)
                self._changes.outdated_transits.append(old)
