"""The live sightings, by track and by person, with the camera means and the index kept in step."""

import bisect
import collections
from operator import attrgetter

from sthog.identity.index import Index, best
from sthog.identity.scoring import Kind, Scorer
from sthog.identity.sighting import Sighting

ALIKE, NEARBY, MOST_VIEWS = 8, 5, 3  # the shortlist: by looks, by time and place, and views of one person
FAR_BEHIND = 0.6  # the likest, in likeness: past this, no time or place can make it up
NEARBY_S = 30
RECENT_S = 90
KEPT_DECODED = 512
by_start = attrgetter("start", "id")


class Gallery:
    def __init__(self, scorer: Scorer) -> None:
        scorer.reset()
        self.scorer = scorer
        self.sightings: dict[str, Sighting] = {}
        self.people: dict[int, list[Sighting]] = {}  # each in order of appearance
        self.kinds: collections.Counter[Kind] = collections.Counter()
        self._index = Index(scorer.centres)
        self._counted: dict[str, dict[tuple[bool, int], Sighting]] = collections.defaultdict(dict)
        self._recent: collections.OrderedDict[int, float] = collections.OrderedDict()
        self._decoded: collections.OrderedDict[str, Sighting] = collections.OrderedDict()

    def put(self, sighting: Sighting) -> None:
        """Add a sighting, in place of the same track's earlier one."""
        if earlier := self.sightings.get(sighting.id):
            self.remove(earlier)
        self.sightings[sighting.id] = sighting
        self.kinds.update(sighting.vectors.keys())
        self._index.add(sighting)
        self._join(sighting, news=earlier is None or earlier.person != sighting.person)
        self._used([sighting])

    def settle(self) -> None:
        """Do now what the next shortlist would have to."""
        self._index.settle()

    def remove(self, sighting: Sighting) -> None:
        self._leave(sighting)
        self._index.remove(sighting)
        self.kinds -= collections.Counter(sighting.vectors.keys())
        del self.sightings[sighting.id]
        self._decoded.pop(sighting.id, None)

    def assign(self, sighting: Sighting, person: int | None) -> None:
        self._leave(sighting)
        sighting.record.person = person
        self._join(sighting, news=True)

    def _join(self, sighting: Sighting, *, news: bool) -> None:
        if sighting.person is None:
            return
        bisect.insort(self.people.setdefault(sighting.person, []), sighting, key=by_start)
        self._recent[sighting.person] = max(sighting.end, self._recent.pop(sighting.person, 0))
        # A camera's mean counts each person once, or a home's mean would be whoever goes out most.
        counted, key = self._counted[sighting.camera], (sighting.report.colour, sighting.person)
        rival = counted.get(key)
        if rival is None or rival.report.clear_s < min(sighting.report.clear_s, 3):
            if rival:
                self.scorer.centres.count(rival, -1)
            counted[key] = sighting
            self.scorer.centres.count(sighting)
            if news:
                self._index.mean_changed(sighting.camera, len(counted))

    def _leave(self, sighting: Sighting) -> None:
        if sighting.person is None:
            return
        views = self.people[sighting.person]
        del views[bisect.bisect_left(views, by_start(sighting), key=by_start)]
        if not views:
            del self.people[sighting.person]
            self._recent.pop(sighting.person, None)
        counted, key = self._counted[sighting.camera], (sighting.report.colour, sighting.person)
        if counted.get(key) is sighting:
            self.scorer.centres.count(counted.pop(key), -1)
            alike = (view for view in reversed(views) if (view.camera, view.report.colour) == (sighting.camera, key[0]))
            if heir := next(alike, None):
                counted[key] = heir
                self.scorer.centres.count(heir)
                self._used([heir])

    def _used(self, sightings: list[Sighting]) -> None:
        for sighting in sightings:
            self._decoded[sighting.id] = sighting
            self._decoded.move_to_end(sighting.id)
        while len(self._decoded) > KEPT_DECODED:
            self._decoded.popitem(last=False)[1].let_go()

    def recent_people(self, now: float) -> int:
        while self._recent and next(iter(self._recent.values())) < now - RECENT_S:
            self._recent.popitem(last=False)
        return len(self._recent)

    def around(self, person: int, probe: Sighting) -> list[Sighting]:
        """The person's other sightings that are nearest in time to the probe."""
        views = self.people.get(person, [])
        place = bisect.bisect_left(views, by_start(probe), key=by_start)
        return [view for view in views[max(place - 10, 0) : place + 10] if view is not probe]

    def shortlist(self, probe: Sighting, linked_cameras: list[str] | None) -> list[Sighting]:
        """The sightings most worth scoring in full: the likest of all, the likest nearby, and its own person's."""
        likeness, rows = self._index.likeness(probe), self._index.sightings
        nearby = self._index.near(probe, linked_cameras, NEARBY_S)
        own = [view.row for view in self.around(probe.person, probe)] if probe.person else []
        chosen: dict[str, Sighting] = {}
        views: collections.Counter[int | None] = collections.Counter()  # the undecided count as one
        likeness[probe.row] = -1
        floor = likeness.max() - FAR_BEHIND
        for candidates, least, most in (
            (sorted(own, key=lambda row: -likeness[row]), MOST_VIEWS, MOST_VIEWS),
            (best(likeness, 8 * ALIKE), ALIKE // 2, ALIKE),
            (nearby[best(likeness[nearby], 4 * NEARBY)], 0, NEARBY),
        ):
            before = len(chosen)
            for row in candidates:
                if len(chosen) - before >= (most if likeness[row] > floor else least):
                    break
                sighting = rows[row]
                if sighting is not probe and sighting.id not in chosen and views[sighting.person] < MOST_VIEWS:
                    chosen[sighting.id] = sighting
                    views[sighting.person] += 1
        self._used([*chosen.values(), probe])
        return list(chosen.values())
