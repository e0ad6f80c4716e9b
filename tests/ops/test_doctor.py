import shutil

import cv2
import numpy as np
import pytest

from sthog.demo.stage import Room, Walk
from sthog.local.film import write_clip
from tests.support.commands import call
from tests.support.live import matcher
from tests.support.secure import SecureSite
from tools.servers import Mediamtx


@pytest.fixture
def site(tmp_path):
    made = SecureSite(tmp_path)
    made.manage("add", "camera", "door")
    with made.serving():
        yield made


@pytest.fixture
def working_site(site, tmp_path):
    with matcher(site.broker("matcher"), tmp_path / "site.db") as service:
        assert service.ready.wait(20)
        yield site


def failures(site, source, *more):
    done = call("doctor", "--bundle", site.bundle("door"), "--source", source, "--seconds", 8, *more)
    failed = [line for line in done.stdout.splitlines() if line.startswith("fail")]
    assert done.returncode == bool(failed), done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    return " ".join(" ".join(failed).split())


def test_a_sound_set_up_passes_with_its_settings_read_from_the_bundle(working_site, clips):
    (working_site.bundle("door") / "settings.env").write_text(f'# a comment\r\nSTHOG_SOURCE="{clips / "door.mp4"}"\r\n')
    done = call("doctor", "--bundle", working_site.bundle("door"))
    assert {line.split()[0] for line in done.stdout.splitlines()} == {"ok"}, done.stdout
    assert all(
        subject in done.stdout for subject in ("TLS", "access rules", "matcher", "clock", "models", "frame rate")
    )


def test_a_wrong_camera_password(working_site, clips, tmp_path):
    (working_site.bundle("door") / "source-password").write_text("hunter2\n")
    with Mediamtx(tmp_path) as server, server.publisher(clips / "door.mp4"):
        assert "the camera refuses the user or password" in failures(
            working_site, server.url, "--source-user", "viewer"
        )


def test_an_untrusted_ca(site, clips, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.copy(SecureSite(tmp_path / "other").tls("matcher")[0], site.bundle("door"))
    assert "is not trusted" in failures(site, clips / "door.mp4")


def test_a_matcher_that_is_down(site, clips):
    assert failures(site, clips / "door.mp4").startswith("fail matcher the matcher is down")


def test_another_cameras_credential(working_site, clips):
    assert failures(working_site, clips / "door.mp4", "--camera", "hall").startswith("fail access rules")


def test_a_source_of_2_fps(working_site, tmp_path):
    write_clip(tmp_path / "slow.mp4", Room().film([Walk(0, 0)], 8, fps=2), 2)
    assert "fail frame rate too slow: 2.0 frames a second" in failures(working_site, tmp_path / "slow.mp4")


def test_people_who_are_too_small(working_site, tmp_path):
    write_clip(tmp_path / "far.mp4", Room(size=(320, 110)).film([Walk(0, 0)], 8), 10)
    assert failures(working_site, tmp_path / "far.mp4").startswith("fail size people are too small")


def test_preview_judges_the_placement_and_shows_nothing_of_a_masked_area(tmp_path):
    pictures = []
    for secret in (0, 255):
        (folder := tmp_path / str(secret)).mkdir()
        for number, picture in enumerate(Room().film([Walk(0, 0)], 5)):
            picture[20:90, 30:200] = secret if number % 2 else 99
            cv2.imwrite(str(folder / f"{number}.bmp"), picture)
        done = call("preview", "--source", folder, "--mask", "0.05,0.05,0.4,0.22", "--out", tmp_path / "preview.png")
        assert "The placement is good" in done.stdout, done.stdout + done.stderr
        pictures.append(cv2.imread(str(tmp_path / "preview.png")))
    assert np.array_equal(*pictures)
