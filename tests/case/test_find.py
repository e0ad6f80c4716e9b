"""`sthog find` and the hand-over."""

import csv
import hashlib
import json
import shutil

import av
import cv2
import msgspec
import numpy as np
import pytest

from sthog.case.footage import Course
from sthog.demo.stage import Room, Walk
from sthog.local.parts import keep_parts, parts_in
from sthog.matcher.core import KEEP_ALL, Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store.opening import open_store
from sthog.store.pieces import path_of
from tests.support.commands import invoke
from tools import crowd


def find(case, *arguments):
    done = invoke("find", case, *arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def brief(visits):
    return [(visit["person"], visit["camera"], visit["began"][11:16]) for visit in visits]


def test_a_number_or_a_place_and_time_give_the_journey_and_then_the_others(case):
    found = find(case, "--person", 1)
    assert brief(found["journey"]) == [(1, "door", "07:00"), (1, "hall", "07:00"), (1, "hall", "09:00")]
    assert brief(found["suggestions"]) == [(2, "door", "07:00")]
    assert found["suggestions"][0]["probability"] < 0.5 < found["journey"][1]["probability"]
    assert find(case, "--camera", "hall", "--at", "2025-01-02 10:00:03") == found
    both = invoke("find", case, "--camera", "door", "--at", "8:00:04")
    assert both.exit_code and "1. person 2" in both.stderr and "2. person 1" in both.stderr
    assert find(case, "--camera", "door", "--at", "8:00:04", "--choice", 2) == found
    assert "2025-01-02 10:00:00 to 10:00:04  hall  99%, not confirmed" in invoke("find", case, "--person", 1).stdout


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--person", 9], "nothing of person 9"),
        (["--camera", "yard", "--at", "2025-01-02T08:00"], "there are: door, hall"),
        (["--camera", "hall", "--at", "08:01"], "the nearest is person 1, 45 s earlier"),
        (["--camera", "hall", "--at", "08:00:12", "--choice", 2], "only one"),
        (["--camera", "hall"], "give one of"),
        (["--picture", __file__], "is not a picture"),
    ],
)
def test_a_question_with_no_answer_says_why(case, arguments, reason):
    done = invoke("find", case, *arguments)
    assert done.exit_code and reason in done.output


def test_a_visit_that_was_missed_is_suggested_first_until_it_is_rejected(case):
    with open_store(case) as store:
        matcher = Matcher(store, KEEP_ALL)
        last = matcher.gallery.people[1][-1]
        with matcher.transaction(0, 0):
            matcher.identifier._ledger.new_person(last, 0.6)
            matcher.commit(matcher.identifier._ledger.take())
        first = find(case, "--person", 1)["suggestions"][0]
        assert (first["track"], first["probability"] > 0.5) == (last.id, True)
        rejection = Corrections(matcher, 0).reject(1, last.id)
        assert brief(find(case, "--person", 1)["suggestions"]) == [(2, "door", "07:00")]
        Corrections(matcher, 0).undo(rejection.number)
        Corrections(matcher, 0).merge(1, 3)
    assert [visit["confirmed"] for visit in find(case, "--person", 3)["journey"]] == [False, False, True]


def test_a_picture_finds_its_person_leaves_no_trace_and_is_refused_on_a_live_site(case, tmp_path):
    picture = list(Room((170, 170, 170)).film([Walk(0, 0), Walk(1, 0, rightward=False, depth=0.7)], 1.7))[-1]
    cv2.imwrite(str(tmp_path / "still.png"), picture)
    before = (tmp_path / "case.db").read_bytes()
    assert "2 people are in the picture" in invoke("find", case, "--picture", tmp_path / "still.png").stderr
    assert [find(case, "--picture", tmp_path / "still.png", "--choice", n)["person"] for n in (1, 2)] == [1, 2]
    assert (tmp_path / "case.db").read_bytes() == before
    with open_store(tmp_path / "live.db") as store:
        Matcher(store, Settings()).process([crowd.Cameras().passes("door", 1, 0)], 4, 1000, {"door/1": 0})
    assert "only in a case" in invoke("find", tmp_path / "live.db", "--picture", tmp_path / "still.png").output
    assert find(tmp_path / "live.db", "--camera", "door", "--at", "1970-01-01T00:16:42Z")["person"] == 1


