import base64
import hashlib
import logging
import os
import signal
import socket
import sys

import numpy as np
import pytest

import sthog
from sthog.errors import UserError
from sthog.service import boot_time
from sthog.video import live, picamera
from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.view import View
from tests.support.commands import invoke
from tests.support.fake_picamera2 import SENSORS, Rig
from tests.support.mjpeg import PASSWORD, PICTURE, mjpeg_camera
from tools.servers import Mediamtx, until


def source(text, user=None, password=None, **capture):
    return LiveSource(Address.parse(text, user, password), View(), Capture(**capture))


def take(camera, count):
    return [until(lambda: camera.get(0.1)) for _ in range(count)]


def test_http_mjpeg_gives_frames_at_their_real_times():
    with mjpeg_camera(5) as url, source(url, "viewer", PASSWORD) as camera:
        frames = take(camera, 14)[-6:]
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.2, abs=0.08)
    assert np.abs(frames[0].bgr((0, 0, 160, 120), (160, 120)).astype(int) - PICTURE).max() < 6


def test_rtsp_takes_an_awkward_password_reports_a_freeze_and_recovers(tmp_path, clips, caplog):
    password = PASSWORD.replace(":", "")  # mediamtx refuses a colon; the HTTP test has one
    hashed = "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    with Mediamtx(tmp_path, hashed) as server, server.publisher(clips / "door.mp4"):
        with source(server.url, "viewer", "wrong" + password) as refused:
            assert "user or password" in until(lambda: refused.problem)
        with source(server.url, "viewer", password) as camera:
            assert boot_time() - take(camera, 5)[-1].time < 5
            server.send(signal.SIGSTOP)
            until(lambda: camera.state == "down", 10)
            until(lambda: camera.problem)
            server.send(signal.SIGCONT)
            until(lambda: camera.state == "up", 40)
    assert "is down" in caplog.text
    assert "ss#" not in caplog.text
    assert "ss%23" not in caplog.text


def test_a_server_that_accepts_and_says_nothing_is_down_within_10_s():
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        source(f"rtsp://127.0.0.1:{mute.getsockname()[1]}/a") as camera,
    ):
        assert camera.state == "starting"
        until(lambda: camera.state == "down", 10)
        assert not camera.stuck


def test_a_missing_v4l2_device_is_named():
    with source("/dev/video987") as camera:
        assert until(lambda: camera.problem) == "No such file or directory"


@pytest.mark.parametrize(
    ("typed", "target"),
    [
        ("rtsp://me:p@s#s/:@cam.example:554/s?x=1", "rtsp://me:p%40s%23s%2F%3A@cam.example:554/s?x=1"),
        ("RTSP://me:p%40s@cam.example/s", "rtsp://me:p%40s@cam.example/s"),
        ("rtsp://me:100%@cam.example", "rtsp://me:100%25@cam.example"),
        ("http://cam.example/cgi?password=me", "http://cam.example/cgi?password=me"),
    ],
)
def test_urls_as_typed_work_and_show_no_secret(typed, target):
    address = Address.parse(typed)
    assert address.target == target
    assert "me" not in address.shown + repr(address)


@pytest.mark.parametrize("typed", ["ftp://me:secret@cam.example", "rtsp://", "rtsp://cam.example:554/secret@1"])
def test_an_unusable_url_is_refused_without_being_shown(typed):
    with pytest.raises(UserError) as refusal:
        Address.parse(typed)
    assert "secret" not in str(refusal.value)


@pytest.fixture
def rig(monkeypatch):
    rig = Rig(PICTURE)
    for name, module in rig.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    rig.haste = picamera.WAIT_S / 0.2
    monkeypatch.setattr(picamera, "WAIT_S", 0.2)
    monkeypatch.setattr(live, "RETRY_S", 0.1)
    yield rig
    rig.release.set()


def test_the_camera_module_gives_its_adjusted_size_without_the_padding(rig):
    with source("picamera2", size=(650, 360), fps=15) as camera:
        frame = take(camera, 10)[-1]  # more than the pool holds
    assert frame.size == (640, 360)
    assert np.abs(frame.bgr((0, 0, 640, 360), (160, 120)).astype(int) - PICTURE).max() < 4


