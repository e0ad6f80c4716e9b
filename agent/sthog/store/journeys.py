"""What an operator needs to know of a person beyond their visits: the evidence, merges, and what can be corrected."""

import json
import math
from dataclasses import dataclass
from typing import Literal

import msgspec

from sthog.store.corrections import Correction, corrections
from sthog.store.history import History, Visit
from sthog.store.merges import final_owner
from sthog.store.site import Store
from sthog.store.visits import stored_track


@dataclass
class ExplainedVisit(Visit):
    context: dict[str, float]  # the log odds that, with those of the cues, make up the probability
    described: bool  # the descriptions are still kept, so it can be corrected
    confirmed: bool  # by an operator
    merged_from: int | None
    recording: str | None = None


@dataclass
class Became:
    """The number that a merged one leads to."""

    person: int
    by: Literal["operator", "matcher"]


class Confirmed(msgspec.Struct):
    """All that is read here of a stored sighting."""

    confirmed: bool = False


class Dossier:
    """One person. Use it under the history's lock."""

    def __init__(self, history: History, person: int) -> None:
        self._history, self._database, self._person = history, history.database, person
        self._store = Store(history.database)
        self.corrections: list[Correction] = [each for each in corrections(self._store) if person in each.people]

    def count(self) -> int:
        return int(self._database.run("SELECT COUNT(*) FROM visits WHERE person = ?", self._person)[0][0])

    def became(self) -> Became | None:
        final = final_owner(self._database, self._person) if self._is_merged(self._person) else None
        if not isinstance(final, int) or final == self._person:
            return None
        by_hand = any(each.other == self._person and each.kind in ("merge", "confirm") for each in self.corrections)
        return Became(final, "operator" if by_hand else "matcher")

    def visits(self, skip: int, limit: int) -> list[ExplainedVisit]:
        revisions = self._database.run(
            "SELECT track, body FROM events WHERE person = ? AND type || '' = 'revised' ORDER BY number", self._person
        )
        was = {track: json.loads(body).get("was") for track, body in revisions}
        return [
            ExplainedVisit(
                **vars(visit),
                context=self._context(visit),
                described=all(map(self._is_described, visit.tracks)),
                confirmed=self._is_confirmed(visit.track),
                merged_from=was[visit.track] if self._is_merged(was.get(visit.track)) else None,
            )
            for visit in self._history.journey(self._person, skip, limit)
        ]

    def _is_merged(self, person: int | None) -> bool:
        return person is not None and self._store.get("merge", str(person)) is not None

    def _is_described(self, track: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM records WHERE kind = 'sighting' AND key = ?", track))

    def _is_confirmed(self, track: str) -> bool:
        stored = self._store.get("sighting", track)
        return stored is not None and msgspec.msgpack.decode(stored, type=Confirmed).confirmed

    def _context(self, visit: Visit) -> dict[str, float]:
        """Where the parts were not kept, as by the first release, their sum follows from the probability."""
        track = stored_track(self._database, visit.track)
        context: dict[str, float] = json.loads(track.context) if track else {}
        if track and visit.cues and not context and 0 < track.probability < 1:
            log_odds = math.log(track.probability / (1 - track.probability))
            return {"rest": round(log_odds - sum(visit.cues.values()), 2)}
        return context
