import json
import shutil

import av
import cv2
import numpy as np
import pytest

from sthog.demo.stage import Room, Walk
from sthog.local.film import write_clip
from sthog.local.labels import read_mot
from tests.support.commands import call, refusal, succeed


def test_run_gives_the_same_events_and_tracks_every_time_and_on_either_store(clips, tmp_path, postgres):
    sources = [f"{camera}={clips / camera}.mp4" for camera in ("door", "hall")]
    first = succeed("run", *sources, "--json", "--tracks", tmp_path / "a", "--render", tmp_path / "both.mp4")
    assert (
        succeed("run", *sources[::-1], "--json", "--tracks", tmp_path / "b", "--store", postgres.new_database())
        == first
    )
    events = list(map(json.loads, first.splitlines()))
    assert [(event["person"], event["from"]["camera"]) for event in events if event["type"] == "match"] == [(1, "door")]
    for camera, people in (("door", {1, 2}), ("hall", {1})):
        assert (tmp_path / f"a/{camera}.txt").read_text() == (tmp_path / f"b/{camera}.txt").read_text()
        assert set(read_mot(tmp_path / f"a/{camera}.txt")[:, 1]) == people
    with av.open(str(tmp_path / "both.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == 135
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "both.mp4"]


def test_an_events_box_and_time_find_the_person_on_the_recording(tmp_path):
    truth = []
    write_clip(tmp_path / "a=b.mp4", Room().film([Walk(0, 0)], 5, fps=25, truth=truth), 25)
    lines = succeed(
        "run", f"door={tmp_path / 'a=b.mp4'}", "--json", "--start", "2027-03-01T10:00:00+01:00", "--tracks", tmp_path
    )
    event = json.loads(lines.splitlines()[0])
    assert event["at"].startswith("2027-03-01T09:00:0")
    box = next(row[2:] for row in truth if row[0] == round(float(event["at"][17:-1]) * 25) + 1)
    assert np.multiply(event["box"], (480, 360, 480, 360)) == pytest.approx(box, abs=box[3] / 4)
    assert set(np.diff(read_mot(tmp_path / "door.txt")[:, 0])) == {1}  # also the frames that the agent passed over


@pytest.mark.slow
def test_the_demo_finds_its_story_and_eval_agrees(tmp_path):
    done = call("demo", "--footage", "site", cwd=tmp_path)
    assert "sthog found 5 people and 10 matches" in done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    assert (tmp_path / "sthog-demo.mp4").stat().st_size > 100_000
    (figures,) = json.loads(succeed("eval", tmp_path / "site", "--json", "--plots", tmp_path / "plots")).values()
    assert (figures["matches"], figures["false_links"], figures["missed_links"]) == (10, 0, 0)
    assert figures["idf1"] > 90
    assert sorted(path.name for path in (tmp_path / "plots").iterdir()) == ["cues.png", "scene.png"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["door=missing.mp4"], "missing.mp4 does not exist"),
        (["door=empty.mp4"], "empty.mp4 is empty"),
        (["door=notes.mp4"], "notes.mp4 cannot be read as video"),
        (["door=bare"], "holds no pictures and no videos"),
        (["notes.mp4"], "CAMERA=SOURCE"),
        (["a/b=notes.mp4"], "not a usable name"),
        (["door=notes.mp4", "door=empty.mp4"], "more than one source"),
        (["door=notes.mp4", "--render", "notes.mp4"], "is a source"),
        (["door=notes.mp4", "--mask", "dor=0,0,1,1"], "has no source"),
    ],
)
def test_a_bad_source_gets_one_line(tmp_path, arguments, reason):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "bare").mkdir()
    (tmp_path / "notes.mp4").write_text("hello" * 100)
    assert reason in refusal("run", *arguments, cwd=tmp_path)


@pytest.mark.slow
def test_rank_takes_videos_and_folders_of_crops_and_eval_scores_them(tmp_path):
    for camera, room in (("a", Room()), ("b", Room((205, 200, 190), (140, 140, 150)))):
        (tmp_path / "set" / camera).mkdir(parents=True)
        for person in range(3):
            write_clip(tmp_path / f"set/{camera}/{person}_0.mp4", room.film([Walk(person, 0, camera == "a")], 4), 10)
    (crops := tmp_path / "set/a/1_crops").mkdir()
    pictures = list(Room().film([Walk(1, 0)], 3, truth=(truth := [])))
    for frame, _, left, top, width, height in np.array(truth[8:]).astype(int):
        cv2.imwrite(str(crops / f"{frame}.png"), pictures[frame - 1][top : top + height, left : left + width])
    write_clip(tmp_path / "set/a/nobody.mp4", Room().film([], 1), 10)
    (tmp_path / "set/a/.DS_Store").touch()

    done = call("rank", tmp_path / "set/a", tmp_path / "set/b", "--json")
    firsts = {probe: order[:1] for probe, order in json.loads(done.stdout).items()}
    assert firsts == {
        "0_0.mp4": ["0_0.mp4"],
        "1_0.mp4": ["1_0.mp4"],
        "1_crops": ["1_0.mp4"],
        "2_0.mp4": ["2_0.mp4"],
        "nobody.mp4": [],
    }
    assert "nobody.mp4 is left out" in done.stderr
    shutil.rmtree(crops)
    for part in ("sthog-sequence", "sthog-template"):
        figures = json.loads(
            succeed("eval", tmp_path / "set", "--json", "--cues", part, "--plots", tmp_path / "plots")
        )["a>b"]
        assert (figures["rank1"], figures["probes"], list(figures["cues"])) == (100, 3, [part])
    assert (tmp_path / "plots/cmc.png").exists()


def test_speed_reports_what_it_measured():
    said = succeed("speed", "--seconds", 3, "--size", "480x360")
    assert "over 18 frames" in said
    assert "With nobody in view it holds" in said


def test_speed_counts_the_frames_that_an_empty_camera_never_decodes(tmp_path):
    write_clip(clip := tmp_path / "empty.mp4", Room(size=(320, 240)).film([], 21, 25), 25)
    said = succeed("speed", clip)
    assert "such cameras at 25 fps" in said
    assert "empty and still for 100%" in said
