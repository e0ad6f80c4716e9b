"""Notes of lines and zones, on SQLite and on PostgreSQL."""

import pytest

from sthog.matcher.corrections import Corrections
from sthog.store.erasure import forget
from sthog.store.occupancy import occupancy
from sthog.store.opening import open_store
from sthog.store.passages import Counters, number_of, read_counters
from sthog.wire.packet import Note, Point, RefusedError, body_of, encode_body, parse, seal
from tests.support.shop import DOOR, Shop


@pytest.fixture
def shop(store_location):
    with open_store(store_location) as store:
        yield Shop(store)


def said(shop, *kinds):
    return [event for event in shop.store.events_after(0) if event.type in kinds]


def test_a_note_is_an_event_at_once_and_once_only_even_for_a_new_matcher(shop):
    shop.notes("door", 7, 9, "in", 10)
    shop.sees("hall", 1, 20, "entered", "loitering", "exited", seconds=70)
    assert Shop(shop.store).matcher.process(shop.sent, 100) == [None] * 5
    crossed, entered, loitering, exited = said(shop, "crossed", "entered", "loitering", "exited")
    assert (crossed.person, crossed.line, crossed.direction) == (None, "front door", "in")
    assert (crossed.at, crossed.box) == ("1970-01-01T00:00:10.000Z", (0.1, 0.2, 0.05, 0.25))
    assert (entered.person, entered.zone, loitering.seconds, exited.seconds) == (1, "till", 70, 70)
    assert read_counters(shop.store.database)[number_of(DOOR.key)] == Counters(ins=1)


def test_a_note_that_is_too_old_or_of_no_known_shape_is_refused(shop):
    assert "has no 'gone'" in shop.send("door", 10, Note(1, 9, "in", "gone", Point(10, 0, 0, 1, 1)))
    shop.sees("door", 1, 90_000)
    assert shop.notes("door", 7, 9, "in", 10) == "older than the retention time"
    assert not said(shop, "crossed")


def test_a_note_travels_in_a_packet_and_cannot_come_from_the_future():
    body = body_of("door", 5, Note(1, 2, "exited", "a/b #+", Point(4, 1, 2, 3, 4), 1.5))
    assert parse(seal(1, 1, 0, encode_body(body)), "door").body == body
    with pytest.raises(RefusedError, match="out of order"):
        parse(seal(1, 1, 0, encode_body(type(body)("door", 3, body.report))))


def test_a_tag_outlives_its_track_and_follows_a_correction(shop):
    shop.sees("hall", 1, 0, "tagged", seconds=6)
    shop.sees("door", 2, 20, "in")
    shop.sees("door", 1, 40, "out")
    assert [event.tags or None for event in said(shop, "crossed", "match")] == [None, ["staff"], ["staff"]]
    shop.expire(30)
    last = shop.sees("door", 1, 60, "in")
    assert said(shop, "crossed")[-1].tags == ["staff"]
    Corrections(shop.matcher, 70, 0).split(shop.sent[-1].track)
    shop.notes("door", last, 60, "out", 71)
    assert not said(shop, "crossed")[-1].tags


def test_occupancy_never_falls_below_0_and_ends_when_nobody_is_seen(shop):
    for time, kind in enumerate(("out", "in", "in", "in", "out")):
        shop.notes("door", time, time, kind, time)
    shop.sees("hall", 1, 1000)
    assert [occupancy(shop.store, now, 1800) for now in (2800, 2810)] == [2, 0]
    shop.notes("door", 9, 5000, "in", 5000)
    assert occupancy(shop.store, 5000, 1800) == 1


def test_an_erased_person_leaves_no_passage_or_tag_and_their_track_brings_none_back(shop):
    track = shop.sees("hall", 1, 0, "tagged", "exited", seconds=6)
    shop.sees("door", 2, 10, "in")
    forget(shop.store, person=1)
    shop.notes("hall", track, 0, "tagged", 20)
    shop.notes("hall", track, 0, "exited", 20)
    assert {event.camera for event in shop.store.events_after(0)} == {"door"}
    assert [len(shop.store.database.run(f"SELECT * FROM {table}")) for table in ("passages", "tags")] == [1, 0]


def test_occupancy_is_erased_with_an_entrances_camera_and_no_other(shop):
    shop.sees("door", 1, 0, "in")
    shop.sees("hall", 1, 10)
    for camera, left in (("hall", 1), ("door", 0)):
        forget(shop.store, camera=camera)
        assert occupancy(shop.store, 20, 1800) == left
