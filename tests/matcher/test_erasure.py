"""Erased means erased, and nobody else goes with it. These run on SQLite and on PostgreSQL."""

import contextlib
import math

import msgspec
import pytest

from sthog.identity.topology import Transit
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store.opening import open_store
from tests.support.commands import invoke
from tools import crowd

EVERY_PLACE = [(0.9, 0.7, 0.25, 0.1, 0.7, 0.25)]


class Site:
    """Tracks whose numbers are changed by hand, so that no test here depends on how people are matched."""

    def __init__(self, location, store, **settings):
        self.location, self.store, self.cameras = location, store, crowd.Cameras()
        self.matcher, self.now = Matcher(store, Settings(**settings)), 0

    def passes(self, camera, looks, start, **changes):
        arrival = self.cameras.passes(camera, looks, start)
        self.now = arrival.time
        self.matcher.process([arrival._replace(report=msgspec.structs.replace(arrival.report, **changes))], self.now)
        return self.store.committed_events[-1].track

    @contextlib.contextmanager
    def by_hand(self):
        with self.matcher.transaction(self.now, 0):
            yield self.matcher.identifier._ledger, self.matcher.gallery.sightings
            self.matcher.commit(self.matcher.identifier._ledger.take())

    def merge(self, dropped, kept):
        with self.by_hand() as (ledger, _):
            for sighting in list(self.matcher.gallery.people[dropped]):
                ledger.move(sighting, kept)

    def forget(self, *what):
        return invoke("forget", "--store", self.location, *what).output

    def tracks(self):
        return dict(self.store.database.run("SELECT track, person FROM tracks"))

    def numbers_in_events(self):
        return {number for event in self.store.events_after(0) for number in (event.person, event.was) if number}


@pytest.fixture
def site(store_location):
    with open_store(store_location) as store:
        yield Site(store_location, store, retention_s=1000)


@pytest.mark.parametrize("asked", [1, 2, 3])
def test_any_of_a_persons_merged_numbers_erases_all_of_them(site, asked):
    *_, stranger = (site.passes("door", looks, 20 * looks) for looks in (1, 2, 3, 4))
    site.merge(3, 2)
    site.merge(2, 1)
    assert site.forget("--person", asked) == "Erased 3 tracks.\n"
    assert (site.tracks(), site.numbers_in_events(), site.store.all_of("merge")) == ({stranger: 4}, {4}, [])


def test_tracks_that_had_left_the_gallery_before_the_merge_go_too(site):
    old = site.passes("door", 1, 0)
    site.passes("hall", 1, 900)
    site.passes("yard", 2, 1100)
    site.merge(1, 2)
    assert site.tracks()[old] == 1
    assert (site.forget("--person", 2), site.tracks()) == ("Erased 3 tracks.\n", {})


def test_a_number_whose_only_track_turned_out_to_be_someone_known_leads_to_them(site):
    site.passes("door", 1, 0)
    for looks, seconds in ((2, 2), (1, 8)):
        arrival = site.cameras.arrival("hall", crowd.report(looks, 9, 20, seconds, final=looks == 1))
        site.matcher.process([arrival], arrival.time)
    assert (set(site.tracks().values()), site.numbers_in_events()) == ({1}, {1, 2})
    assert site.forget("--person", 2) == "Erased 2 tracks.\n"


def test_a_merged_number_still_leads_on_after_its_camera_is_erased(site):
    site.passes("door", 1, 0)
    site.passes("hall", 2, 20)
    site.merge(2, 1)
    site.forget("--camera", "hall")
    assert (site.forget("--person", 2), site.tracks()) == ("Erased 1 tracks.\n", {})


@pytest.mark.parametrize("asked", [1, 2])
def test_a_corrected_wrong_match_leads_nowhere(site, asked):
    tracks = {1: site.passes("door", 1, 0), 2: site.passes("hall", 1, 20)}
    assert Corrections(site.matcher, 30).split(tracks[2]).person == 2
    assert site.forget("--person", asked) == "Erased 1 tracks.\n"
    other = 3 - asked
    assert (site.tracks(), site.numbers_in_events()) == ({tracks[other]: other}, {other})


def test_a_corrected_merge_leads_to_the_track_and_not_to_whom_it_was_taken_for(site):
    first, second = site.passes("door", 1, 0), site.passes("hall", 2, 20)
    site.merge(2, 1)
    Corrections(site.matcher, 30).split(second)
    site.forget("--person", 2)
    assert site.tracks() == {first: 1}


def test_undecided_tracks_go_with_the_person_whose_they_probably_were(site):
    site.passes("door", 1, 0)
    theirs, strangers = site.passes("hall", 1, 20), site.passes("hall", 2, 40, pixels=25)
    with site.by_hand() as (ledger, sightings):
        ledger.release(sightings[theirs])
    assert site.forget("--person", 1) == "Erased 2 tracks.\n"
    assert (site.tracks(), [track for track, _ in site.store.all_of("sighting")]) == ({strangers: None}, [strangers])


def test_past_the_retention_time_learned_walks_hold_no_track_or_time_and_stay_bounded(site, monkeypatch):
    def walks():
        rows = site.store.database.run("SELECT key, time, body FROM records WHERE kind = 'transit' ORDER BY time, key")
        return [(key, time, msgspec.msgpack.decode(body)[2]) for key, time, body in rows]

    def learn(seconds):
        track = site.passes("hall", seconds, site.now + 20)
        with site.by_hand() as (ledger, sightings):
            ledger.record_walk(sightings[track], Transit("door", "hall", seconds, EVERY_PLACE))

    monkeypatch.setattr("sthog.identity.topology.KEPT_TRANSITS", 3)
    for seconds in (11, 12, 13):
        learn(seconds)
    site.store.expire(site.now + 1, -math.inf)
    assert [(time, seconds) for _, time, seconds in walks()] == [(0, 11), (0, 12), (0, 13)]
    assert not any(track in key for track in site.tracks() for key, *_ in walks())
    learn(14)
    site.matcher = Matcher(site.store, Settings())
    learn(15)
    assert [seconds for *_, seconds in walks()] == [13, 14, 15]
