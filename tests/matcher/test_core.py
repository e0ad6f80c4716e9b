"""These run unchanged on SQLite and on PostgreSQL."""

import contextlib
import json

import msgspec
import numpy as np
import pytest

from sthog.cues.base import to_bytes
from sthog.errors import UserError
from sthog.identity.core import CorrectionError
from sthog.identity.ledger import Ledger
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store import schema
from sthog.store.database import StoreError
from sthog.store.erasure import forget
from sthog.store.history import History
from sthog.store.opening import open_database
from sthog.store.site import Store
from sthog.wire.packet import CueData
from tools import crowd
from tools.crowd import Cameras
from tools.material import events_of


@pytest.fixture
def start(store_location):
    with contextlib.ExitStack() as stack:
        yield lambda **settings: Matcher(
            Store(stack.enter_context(contextlib.closing(open_database(store_location)))), Settings(**settings)
        )


def feed(matcher, *arrivals):
    return [matcher.process([arrival], arrival.time)[0] for arrival in arrivals]


def said(matcher, *, left=False):
    return [(e.type, e.person, e.camera) for e in events_of(matcher) if left or e.type != "left"]


def test_a_stranger_is_new_and_a_return_is_a_match_with_its_reasons(start):
    matcher, site = start(), Cameras()
    feed(matcher, site.passes("door", 1, 0), site.passes("door", 2, 10), site.passes("hall", 1, 20))
    assert said(matcher) == [("new", 1, "door"), ("new", 2, "door"), ("match", 1, "hall")]
    match = events_of(matcher)[-2]
    assert (match.origin.camera, match.origin.at, match.transit_s) == ("door", "1970-01-01T00:00:04.000Z", 16)
    assert match.cues.keys() == {"sthog", "appearance", "gait", "colour"}


def test_a_restart_keeps_people_and_a_resend_changes_nothing(start):
    site = Cameras()
    first = site.passes("door", 1, 0)
    feed(start(), first)
    matcher = start()
    assert feed(matcher, first, site.passes("hall", 1, 20), site.passes("hall", 2, 30)) == [None] * 3
    assert said(matcher) == [("new", 1, "door"), ("match", 1, "hall"), ("new", 2, "hall")]


def test_two_tracks_at_once_in_one_camera_are_two_people_however_alike(start):
    matcher, site = start(), Cameras()
    feed(matcher, site.passes("door", 1, 0), site.passes("door", 1, 1, y=0.1))
    assert said(matcher) == [("new", 1, "door"), ("new", 2, "door")]


def test_a_walker_hidden_for_2_s_is_one_person_with_one_new_event_and_is_matched_in_view(start):
    matcher, site = start(), Cameras()
    whole = crowd.report(1, 1, 0, 10)
    before = msgspec.structs.replace(whole, path=whole.path[:8])
    after = msgspec.structs.replace(crowd.report(1, 2, 0, 10), start=whole.path[11].time, path=whole.path[11:])
    feed(matcher, site.arrival("door", before), site.arrival("door", after), site.passes("hall", 1, 13, 2, final=False))
    assert said(matcher, left=True) == [
        ("new", 1, "door"),
        ("left", 1, "door"),
        ("left", 1, "door"),
        ("match", 1, "hall"),
    ]


@pytest.mark.parametrize(("overlap_s", "y", "people"), [(2, 0.5, 1), (2, 0.1, 2), (4, 0.5, 2)])
def test_a_track_that_lingers_briefly_on_the_spot_of_its_successor_is_the_same_person(start, overlap_s, y, people):
    matcher, site = start(), Cameras()
    whole, other = crowd.report(1, 1, 0, 20), crowd.report(1, 2, 0, 20, y=y)
    old = msgspec.structs.replace(whole, path=whole.path[: 20 + 2 * overlap_s])
    new = msgspec.structs.replace(other, start=other.path[19].time, path=other.path[19:])
    feed(matcher, site.arrival("door", old), site.arrival("door", new))
    assert len({event.person for event in events_of(matcher)}) == people


