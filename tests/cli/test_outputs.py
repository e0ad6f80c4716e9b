"""What a command writes replaces nothing of the user's, and an interrupted one leaves nothing behind."""

import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from sthog.cli import demo
from sthog.demo.stage import Room, Walk
from sthog.local.film import write_clip
from sthog.store.opening import open_store
from tests.support.commands import invoke, refusal
from tests.support.live import matcher
from tools.servers import program, sthog, until, unused_port

LABELS = "1,7,10,20,30,80,1,-1,-1,-1\n"


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "door.mp4"
    write_clip(path, Room().film([Walk(0, 0)], 3), 10)
    return path


@pytest.fixture
def video(footage, tmp_path):
    (tmp_path / "door.mp4").write_bytes(footage.read_bytes())
    return tmp_path / "door.mp4"


@pytest.mark.parametrize("camera", ["door", "hall"])
def test_tracks_replace_no_label_file_beside_a_source(video, tmp_path, camera):
    (tmp_path / f"{camera}.txt").write_text(LABELS)
    (tmp_path / "linked").mkdir()
    (tmp_path / f"linked/{camera}.txt").hardlink_to(tmp_path / f"{camera}.txt")
    for folder in (tmp_path, tmp_path / "linked"):
        assert "may hold labels" in invoke("run", f"{camera}={video}", "--tracks", folder).stderr
    assert (tmp_path / f"{camera}.txt").read_text() == LABELS


def test_a_rerun_replaces_its_own_tracks_even_beside_the_source_unless_they_were_edited(video, tmp_path):
    def run(folder):
        return invoke("run", f"door={video}", "--tracks", folder).exit_code

    (tmp_path / "out").mkdir()
    (tmp_path / "out/door.txt").write_text(LABELS)
    assert [run(tmp_path / "out"), run(tmp_path), run(tmp_path)] == [0, 0, 0]
    (tmp_path / "door.txt").write_text(LABELS)
    assert (run(tmp_path), (tmp_path / "door.txt").read_text()) == (1, LABELS)


def test_a_hard_link_of_a_source_is_no_place_to_render(video, footage, tmp_path):
    (tmp_path / "other.mp4").hardlink_to(video)
    assert "is a source" in invoke("run", f"door={video}", "--render", tmp_path / "other.mp4").stderr
    assert video.read_bytes() == footage.read_bytes()


@pytest.mark.parametrize("name", ["hall.mp4", "yard.txt"])
def test_the_demo_replaces_only_footage_that_it_rendered(tmp_path, monkeypatch, name):
    monkeypatch.setattr("sthog.demo.stage.DEMO_SECONDS", 0.2)
    monkeypatch.setattr(demo, "carry_out", lambda *_: [])
    assert [invoke("demo", "--footage", tmp_path).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / name).write_text("my own")
    assert f"{name} was not written by" in invoke("demo", "--footage", tmp_path).stderr
    assert (tmp_path / name).read_text() == "my own"


def looped(video, times):
    flags = ["-v", "error", "-stream_loop", str(times), "-i", video, "-c", "copy"]
    subprocess.run([program("ffmpeg"), *flags, longer := video.with_name("long.mp4")], check=True)
    return longer


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_on_files_fails_and_leaves_no_video(video, tmp_path, number):
    (out := tmp_path / "out").mkdir()
    scratch = {"TMPDIR": str(tmp_path if number == signal.SIGKILL else out)}
    with sthog("run", f"door={looped(video, 300)}", "--render", out / "film.mp4", env=scratch) as run:
        until(lambda: "door" in run.output, 60)
        assert run.stop(number) != 0
    assert ("Traceback" in run.output, list(out.iterdir())) == (False, [])


def test_an_interrupted_rendering_stops_and_leaves_no_video(video, tmp_path, monkeypatch):
    def interrupt(picture, text, *_):
        if Path(tmp_path / "film.mp4").exists():
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("sthog.local.film.caption", interrupt)
    assert invoke("run", f"door={video}", "--render", tmp_path / "film.mp4").exit_code != 0
    assert list(tmp_path.iterdir()) == [video]


def test_ctrl_c_is_the_normal_end_of_a_live_run(video, tmp_path):
    with sthog("run", f"door={looped(video, 300)}", "off=/dev/video987", "--render", tmp_path / "film.mp4") as run:
        until(lambda: "door " in run.output, 60)
        assert run.stop(signal.SIGINT) == 0
    assert (tmp_path / "film.mp4").stat().st_size


def test_a_matcher_leaves_a_case_alone_and_says_how_to_look_at_it(video, tmp_path, mosquitto):
    case, port = tmp_path / "case.db", unused_port()
    for start in ("2000-01-01", "2000-06-01"):
        assert invoke("run", f"door={video}", "--store", case, "--start", start).exit_code == 0
    before = case.read_bytes()
    assert f"sthog review {case}" in refusal("matcher", "--store", case, "--broker", mosquitto.url, timeout=30)
    assert case.read_bytes() == before
    with sthog("review", case, "--http", f"127.0.0.1:{port}", port=port) as review:
        events = httpx.get(f"http://127.0.0.1:{port}/api/events", trust_env=False, timeout=30).json()["items"]
        assert review.stop(signal.SIGINT) == 0
    with open_store(case) as store:
        assert (len(store.events_after(0)), bool(store.all_of("sighting"))) == (len(events), True)
    assert len({item["event"]["at"][:7] for item in events if item["event"]["type"] == "left"}) == 2


def test_recent_recordings_become_a_live_site_which_expires_as_any_other(video, tmp_path, mosquitto):
    case = tmp_path / "case.db"
    recently = datetime.fromtimestamp(datetime.now().timestamp() - 600, UTC).isoformat()
    assert invoke("run", f"door={video}", "--store", case, "--start", recently).exit_code == 0
    with matcher(mosquitto.broker, case) as service:
        assert service.ask(lambda: service.store.all_of("sighting"))
    with matcher(mosquitto.broker, case, retention_s=60) as service:
        until(lambda: not service.ask(lambda: service.store.all_of("sighting")))
    assert "no case of recordings" in invoke("review", case).stderr


def test_a_full_disk_under_the_output_gets_one_line(video):
    for arguments in (["run", f"door={video}"], ["--help"]):
        with open("/dev/full", "w") as full:
            done = subprocess.run(sthog(*arguments).command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=90)
        assert (done.returncode, done.stderr) == (1, "Error: No space left on device\n")
