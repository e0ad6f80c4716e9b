"""Stands in for picamera2 0.3 and libcamera: their signatures, padded rows, a finite pool, boot-clock times, hangs."""

import contextlib
import threading
import time
import types

import cv2
import numpy as np


class Rig:
    def __init__(self, picture):
        self.picture, self.opened, self.held, self.flushed = picture, 0, 0, 0
        self.hang_after = None  # frames
        self.stuck_in_close = threading.Event()
        self.release = threading.Event()
        self.present = True

    def modules(self):
        colours = types.SimpleNamespace(Smpte170m=lambda: "SMPTE170M")
        return {
            "picamera2": types.SimpleNamespace(Picamera2=lambda camera_num=0: Picamera2(self)),
            "libcamera": types.SimpleNamespace(ColorSpace=colours),
        }


class Request:
    def __init__(self, picture, size):
        self._picture, self._size, self._time = picture, size, time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    def get_metadata(self):
        return {"SensorTimestamp": self._time}

    def make_array(self, name):
        assert name == "main"
        width, height = self._size
        padded = np.zeros((height, -(-width // 128) * 128, 3), np.uint8)
        padded[:, :width], padded[:, width:] = cv2.resize(self._picture, self._size), (255, 0, 255)
        return cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)


class Picamera2:
    def __init__(self, rig):
        if not rig.present:
            raise RuntimeError("No camera number 0 found")
        self._rig, self._given, self._started = rig, 0, False
        rig.opened += 1

    def create_video_configuration(
        self, main=None, lores=None, raw=None, transform=None, colour_space=None, buffer_count=6, controls=None,
        display="main", encode="main", queue=True, sensor=None, use_case="video",
    ):  # fmt: skip
        assert main["format"] == "YUV420"
        return {"main": dict(main), "controls": controls, "buffer_count": buffer_count}

    def configure(self, camera_config=None):
        width, height = camera_config["main"]["size"]
        self._config = camera_config | {"main": {"size": (width - width % 16, height)}}  # as the sensor allows

    def camera_configuration(self):
        return self._config

    def start(self, config=None, show_preview=False):
        self._started = True

    @contextlib.contextmanager
    def captured_request(self, wait=None, flush=None):
        rig = self._rig
        assert self._started
        if rig.held >= self._config["buffer_count"] or self._given == rig.hang_after:
            rig.release.wait(wait)  # for ever, if no time is given
            raise TimeoutError
        time.sleep(self._config["controls"]["FrameDurationLimits"][0] / 1e6)
        rig.held, self._given = rig.held + 1, self._given + 1
        try:
            yield Request(rig.picture, self._config["main"]["size"])
        finally:
            rig.held -= 1

    def cancel_all_and_flush(self):
        self._rig.flushed += 1

    def close(self):
        if self._rig.stuck_in_close.is_set():
            self._rig.release.wait()
