import base64
import contextlib
import hashlib
import http.server
import signal
import socket
import sys
import threading
import time

import cv2
import numpy as np
import pytest

from sthog.errors import UserError
from sthog.service import boot_time
from sthog.video import live, picamera
from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.view import View
from tests.support.fake_picamera2 import Rig
from tools.servers import Mediamtx, until

PASSWORD = "p@ss#%41/:x"
PICTURE = np.full((120, 160, 3), (40, 160, 220), np.uint8)


def source(text, user=None, password=None, **capture):
    return LiveSource(Address.parse(text, user, password), View(), Capture(**capture))


def take(camera, count):
    return [until(lambda: camera.get(0.1)) for _ in range(count)]


@contextlib.contextmanager
def mjpeg_camera(fps):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = (
                self.headers["Authorization"] == "Basic " + base64.b64encode(f"viewer:{PASSWORD}".encode()).decode()
            )
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", PICTURE)[1].tobytes()
            with contextlib.suppress(OSError):
                while allowed:
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(1 / fps)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"
        server.shutdown()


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


def test_a_missing_camera_module_is_named(rig):
    rig.present = False
    with source("picamera2") as camera:
        assert "missing or in use" in until(lambda: camera.problem)


def test_without_picamera2_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "libcamera", None)
    with pytest.raises(UserError, match="apt install python3-picamera2"):
        source("picamera2")