def test_a_fast_camera_module_is_thinned_to_15_fps(rig):
    with source("picamera2", size=(320, 240), fps=60) as camera:
        assert min(np.diff([frame.time for frame in take(camera, 6)])) > 0.055


def test_a_camera_module_that_stops_is_reopened(rig):
    rig.hang_after = 3
    with source("picamera2", size=(320, 240)) as camera:
        frames = take(camera, 7)
    assert rig.opened >= 3
    assert rig.flushed >= 2
    assert any(frame.after_break for frame in frames)


def test_a_camera_module_that_cannot_even_close_starves_the_watchdog(rig, monkeypatch):
    monkeypatch.setattr(live, "STUCK_S", 1)
    rig.hang_after = 1
    rig.stuck_in_close.set()
    with source("picamera2", size=(320, 240)) as camera:
        take(camera, 1)
        assert until(lambda: camera.stuck)


@pytest.mark.parametrize("in_use", [False, True])
def test_a_missing_or_busy_camera_module_is_named_and_no_try_leaks_a_descriptor(rig, monkeypatch, in_use):
    rig.present = rig.in_use = in_use
    monkeypatch.setattr(live, "RETRY_S", 0.001)
    before = len(os.listdir("/proc/self/fd"))
    with source("picamera2") as camera:
        until(lambda: camera.faults > 50)
    assert "missing or in use" in camera.problem
    assert len(os.listdir("/proc/self/fd")) < before + 10


@pytest.mark.parametrize(
    ("sensor", "full_size", "centre_share"),
    [("ov5647", (1296, 972), 0.74), ("imx219", (1640, 1232), 0.59), ("imx708", (2304, 1296), 0.67)],
)
def test_a_camera_module_sees_its_full_width_unless_the_centre_is_asked_for(rig, sensor, full_size, centre_share):
    def width_share(**view):
        with source("picamera2", **view) as camera:
            take(camera, 1)
        return rig.mode["crop_limits"][2] / max(crop[2] for *_, crop in SENSORS[sensor])

    rig.sensor = sensor
    assert (width_share(), rig.mode["size"], rig.mode["bit_depth"]) == (1, full_size, 10)
    assert rig.controls.get("AfMode") == ("continuous" if sensor == "imx708" else None)
    assert width_share(view="centre") == pytest.approx(centre_share, abs=0.01)


def test_a_usb_camera_under_picamera2_has_no_modes_to_choose_from(rig):
    rig.sensor = "usb"
    with source("picamera2") as camera:
        assert take(camera, 1)[0].size == (1024, 576)


@pytest.mark.parametrize("fps", [2, 4])
def test_a_slow_camera_module_gives_its_first_frame_in_time_and_keeps_its_rate(rig, fps):
    with source("picamera2", size=(320, 240), fps=fps) as camera:
        first, second = (until(lambda: camera.get(0.1), 5) for _ in range(2))
    assert (second.number - first.number) * rig.controls["FrameDurationLimits"][0] == pytest.approx(1e6 / fps, rel=0.01)
    assert rig.opened == 1


def test_a_masked_camera_module_must_name_its_view(rig):
    done = invoke("preview", "--source", "picamera2", "--mask", "0,0,.3,.5", "--seconds", 2, "--out", "none")
    assert (done.exit_code, "STHOG_VIEW" in done.stderr, "centre" in done.stderr) == (2, True, True)


def test_so_must_one_that_the_library_runs(rig):
    pytest.importorskip("amqtt", reason="the plain install has no sthog.run")
    with pytest.raises(UserError, match="must name its view"):
        sthog.run({"door": "picamera2"}, masks={"door": "0,0,.3,.5"})
    sthog.run({"door": "picamera2"}, masks={"door": "0,0,.3,.5"}, view="full").close()


def test_one_line_says_that_a_source_is_up_and_one_that_it_is_back(rig, caplog):
    caplog.set_level(logging.INFO, "sthog")
    rig.hang_after = 3
    with source("picamera2", size=(320, 240)) as camera:
        take(camera, 4)
    assert caplog.messages[:3] == [
        "picamera2 is up, with pictures of 320x240",
        "picamera2 is down: the camera module has stopped sending frames",
        "picamera2 is back, with pictures of 320x240",
    ]


def test_without_picamera2_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "libcamera", None)
    with pytest.raises(UserError, match="apt install python3-picamera2"):
        source("picamera2")
