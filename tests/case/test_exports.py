"""From a recorder's exports to a case."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sthog
from sthog.demo.stage import Room, Walk
from sthog.errors import UserError
from sthog.local import reading
from sthog.local.labels import read_mot
from sthog.local.parts import Given, keep_parts, parts_in, plan_work
from sthog.store.database import IN_MEMORY
from sthog.store.erasure import forget
from sthog.store.opening import open_store
from sthog.video.pieces import Piece
from sthog.video.recording import Recording
from sthog.video.view import View, parse_masks
from tests.support.commands import call, invoke, succeed
from tools.recorder import write_piece


def stored(case):
    with open_store(case) as store:
        return store.events_after(0)


def test_pieces_make_one_camera_and_people_are_matched_over_the_whole_span(first_run):
    folder, done = first_run
    assert done.stderr.splitlines() == [
        "door: 2025-01-02 08:00:00 to 2025-01-02 08:00:09 (Europe/Berlin), 0:00:09 of video, 3 pieces, no gaps",
        "hall: 2025-01-02 08:00:10 to 2025-01-02 10:00:05 (Europe/Berlin), 0:00:10 of video, 2 pieces, 1 gap",
        "  gap of 1:59:45 from 2025-01-02 08:00:15 to 2025-01-02 10:00:00",
    ]
    events = [event for event in map(json.loads, done.stdout.splitlines()) if event["type"] in ("new", "match")]
    assert [(event["type"], event["person"], event["camera"], event["at"][11:18]) for event in events] == [
        ("new", 1, "door", "07:00:0"),
        ("new", 2, "door", "07:00:0"),
        ("match", 1, "hall", "07:00:1"),
        ("match", 1, "hall", "09:00:0"),
    ]
    assert len({event.track for event in stored(folder / "case.db")}) == 4  # none was cut at a join, or seen twice
    assert "timed_out" not in done.stdout
    list(Room().film([Walk(0, 0.3), Walk(1, 2.5, depth=0.7)], 9, truth=(truth := [])))
    lefts = {(frame, person): left for frame, person, left, *_ in truth}
    rows = read_mot(folder / "tracks/door.txt")
    assert np.median([abs(left - lefts.get((frame, person), 999)) for frame, person, left, *_ in rows]) < 12
    assert 71_900 < read_mot(folder / "tracks/hall.txt")[-1, 0] <= 71_950


def piece(start, seconds, name=None, size=None):
    return Piece(
        Path(name or f"/gone/{start}+{seconds}.mp4"), size or 1000 * start + seconds, seconds, 10, start, start
    )


def add(store, *pieces, start=None, view=None, alone=False, notes=None):
    """Plans, and then counts it all as read."""
    camera = Given(pieces, alone, start, view or View(), None, "UTC")
    due = plan_work(store, {"door": camera}, ([] if notes is None else notes).append)["door"].due
    with store.transaction():
        keep_parts(store, [msgspec.structs.replace(part, leg=1) for part in due])
    return due


@given(st.lists(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 9)), min_size=1, unique=True), max_size=3))
def test_each_second_is_read_once_however_pieces_overlap_and_whenever_they_are_added(batches):
    with open_store(IN_MEMORY) as store:
        parts = [part for batch in batches for part in add(store, *(piece(*each) for each in sorted(batch)))]
    seconds = sorted(second for part in parts for second in range(int(part.since), int(part.until)))
    assert seconds == sorted({s for batch in batches for start, length in batch for s in range(start, start + length)})
    assert all(part.start <= part.since < part.until <= part.end for part in parts)


def test_a_case_keeps_a_cameras_mask_and_clock_and_follows_a_moved_file(store_location):
    masked, notes = View(90, parse_masks("0,0,.5,.5")), []
    with open_store(store_location) as store:
        add(store, piece(10, 5), start=110, view=masked)
        moved = replace(piece(10, 5), path=Path("/elsewhere/a.mp4"))
        (later,) = add(store, moved, piece(20, 5), piece(21, 2), notes=notes)
        assert (later.since, later.view, parts_in(store)["door"][0].path) == (120, masked, moved.path)
        assert notes == ["left out: /gone/21+2.mp4: /gone/20+5.mp4 covers the same time"]
        for pieces, more, reason in (
            ([moved], {"start": 200}, "at another time"),
            ([replace(moved, stamp=3610, start=3610)], {}, "at another time"),
            ([piece(40, 5)], {"view": View(180)}, "another mask or rotation"),
            ([piece(121, 9)], {"alone": True}, "give a later --start"),
        ):
            with pytest.raises(UserError, match=reason):
                add(store, *pieces, **more)
        forget(store, camera="door")
        assert [(part.since, part.view) for part in add(store, moved, start=200)] == [(200, View())]


def test_a_case_keeps_its_time_zone_for_what_is_added(case, tmp_path):
    write_piece(tmp_path / "yard/20250102120000.mp4", Room().film([], 1))
    list(sthog.run({"yard": tmp_path / "yard"}, store=case))
    with open_store(case) as store:
        assert parts_in(store)["yard"][0].since == datetime.fromisoformat("2025-01-02T11:00Z").timestamp()


def test_a_damaged_piece_is_named_and_the_rest_go_on_and_an_erased_camera_can_be_read_again(first_run, case, tmp_path):
    yard = shutil.copytree(first_run[0] / "door", tmp_path / "yard")
    (yard / "20250102070000.mp4").write_bytes(b"\0" * 99)
    cut = write_piece(yard / "20250102075000.mkv", Room().film([], 8))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 5])
    assert invoke("forget", "--store", case, "--camera", "door").exit_code == 0
    done = call("run", f"door={yard}", "--store", case, "--start", "door=2025-01-01T11:50", "--timezone", "Asia/Tokyo")
    assert done.returncode == 0
    left_out, span, _, damaged = done.stderr.splitlines()
    assert "20250102070000.mp4 cannot be read" in left_out
    assert span.startswith("door: 2025-01-01 11:50:00 to 2025-01-01 12:00:09 (Asia/Tokyo)")
    assert "20250102075000.mkv breaks off" in damaged
    assert [line[:7] for line in done.stdout.splitlines() if " new " in line] == ["12:00:0"]
    assert {event.camera for event in stored(case) if event.person == 1} == {"door", "hall"}


@pytest.mark.slow
def test_an_interrupted_run_carries_on_from_its_last_leg_to_the_same_events(tmp_path, monkeypatch):
    for minute in range(4):
        pictures = Room().film([Walk(minute % 2, 0.3)], 7)
        write_piece(tmp_path / f"door/2025010208{minute:02d}00.mp4", pictures)
    monkeypatch.setattr(reading, "LEG_S", (10, 3600))
    whole = list(sthog.run({"door": tmp_path / "door"}))
    case, opened, begin = tmp_path / "case.db", [], Recording.doze_for

    def break_down_once(recording, agent):
        opened.append(recording.path.stem[-4:])
        if len(opened) == 4:
            raise MemoryError
        begin(recording, agent)

    monkeypatch.setattr(Recording, "doze_for", break_down_once)
    with pytest.raises(MemoryError):
        list(sthog.run({"door": tmp_path / "door"}, store=case))
    assert 0 < len(stored(case)) < len(whole)
    with pytest.raises(UserError, match="finish that first"):
        write_piece(tmp_path / "more/20250102080230.mp4", Room().film([], 1))
        sthog.run({"door": tmp_path / "more"}, store=case)
    list(sthog.run({"door": tmp_path / "door"}, store=case))
    assert (stored(case), opened[4:]) == (whole, ["0200", "0300"])
    assert list(sthog.run({"door": tmp_path / "door"}, store=case)) == []


@pytest.mark.parametrize(
    "number",
    [pytest.param(signal.SIGINT, marks=pytest.mark.long), pytest.param(signal.SIGKILL, marks=pytest.mark.slow)],
)
def test_a_killed_run_leaves_no_process_and_ends_as_one_on_threads_does(data, tmp_path, number):
    sources = {video.stem: video for video in sorted((data / "scenes/pets-halves").glob("*.mp4"))}
    arguments = ["run", *(f"{name}={video}" for name, video in sources.items()), "--store", tmp_path / "case.db"]
    with subprocess.Popen([sys.executable, "-m", "sthog", *arguments], stdout=subprocess.PIPE) as run:
        for _ in range(12):
            run.stdout.readline()
        assert len(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()) == 2
        run.send_signal(number)
        run.communicate(timeout=20)  # the cameras' processes hold its output open too
    part = len(stored(tmp_path / "case.db"))
    succeed(*(["run", *arguments[-2:]] if number == signal.SIGKILL else arguments))

    def gist(events):
        return [(event.id, event.type, event.person, event.at) for event in events]

    whole = list(sthog.run(sources))
    assert run.returncode and part < len(whole)
    assert gist(stored(tmp_path / "case.db")) == gist(whole)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--start", "2025-01-01", "--start", "2025-01-02"], "given twice"),
        (["--start", "dor=2025-01-01"], "'dor', which has no recording"),
        (["--start", "door=2025-10-26T02:30", "--timezone", "Europe/Berlin"], "twice"),
        (["--start", "door=noon"], "must be a date or a time"),
    ],
)
def test_a_start_that_is_unclear_stops_the_run(arguments, reason):
    done = invoke("run", "door=a.mp4", *arguments)
    assert done.exit_code and reason in done.output


def test_the_library_starts_each_camera_at_its_own_time(clips):
    starts = {"door": datetime(2025, 1, 2, 9), "hall": datetime(2025, 1, 2, 8)}
    with sthog.run({name: clips / f"{name}.mp4" for name in starts}, start=starts, timezone="Asia/Tokyo") as events:
        first = next(events)
    assert (first.camera, first.at[:16]) == ("hall", "2025-01-01T23:00")
