import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.matcher.intake import Files, Intake
from sthog.wire.packet import Packet, RefusedError, Sighted, Tick
from tools import crowd

REPORT = crowd.report(1, 1, 0, 0, cues={})


def sighted(camera, sequence, time, boot=1, age=0):
    return Packet(boot, sequence, age, Sighted(camera, time, REPORT))


def tick(camera, time, until=None, boot=1, sequence=0, echo=None):
    return Packet(boot, sequence, 0, Tick(camera, time, time if until is None else until, echo))


@given(st.lists(st.lists(st.integers(0, 6), max_size=6), min_size=1, max_size=4), st.randoms())
def test_files_are_decided_in_capture_order_however_they_interleave(times, chance):
    names = [f"camera {n}" for n in range(len(times))]
    streams = [
        [*(sighted(name, n, time, boot) for n, time in enumerate(sorted(own), 1)), tick(name, 0, math.inf, boot)]
        for boot, (name, own) in enumerate(zip(names, times, strict=True), 1)
    ]
    intake, decided = Intake(Files(names, dict.fromkeys(range(1, 5), 100))), []
    while any(streams):
        intake.add(chance.choice([stream for stream in streams if stream]).pop(0), 0)
        decided += intake.ready(0, 99)
    assert [arrival[:2] for arrival in decided] == sorted(
        (100 + t, name) for name, own in zip(names, times, strict=True) for t in own
    )


def test_live_it_waits_for_a_slower_camera_but_at_most_1_s():
    intake = Intake()
    intake.add(tick("slow", 50, until=49.5, boot=2), 1000)
    intake.add(sighted("quick", 1, 7), 1000)
    assert [len(intake.ready(now, 9)) for now in (1000, 1000.9, 1001)] == [0, 0, 1]


def test_a_silent_or_idle_camera_is_not_waited_for():
    intake = Intake()
    intake.add(tick("dead", 50, boot=2), 990)
    intake.add(tick("idle", 50, until=50.9, boot=3), 1000)
    intake.add(sighted("quick", 1, 7), 1000.5)
    assert len(intake.ready(1000.5, 9)) == 1


def test_a_round_trip_corrects_an_offset_that_a_delayed_first_tick_gave():
    intake = Intake()
    assert intake.add(tick("door", 10), 1012)  # sent at 1010, so a ping is due
    intake.add(tick("door", 12.01, echo=1012), 1012.02)
    intake.add(sighted("door", 1, 20), 1025)
    assert intake.ready(1025, 9)[0].time == pytest.approx(1020, abs=0.02)


def test_packets_of_an_earlier_boot_are_placed_by_the_stored_offset_or_else_their_age():
    intake = Intake()
    intake.stored_offsets["door/0000000000000001"] = 500
    intake.add(sighted("door", 1, 20, boot=1, age=3), 1000)
    intake.add(sighted("door", 1, 20, boot=2, age=300), 1000)
    assert [arrival.time for arrival in intake.ready(1000, 9)] == [520, 700]


def test_a_stored_offset_from_before_the_matchers_clock_lost_time_does_not_make_old_packets_recent():
    intake = Intake()
    intake.stored_offsets["door/0000000000000001"] = 500
    intake.add(sighted("door", 1, 7000, age=300), 1000)
    assert intake.ready(1000, 9)[0].time == 700


def test_a_clone_is_named_and_refused_but_a_restart_is_not():
    intake = Intake()
    for now, boot in ((1, 1), (2, 2), (3, 2), (4, 2)):
        intake.add(tick("door", now, boot=boot), now)
    assert intake.problems(4) == []
    for now, boot in ((5, 3), (6, 2)):
        intake.add(tick("door", now, boot=boot), now)
    with pytest.raises(RefusedError, match=r"duplicate camera.*'door'"):
        intake.add(sighted("door", 1, 6, boot=3), 6)
    intake.add(sighted("door", 1, 6, boot=2), 6)
    assert [arrival.boot for arrival in intake.ready(9, 9)] == [2]