@pytest.mark.parametrize(("away_s", "second"), [(1, []), (3, [("match", 1, "door")])])
def test_stepping_out_and_back_is_a_second_visit_unless_it_is_for_a_moment(start, away_s, second):
    matcher, site = start(), Cameras()
    out, back = crowd.report(1, 1, 0, 20), crowd.report(1, 2, 20 + away_s, 20)
    for made, edge in ((out, lambda left: left + 300), (back, lambda left: 9300 - left)):
        made.path[:] = [msgspec.structs.replace(point, left=edge(point.left)) for point in made.path]
    feed(matcher, site.arrival("door", out), site.arrival("door", back))
    assert said(matcher) == [("new", 1, "door"), *second]


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"pixels": 25}, "too small"), ({"clear_s": 0.1}, "too short"), ({"cues": {}}, "no comparable cue")],
)
def test_a_track_that_cannot_be_judged_says_why(start, change, reason):
    matcher = start()
    feed(matcher, Cameras().arrival("door", msgspec.structs.replace(crowd.report(1, 1, 0, 2), **change)))
    assert [(e.type, e.person, e.reason or None) for e in events_of(matcher)] == [
        ("unsure", None, reason),
        ("left", None, None),
    ]


def test_someone_as_like_one_person_as_another_is_unsure(start):
    matcher, site = start(), Cameras()
    twin = crowd.cues_of(1, 0)
    feed(
        matcher,
        site.passes("door", 1, 0, cues=twin),
        site.passes("door", 1, 0.1, y=0.1, cues=twin),
        site.passes("hall", 1, 30, 2, final=False),
    )
    assert events_of(matcher)[-1].reason == "two candidates"


def test_a_better_look_revises_the_event_that_it_names(start):
    matcher, site = start(), Cameras()
    feed(matcher, site.passes("door", 1, 0), site.passes("door", 2, 10))
    feed(
        matcher,
        site.arrival("hall", crowd.report(1, 9, 20, 2, final=False)),
        site.arrival("hall", crowd.report(2, 9, 20, 8)),
    )
    match, revised, left = events_of(matcher)[-3:]
    assert (revised.type, revised.replaces, revised.was, revised.person, left.person) == ("revised", match.id, 1, 2, 2)


def test_a_camera_whose_packets_come_5_minutes_late_gives_the_same_people(start, tmp_path):
    def people(matcher):
        final = {event.track: event.person for event in events_of(matcher)}
        return {frozenset(track for track in final if final[track] == person) for person in final.values()}

    site, rng = Cameras(), np.random.default_rng(0)
    passes = [site.passes(("door", "hall", "yard")[n % 3], int(rng.integers(7)), 12 * n) for n in range(36)]
    with contextlib.closing(open_database(str(tmp_path / "in-order.db"))) as database:
        feed(in_order := Matcher(Store(database), Settings()), *passes)
        feed(matcher := start(), *sorted(passes, key=lambda arrival: arrival.time + 300 * (arrival.camera == "hall")))
        assert people(matcher) == people(in_order)
        assert len(people(matcher)) == 7
    assert {event.camera for event in events_of(matcher) if event.late and event.type == "left"} == {"hall"}


def test_gone_is_said_once_and_a_lost_agents_track_is_closed(start):
    site = Cameras()
    feed(matcher := start(gone_s=100), site.passes("door", 1, 0), site.passes("hall", 1, 50, final=False))
    matcher.process([], 140)
    assert (said(matcher, left=True)[-1], len(matcher.gallery.present)) == (("left", 1, "hall"), 1)
    for now, running in ((160, matcher), (400, start(gone_s=100))):
        running.process([], now)
    assert (said(matcher)[2:], len(matcher.gallery.present)) == ([("gone", 1, "hall")], 0)


def test_after_the_retention_time_a_person_is_new_under_an_unused_number(start):
    matcher, site = start(retention_s=60), Cameras()
    too_old = site.passes("yard", 2, 1)
    feed(matcher, site.passes("door", 1, 0), site.passes("door", 1, 100))
    assert [event for event in said(matcher) if event[0] != "gone"] == [("new", 1, "door"), ("new", 2, "door")]
    assert (len(matcher.gallery.sightings), feed(matcher, too_old)) == (1, ["older than the retention time"])


def test_a_change_of_model_gives_no_false_new(start):
    matcher, site = start(), Cameras()
    feed(matcher, *(site.passes("door", person, 10 * person) for person in range(6)))
    for person in range(6):
        cues = crowd.cues_of(person, 99) | {
            "appearance": CueData("newer", crowd.cues_of(50 + person, 0)["appearance"].content)
        }
        unlike = {name: CueData("newer", data.content) for name, data in cues.items()}
        assert feed(matcher, site.passes("hall", person, 100 + 10 * person, cues=unlike if person % 2 else cues)) == [
            None
        ]
    assert "new" not in [kind for kind, _, camera in said(matcher) if camera == "hall"]
    assert [event.reason for event in events_of(matcher) if event.type == "unsure"].count("no comparable cue") >= 3


