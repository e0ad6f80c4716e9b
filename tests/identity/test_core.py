"""Deciding by itself, with no store and no events."""

import struct

import msgspec
import pytest

from sthog.identity.changes import Departed, Ended, Founded, Matched, Moved
from sthog.identity.core import CorrectionError, Identifier
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Sighting
from sthog.learn.calibration import Calibration
from sthog.wire.packet import CueData
from tools import crowd
from tools.material import known


@pytest.fixture
def core():
    return Identifier(Scorer(Calibration.load()), retention_s=3600, gone_s=20)


def sighting(camera, track, person, start, seconds=4, heard=0, **more):
    return Sighting(f"{camera}-{track}", camera, crowd.report(person, track, start, seconds, **more), heard=heard)


def brief(changes):
    return [(type(outcome), outcome.sighting.id, outcome.person) for outcome in changes.outcomes]


def see(core, *arguments, **more):
    seen = sighting(*arguments, **more)
    return brief(core.advance(seen.end)) + brief(core.observe(seen, seen.end))


def test_a_return_comes_back_as_values_with_its_evidence_and_its_walk(core):
    assert see(core, "door", 1, 7, 0) == [(Founded, "door-1", 1), (Ended, "door-1", 1)]
    changes = core.observe(sighting("hall", 2, 7, 10), 14)
    assert brief(changes) == [(Matched, "hall-2", 1), (Ended, "hall-2", 1)]
    evidence, (walk,) = changes.outcomes[0].evidence, changes.transits.values()
    assert (evidence.neighbour.id, evidence.gap_s, list(changes.sightings)) == ("door-1", 6, ["hall-2"])
    assert (walk.source, walk.target, walk.seconds) == ("door", "hall", 6)


def test_a_person_departs_when_their_one_open_track_turns_out_to_be_someone_else(core):
    see(core, "door", 1, 7, 0)
    see(core, "door", 2, 8, 10)
    assert see(core, "hall", 3, 7, 15, 2, final=False) == [(Matched, "hall-3", 1)]
    assert (brief(core.advance(25)), set(core.gallery.present)) == ([], {1, 2})
    assert see(core, "hall", 3, 8, 15, 12, final=False) == [(Matched, "hall-3", 2), (Departed, "door-1", 1)]
    assert set(core.gallery.present) == {2}
    assert [person for kind, _, person in brief(core.advance(999)) if kind is Departed] == [2]


def test_a_backlog_takes_a_timed_out_track_up_again_and_only_its_true_end_ends_it(core):
    see(core, "door", 1, 7, 0, 2, final=False)
    assert [type(outcome) for outcome in core.advance(200).outcomes] == [Ended, Departed]
    for seconds in (17, 32):
        changes = core.observe(sighting("door", 1, 7, 0, seconds, heard=200, final=False), 200)
        assert (changes.outcomes, core.advance(201).outcomes, set(core.gallery.present)) == ([], [], {1})
    (end,) = core.observe(sighting("door", 1, 7, 0, 210), 210).outcomes
    assert (type(end), end.timed_out, end.sighting.end) == (Ended, False, 210)


def two_numbers_for_one_person(core, second_start):
    for track, (start, y, number) in enumerate([(0, 0.5, 1), (second_start, 0.1, 2), (40, 0.1, 2)], 1):
        core.restore(known(f"door-{track}", "door", crowd.report(7, track, start, y=y), number))
    core.restore(known("hall-9", "hall", crowd.report(7, 9, 60, 2, final=False), 1))


def test_a_track_that_fits_two_people_merges_the_younger_number_into_the_older(core):
    two_numbers_for_one_person(core, 20)
    changes = core.observe(sighting("hall", 9, 7, 60), 64)
    assert brief(changes) == [(Moved, "door-2", 1), (Moved, "door-3", 1), (Ended, "hall-9", 1)]
    assert [outcome.was for outcome in changes.outcomes[:2]] == [2, 2]
    assert {person: len(views) for person, views in core.gallery.people.items()} == {1: 4}
    assert set(core.gallery.present) == {1}


def test_two_people_who_were_in_one_camera_at_once_are_never_merged(core):
    two_numbers_for_one_person(core, 0)
    core.observe(sighting("hall", 9, 7, 60), 64)
    assert [core.gallery.sightings[f"door-{track}"].person for track in (1, 2, 3)] == [1, 2, 2]


def test_two_people_whom_an_operator_has_told_apart_are_never_merged(core):
    for track in (1, 2):
        see(core, "door", track, 7, 10 * track)
    assert brief(core.split(["door-2"], 25)) == [(Founded, "door-2", 2)]
    core.restore(known("hall-9", "hall", crowd.report(7, 9, 60, 2, final=False), 1))
    core.observe(sighting("hall", 9, 7, 60), 64)
    assert [core.gallery.sightings[f"door-{track}"].person for track in (1, 2)] == [1, 2]


@pytest.mark.parametrize(("tracks", "cause"), [(["door-1"], "no other"), (["door-1", "door-5"], "expired")])
def test_a_refused_correction_changes_nothing(core, tracks, cause):
    see(core, "door", 1, 7, 0)
    steps = core.steps
    with pytest.raises(CorrectionError, match=cause):
        core.split(tracks, 5)
    assert (core.steps, core.last_person, core.advance(5).sightings) == (steps, 1, {})


def test_doubt_between_twins_is_settled_within_30_s_though_the_track_goes_on(core):
    for track, y in ((1, 0.5), (2, 0.1)):
        see(core, "door", track, 7, 0, y=y, cues=crowd.cues_of(7, 0))
    told = {seconds: see(core, "hall", 3, 7, 10, seconds, final=False) for seconds in (2, 5, 10, 18)}
    assert [person for _, _, person in told[2]] == [None]
    assert core.gallery.sightings["hall-3"].person in (1, 2)


def test_a_stranger_who_lingers_with_no_clear_view_still_gets_a_number(core):
    hidden = msgspec.structs.replace(crowd.report(7, 1, 0, 5, final=False), clear_s=0)
    assert brief(core.observe(Sighting("door-1", "door", hidden), 5)) == [(Founded, "door-1", 1)]


def test_of_two_in_view_together_the_likelier_gets_the_number_though_it_came_second(core):
    see(core, "door", 1, 7, 0, noise=0)
    assert see(core, "hall", 2, 7, 10, 2, final=False, noise=1.5) == [(Matched, "hall-2", 1)]
    see(core, "hall", 3, 7, 10, 5, final=False, noise=0, y=0.1)
    assert [core.gallery.sightings[track].person for track in ("hall-2", "hall-3")] == [2, 1]


def test_one_overlong_vector_cannot_make_strangers_alike(core):
    for track in range(1, 20):
        cues = crowd.cues_of(track, track)
        if track == 9:
            scale, values = struct.pack("<f", 0.9), cues["appearance"].content[4:]
            cues["appearance"] = CueData(cues["appearance"].fingerprint, scale + values)
        see(core, "door", track, track, 10 * track, cues=cues)
    assert len(core.gallery.people) == 19