def pictures_of(clip):
    with av.open(clip) as video:
        return [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]


def test_a_hand_over_names_its_sources_and_shows_only_the_person(first_run, case, tmp_path):
    found = find(case, "--person", 1, "--out", tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/visits.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["visit"], row["source"][:9], row["confirmed"]) for row in rows] == [
        *(("1", "door/ch1_", "no"), ("1", "door/Door", "no"), ("2", "hall/2025", "no"), ("3", "hall/2025", "no"))
    ]
    page = (tmp_path / "out/index.html").read_text()
    for row in rows:
        for path, digest in (
            (first_run[0] / row["source"], row["source_sha256"]),
            (tmp_path / "out" / row["clip"], row["clip_sha256"]),
        ):
            assert hashlib.sha256(path.read_bytes()).hexdigest() == digest and digest in page
    assert str(first_run[0]) not in page
    assert "is not empty" in invoke("find", case, "--person", 1, "--out", tmp_path / "out").output

    # At 4 s both walkers are at the door.
    scene = list(Room().film([Walk(0, 0.3), Walk(1, 2.5, depth=0.7)], 4.1, truth=(truth := [])))
    place = round(10 * (4 - float(rows[0]["offset_s"])))
    shown, source = pictures_of(tmp_path / "out/clips/001.mp4")[place], cv2.cvtColor(scene[40], cv2.COLOR_BGR2GRAY)
    detail = {}
    for _, person, left, top, width, height in np.array([row for row in truth if row[0] == 41], int):
        box = np.s_[top : top + height, left : left + width]
        detail[person] = [(np.abs(np.diff(each[box].astype(int))) > 15).mean() for each in (shown, source)]
    assert detail[1][0] > 0.7 * detail[1][1] and detail[2][0] < 0.02 * detail[2][1]
    find(case, "--person", 1, "--out", tmp_path / "plain", "--no-blur")
    plain = pictures_of(tmp_path / "plain/clips/002.mp4")[10]
    assert plain[:30].std() < 1 and plain[40:130].std() > 8  # the mask holds, and the windows below it show
    assert len(found["journey"]) == page.count("data:image/jpeg") == 3


def test_a_missing_recording_is_named_and_the_rest_is_handed_over(case, tmp_path):
    with open_store(case) as store, store.transaction():
        first, second = parts_in(store)["hall"]
        changed = shutil.copy(second.path, tmp_path / "changed.avi")
        changed.write_bytes(changed.read_bytes()[:-9])
        moved = [(first, tmp_path / "gone.mp4"), (second, changed)]
        keep_parts(store, [msgspec.structs.replace(part, file=bytes(path)) for part, path in moved])
    done = invoke("find", case, "--person", 1, "--out", tmp_path / "out")
    assert done.exit_code and "gone.mp4 has been moved" in done.stderr and "changed.avi has changed" in done.stderr
    assert [path.name for path in (tmp_path / "out/clips").iterdir()] == ["001.mp4"]
    assert (tmp_path / "out/index.html").read_text().count("There is no clip") == 2


def test_a_case_keeps_a_long_path_whole_until_its_person_is_erased(store_location):
    whole = crowd.report(1, 1, 0, 50)
    with open_store(store_location) as store:
        matcher, site = Matcher(store, Settings(whole_paths=True)), crowd.Cameras()
        for end in (*range(30, len(whole.path), 30), len(whole.path)):
            path = [*whole.path[:4], *whole.path[max(end - 40, 4) : end]]
            arrival = site.arrival("door", msgspec.structs.replace(whole, path=path, final=end == len(whole.path)))
            matcher.process([arrival], arrival.time)
        assert [row[0] for row in path_of(store.database, arrival.track)] == [point.time for point in whole.path]
        course = Course(store.database, [arrival.track])
        assert course.box_at(10) is not None and course.box_at(51) is None
        matcher.forget(1)
        assert not store.database.run("SELECT * FROM paths")
