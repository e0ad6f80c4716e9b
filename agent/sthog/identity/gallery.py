"""The live sightings, by track and by person, with the camera means and the index kept in step."""

import bisect
import collections
from operator import attrgetter

import numpy as np

from sthog.identity.index import Index, best
from sthog.identity.observation import Kind
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Decision, Sighting, Stage

# The shortlist, in sightings: by looks, by time and place, and of any one person.
ALIKE, NEARBY, MOST_VIEWS = 8, 5, 3
ALIKE_POOL, NEARBY_POOL = 8 * ALIKE, 4 * NEARBY  # what they are picked from, since many may be one person's
FAR_BEHIND_SIMILARITY = 0.6  # behind the most similar: past this, no time or place can make it up
NEARBY_S = 30
RECENT_S = 90
AROUND_VIEWS = 10  # to either side in time
GOOD_VIEW_S = 3  # of clear view; a longer one adds nothing to a camera's mean
DECODED_SIGHTINGS = 512
by_start = attrgetter("start", "id")


class Gallery:
    """Every sighting within the retention time."""

    def __init__(self, scorer: Scorer) -> None:
        scorer.reset()
        self.scorer = scorer
        self.sightings: dict[str, Sighting] = {}
        self.people: dict[int, list[Sighting]] = {}  # each in order of appearance
        self.present: collections.Counter[int] = collections.Counter()  # each person's tracks that are not gone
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
        self.used([sighting])

    def update(self, sighting: Sighting) -> None:
        """Add a track's newest report. It keeps what was decided, and reopens a track that had only timed out."""
        if earlier := self.sightings.get(sighting.id):
            sighting.decision = earlier.decision
            sighting.stage = Stage.CLOSED if earlier.report.final else Stage.OPEN
        self.put(sighting)

    def settle(self) -> None:
        """Do now what the next shortlist would have to."""
        self._index.settle()

    def remove(self, sighting: Sighting) -> None:
        self._leave(sighting)
        self._index.remove(sighting)
        self.kinds -= collections.Counter(sighting.vectors.keys())
        del self.sightings[sighting.id]
        self._decoded.pop(sighting.id, None)

    def decide(self, sighting: Sighting, decision: Decision) -> None:
        if decision.person == sighting.person:
            sighting.decision = decision
            return
        self._leave(sighting)
        sighting.decision = decision
        self._join(sighting, news=True)

    def set_stage(self, sighting: Sighting, stage: Stage) -> None:
        self._count_presence(sighting, -1)
        sighting.stage = stage
        self._count_presence(sighting, 1)

    def _count_presence(self, sighting: Sighting, sign: int) -> None:
        if sighting.person is not None and sighting.stage is not Stage.GONE:
            self.present[sighting.person] += sign
            if not self.present[sighting.person]:
                del self.present[sighting.person]

    def _join(self, sighting: Sighting, *, news: bool) -> None:
        if sighting.person is None:
            return
        self._count_presence(sighting, 1)
        bisect.insort(self.people.setdefault(sighting.person, []), sighting, key=by_start)
        self._recent[sighting.person] = max(sighting.end, self._recent.pop(sighting.person, 0))
        # A camera's mean counts each person once, or a home's mean would be whoever goes out most.
        counted, key = self._counted[sighting.camera], (sighting.report.colour, sighting.person)
        rival = counted.get(key)
        if rival is None or rival.report.clear_s < min(sighting.report.clear_s, GOOD_VIEW_S):
            if rival:
                self.scorer.centres.count(rival, -1)
            counted[key] = sighting
            self.scorer.centres.count(sighting)
            if news:
                self._index.mean_changed(sighting.camera, len(counted))

    def _leave(self, sighting: Sighting) -> None:
        if sighting.person is None:
            return
        self._count_presence(sighting, -1)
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
                self.used([heir])

    def used(self, sightings: list[Sighting]) -> None:
        """Note whose cues may have been decoded. Only the latest are kept so."""
        for sighting in sightings:
            self._decoded[sighting.id] = sighting
            self._decoded.move_to_end(sighting.id)
        while len(self._decoded) > DECODED_SIGHTINGS:
            self._decoded.popitem(last=False)[1].let_go()

    def recent_people(self, now: float) -> int:
        while self._recent and next(iter(self._recent.values())) < now - RECENT_S:
            self._recent.popitem(last=False)
        return len(self._recent)

    def around(self, person: int, probe: Sighting) -> list[Sighting]:
        """The person's other sightings that are nearest in time to the probe."""
        views = self.people.get(person, [])
        place = bisect.bisect_left(views, by_start(probe), key=by_start)
        return [view for view in views[max(place - AROUND_VIEWS, 0) : place + AROUND_VIEWS] if view is not probe]

    def undecided_beside(self, probe: Sighting) -> list[Sighting]:
        """The tracks with no number that have been in the probe's camera since it appeared."""
        beside = (self._index.sightings[row] for row in self._index.near(probe, [probe.camera], 0))
        return sorted((other for other in beside if other.person is None and other is not probe), key=by_start)

    def likest(self, probes: list[Sighting], most: int) -> list[Sighting]:
        """Those whose sketches are most like any of the probes', the likest first."""
        similarity = np.max([self._index.similarity(probe) for probe in probes], 0)
        return [self._index.sightings[row] for row in best(similarity, most)]

    def shortlist(self, probe: Sighting, linked_cameras: list[str] | None) -> list[Sighting]:
        """The sightings most worth scoring in full: the likest of all, the likest nearby, and its own person's."""
        similarity, rows = self._index.similarity(probe), self._index.sightings
        nearby = self._index.near(probe, linked_cameras, NEARBY_S)
        own = [self._index.row(view) for view in self.around(probe.person, probe)] if probe.person else []
        chosen: dict[str, Sighting] = {}
        views: collections.Counter[int | None] = collections.Counter()  # the undecided count as one
        similarity[self._index.row(probe)] = -1
        floor = similarity.max() - FAR_BEHIND_SIMILARITY
        for candidates, least, most in (
            (sorted(own, key=lambda row: -similarity[row]), MOST_VIEWS, MOST_VIEWS),
            (best(similarity, ALIKE_POOL), ALIKE // 2, ALIKE),
            (nearby[best(similarity[nearby], NEARBY_POOL)], 0, NEARBY),
        ):
            before = len(chosen)
            for row in candidates:
                if len(chosen) - before >= (most if similarity[row] > floor else least):
                    break
                sighting = rows[row]
                if sighting is not probe and sighting.id not in chosen and views[sighting.person] < MOST_VIEWS:
                    chosen[sighting.id] = sighting
                    views[sighting.person] += 1
        self.used([*chosen.values(), probe])
        return list(chosen.values())