def test_a_damaged_cue_is_refused_and_an_unknown_one_passed_over(start):
    matcher, site = start(), Cameras()
    damaged = site.passes("door", 1, 0, cues={"sthog": CueData("x", b"junk")})
    newer = site.passes("door", 1, 9, cues=crowd.cues_of(1, 0) | {"voice": CueData("x", b"junk")})
    assert feed(matcher, damaged, newer) == ["a cue is damaged: not a zlib stream", None]
    assert said(matcher) == [("new", 1, "door")]


def test_a_vector_too_large_for_the_index_is_refused(start):
    cues = crowd.cues_of(1, 0)
    cues["appearance"] = CueData(cues["appearance"].fingerprint, to_bytes(np.full(256, 1e5)))
    assert "a cue is damaged" in feed(start(), Cameras().passes("door", 1, 0, cues=cues))[0]


def test_a_failed_commit_leaves_no_trace_in_memory_or_store(start, monkeypatch):
    matcher, site = start(), Cameras()
    feed(matcher, site.passes("door", 1, 0))
    second = site.passes("door", 2, 10)
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(
            matcher.store, "add_packet", lambda *_: matcher.store._packets.append((1, 1, 0))
        )  # a key that is taken
        feed(matcher, second)
    feed(matcher, second)
    assert said(matcher) == [("new", 1, "door"), ("new", 2, "door")]


def test_two_matchers_on_one_store_see_each_others_people_and_decide_nothing_twice(start):
    one, other, site = start(), start(), Cameras()
    first = site.passes("door", 1, 0)
    for matcher, arrival in (
        (one, first),
        (other, first),
        (other, site.passes("hall", 1, 10)),
        (one, site.passes("door", 2, 20)),
    ):
        feed(matcher, arrival)
    assert said(one) == [("new", 1, "door"), ("match", 1, "hall"), ("new", 2, "door")]


def test_an_erased_person_is_restored_by_neither_a_resend_nor_their_open_track_nor_another_matcher(start):
    matcher, site = start(), Cameras()
    first = site.passes("door", 1, 0)
    feed(matcher, first, site.passes("door", 2, 10), site.arrival("hall", crowd.report(1, 9, 20, 2, final=False)))
    assert forget(start().store, person=1) == 2
    feed(matcher, first, site.arrival("hall", crowd.report(1, 9, 20, 8)), site.passes("yard", 1, 40))
    assert said(matcher) == [("new", 2, "door"), ("new", 3, "yard")]
    with pytest.raises(UserError, match="nothing of person 1"):
        forget(matcher.store, person=1)


def test_erasing_a_camera_covers_its_waiting_packets_and_other_cameras_mentions(start):
    matcher, site = start(), Cameras()
    waiting = site.passes("door", 2, 5)
    feed(matcher, site.passes("door", 1, 0), site.passes("hall", 1, 20))
    forget(matcher.store, camera="door")
    feed(matcher, waiting)
    assert said(matcher) == [("match", 1, "hall")]
    assert "door" not in json.dumps(matcher.store.database.run("SELECT * FROM events, tracks, visits"))
    forget(matcher.store)
    matcher.catch_up()
    assert (said(matcher), matcher.gallery.sightings) == ([], {})


def test_an_operators_split_is_published_and_sticks(start):
    matcher, site = start(), Cameras()
    feed(matcher, site.passes("door", 1, 0), site.arrival("hall", crowd.report(1, 9, 20, 2, final=False)))
    assert Corrections(matcher, 23).split(events_of(matcher)[-1].track).person == 2
    feed(start(), site.arrival("hall", crowd.report(1, 9, 20, 8)), site.passes("yard", 1, 40))
    assert said(matcher)[1:4] == [("match", 1, "hall"), ("revised", 2, "hall"), ("new", 2, "hall")]
    assert [event.type for event in events_of(matcher)].count("revised") == 1


def test_a_store_of_a_newer_release_or_another_site_is_refused(start, store_location):
    store = start().store
    store.claim("home")
    with pytest.raises(UserError, match="belongs to the site 'home'"):
        store.claim("shop")
    store.database.run("INSERT INTO schema_version VALUES (99)")
    with pytest.raises(UserError, match="newer release"):
        open_database(store_location)


def test_a_later_migration_keeps_what_is_stored(start, monkeypatch):
    site = Cameras()
    feed(start(), site.passes("door", 1, 0))
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["CREATE TABLE later (body {blob})"]])
    feed(matcher := start(), site.passes("hall", 1, 10))
    assert (said(matcher)[-1], matcher.store.database.run("SELECT * FROM later")) == (("match", 1, "hall"), [])


