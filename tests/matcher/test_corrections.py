import contextlib

import pytest

from sthog.identity.core import CorrectionError
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store.corrections import corrections
from sthog.store.history import History
from sthog.store.merges import same_person
from sthog.store.opening import open_database
from sthog.store.site import Store
from tools.crowd import Cameras
from tools.material import events_of, track_of


class Site:
    """Person 1 passes at 0, 20 and 60 s, and person 2 at 10 and 40 s."""

    def __init__(self, store, **settings):
        self.store, self.settings, self.cameras = store, Settings(**settings), Cameras()
        self.restart()
        story = [("door", 1, 0), ("door", 2, 10), ("hall", 1, 20), ("hall", 2, 40), ("yard", 1, 60)]
        self.track = {time: self.passes(camera, who, time) for camera, who, time in story}

    def restart(self):
        self.matcher = Matcher(self.store, self.settings)

    def passes(self, *walk):
        arrival = self.cameras.passes(*walk)
        self.matcher.process([arrival], arrival.time)
        return track_of(arrival)

    @property
    def say(self):
        return Corrections(self.matcher, self.store.site.time)

    def journeys(self):
        times, found = {track: time for time, track in self.track.items()}, {}
        for visit in History(self.store.database).all_visits():
            found.setdefault(visit.person, []).append(times.get(visit.track))
        return found

    def decisions(self):
        return {track: sighting.decision for track, sighting in self.matcher.gallery.sightings.items()}


@pytest.fixture
def store(store_location):
    with contextlib.closing(open_database(store_location)) as database:
        yield Store(database)


def test_each_correction_survives_a_restart_and_is_undone_whole(store):
    site = Site(store)
    journeys, decisions, track = site.journeys(), site.decisions(), site.track
    assert journeys == {1: [0, 20, 60], 2: [10, 40]}
    for correct, corrected, confirmed in (
        (lambda say: say.merge(2, 1), {2: [0, 10, 20, 40, 60]}, [10]),
        (lambda say: say.split(track[20]), {1: [0, 60], 2: [10, 40], 3: [20]}, []),
        (lambda say: say.split(track[20], and_later=True), {1: [0], 2: [10, 40], 4: [20, 60]}, []),
        (lambda say: say.confirm(1, track[40]), {1: [0, 20, 40, 60], 2: [10]}, [40]),
        (lambda say: say.confirm(1, track[20]), journeys, [20]),
        (lambda say: say.reject(1, track[40]), journeys, []),
    ):
        correction = correct(site.say)
        site.restart()
        assert (site.journeys(), corrections(store)) == (corrected, [correction])
        assert [time for time in track if site.decisions()[track[time]].confirmed] == confirmed
        assert site.decisions() != decisions
        site.say.undo(correction.number)
        site.restart()
        assert (site.journeys(), site.decisions(), corrections(store)) == (journeys, decisions, [])
        assert same_person(store.database, 2) == {2}


def test_a_confirmed_visit_takes_the_place_of_whoever_stood_beside_it(store):
    site = Site(store)
    site.track[61] = site.passes("yard", 2, 61)
    before = site.journeys()
    correction = site.say.confirm(1, site.track[61])
    assert site.journeys() == {1: [0, 20, 61], 2: [10, 40], 3: [60]}
    site.say.undo(correction.number)
    assert site.journeys() == before


def test_a_merge_is_announced_and_reaches_visits_whose_descriptions_have_expired(store):
    site = Site(store, retention_s=45)
    assert site.track[10] not in site.decisions()
    merge = site.say.merge(1, 2)
    assert (site.journeys(), same_person(store.database, 2)) == ({1: [0, 10, 20, 40, 60]}, {1, 2})
    assert [(event.type, event.person, event.was) for event in events_of(site.matcher)[-1:]] == [("revised", 1, 2)]
    site.say.undo(merge.number)
    assert (site.journeys(), same_person(store.database, 2)) == ({1: [0, 20, 60], 2: [10, 40]}, {2})


def test_a_merge_outweighs_a_split_and_is_undone_before_it(store):
    site = Site(store)
    split = site.say.split(site.track[60])
    unrelated = site.say.confirm(2, site.track[40])
    merge = site.say.merge(1, 3)
    site.passes("door", 1, 80)
    assert site.journeys()[1] == [0, 20, 60, None]
    with pytest.raises(CorrectionError, match="undo that first"):
        site.say.undo(split.number)
    for correction in (merge, split):
        site.say.undo(correction.number)
    assert corrections(store) == [unrelated]
    with pytest.raises(CorrectionError, match="undone already"):
        site.say.undo(split.number)


def test_what_cannot_be_corrected_changes_nothing_and_erasure_takes_corrections_along(store):
    site = Site(store)
    site.say.reject(1, site.track[40])
    revision = store.read_site().revision
    for correct, reason in (
        (lambda say: say.merge(1, 1), "two different"),
        (lambda say: say.merge(1, 9), "nothing is stored of person 9"),
        (lambda say: say.confirm(9, site.track[0]), "person 9"),
        (lambda say: say.reject(1, site.track[0]), "split it off"),
        (lambda say: say.reject(1, site.track[40]), "said already"),
        (lambda say: say.split(site.track[0], and_later=True), "no other"),
    ):
        with pytest.raises(CorrectionError, match=reason):
            correct(site.say)
    assert store.read_site().revision == revision
    site.matcher.forget(1)
    assert corrections(store) == []