def journey(matcher, person):
    visits = History(matcher.store.database).journey(person, 0, 99)
    return [(visit.camera, visit.origin, visit.transit_s) for visit in reversed(visits)]


def test_an_erased_camera_is_not_written_back_by_a_later_report_or_by_gone(start):
    matcher, site = start(gone_s=100), Cameras()
    feed(matcher, site.passes("door", 1, 0), site.arrival("hall", crowd.report(1, 9, 20, 2, final=False)))
    forget(matcher.store, camera="door")
    feed(matcher, site.arrival("hall", crowd.report(1, 9, 20, 8)))
    matcher.process([], 200)
    assert (said(matcher)[-1], journey(matcher, 1)) == (("gone", 1, "hall"), [("hall", None, None)])
    queries = [f"SELECT * FROM {table}" for table in ("events", "tracks", "visits")] + ["SELECT body FROM records"]
    assert "door" not in repr([matcher.store.database.run(sql) for sql in queries])


def test_erasing_a_camera_leaves_what_is_said_of_one_with_a_similar_name(start):
    matcher, site = start(), Cameras()
    feed(matcher, *(site.passes(camera, 1, 20 * n) for n, camera in enumerate(["a_b", "a-b", "hall"])))
    forget(matcher.store, camera="a_b")
    matches = [event for event in events_of(matcher) if event.type == "match"]
    assert [event.origin and event.origin.camera for event in matches] == [msgspec.UNSET, "a-b"]


@pytest.mark.parametrize(("whole_visit", "moved"), [(True, 2), (False, 1)])
def test_after_a_wrong_match_in_the_middle_later_visits_come_from_the_one_now_before(start, whole_visit, moved):
    matcher, site = start(), Cameras()
    stops = [("door", 0), ("hall", 20), ("hall", 25), ("yard", 40)]
    feed(matcher, *(site.passes(camera, 1, at) for camera, at in stops))
    assert journey(matcher, 1) == [("door", None, None), ("hall", "door", 16), ("yard", "hall", 11)]
    history = History(matcher.store.database)
    visit = history.journey(1, 1, 1)[0]
    assert Corrections(matcher, 50).split(visit.track, whole_visit=whole_visit).person == 2
    assert [(v.origin, v.tracks) for v in history.journey(2, 0, 9)] == [(None, visit.tracks[:moved])]
    rest = [("yard", "door", 36)] if whole_visit else [("hall", "door", 21), ("yard", "hall", 11)]
    assert journey(matcher, 1)[1:] == rest
    assert {(link.origin, link.camera) for link in history.traffic()} == {(origin, to) for to, origin, _ in rest}


def test_a_refused_correction_reloads_nothing_and_writes_nothing(start):
    feed(matcher := start(), Cameras().passes("door", 1, 0))
    gallery, site = matcher.gallery, matcher.store.read_site()
    with pytest.raises(CorrectionError):
        Corrections(matcher, 5).split(events_of(matcher)[0].track)
    matcher.catch_up()
    assert (matcher.gallery is gallery, matcher.store.read_site()) == (True, site)


def test_a_track_whose_link_was_down_is_taken_up_again_and_its_true_end_is_told(start):
    matcher, site = start(), Cameras()
    feed(matcher, site.arrival("door", crowd.report(1, 9, 0, 2, final=False)))
    matcher.process([], 100)
    backlog = site.arrival("door", crowd.report(1, 9, 0, 17, final=False))._replace(received=100)
    matcher.process([backlog], 100)
    (matcher := start()).process([], 110)
    feed(matcher, site.arrival("door", crowd.report(1, 9, 0, 120)))
    told = [(event.type, event.at[14:19], bool(event.timed_out)) for event in events_of(matcher)]
    assert told == [("new", "00:02", False), ("left", "00:02", True), ("left", "02:00", False)]


def test_a_failure_halfway_through_one_packet_leaves_no_trace_and_the_rest_of_the_batch_is_decided(start, monkeypatch):
    def failing(ledger, sighting, real=Ledger.close):
        return 1 / 0 if sighting.camera == "hall" else real(ledger, sighting)

    monkeypatch.setattr(Ledger, "close", failing)
    matcher, site = start(), Cameras()
    batch = [site.passes("door", 1, 0), site.passes("hall", 2, 10), site.passes("yard", 3, 20)]
    for _ in range(2):
        assert matcher.process(batch, 24) == [None, "it could not be decided: ZeroDivisionError", None]
    assert said(matcher) == [("new", 1, "door"), ("new", 2, "yard")]
    assert len(matcher.gallery.sightings) == 2
