"""Stands in for picamera2 0.3 and libcamera: their signatures, padded rows, a finite pool, boot-clock times, hangs."""

import contextlib
import os
import threading
import time
import types

import cv2
import numpy as np

# Each module's modes, as size, bits, most fps and the part of the sensor that they read.
SENSORS = {
    "ov5647": [
        ((640, 480), 10, 58, (16, 0, 2560, 1920)),
        ((1296, 972), 10, 43, (0, 0, 2592, 1944)),
        ((1920, 1080), 10, 30, (348, 434, 1928, 1080)),
        ((2592, 1944), 10, 15, (0, 0, 2592, 1944)),
    ],
    "imx219": [
        ((640, 480), 10, 103, (1000, 752, 1280, 960)),
        ((1640, 1232), 10, 41, (0, 0, 3280, 2464)),
        ((1920, 1080), 10, 47, (680, 692, 1920, 1080)),
        ((3280, 2464), 10, 21, (0, 0, 3280, 2464)),
        ((1640, 1232), 8, 83, (0, 0, 3280, 2464)),
    ],
    "imx708": [
        ((1536, 864), 10, 120, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14, (0, 0, 4608, 2592)),
    ],
    "usb": [],
}
STARTUP_FRAMES = 8  # that libcamera withholds while exposure settles


class Rig:
    def __init__(self, picture):
        self.picture, self.opened, self.held, self.flushed = picture, 0, 0, 0
        self.hang_after = None  # frames
        self.stuck_in_close = threading.Event()
        self.release = threading.Event()
        self.present, self.in_use, self.sensor = True, False, "imx708"
        self.haste = 1  # by how much a test has shortened the product's wait
        self.mode = self.controls = None  # as last configured

    def modules(self):
        colours = types.SimpleNamespace(Smpte170m=lambda: "SMPTE170M")
        controls = types.SimpleNamespace(AfModeEnum=types.SimpleNamespace(Continuous="continuous"))
        return {
            "picamera2": types.SimpleNamespace(Picamera2=type("Picamera2", (Picamera2,), {"_rig": self})),
            "libcamera": types.SimpleNamespace(ColorSpace=colours, controls=controls),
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


def _misfit(wanted, offered):
    """The library picks the mode nearest in size and shape, minding a shortfall eight times as much as a surplus."""
    gaps = (wanted[0] - offered[0], wanted[1] - offered[1], 1500 * (wanted[0] / wanted[1] - offered[0] / offered[1]))
    return sum(max(8 * gap, -gap) for gap in gaps)


class Picamera2:
    def __init__(self, camera_num=0):
        rig = self._rig
        self.notifyme_r, self.notifyme_w = os.pipe2(os.O_NONBLOCK)  # before anything can fail, as in the real one
        self.notifymeread = os.fdopen(self.notifyme_r, "rb")
        if not rig.present:
            raise IndexError("list index out of range")
        if rig.in_use:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self._given, self._started = 0, False
        self.camera_controls = dict.fromkeys(["FrameDurationLimits", *["AfMode"] * (rig.sensor == "imx708")])
        modes = [
            dict(zip(("size", "bit_depth", "fps", "crop_limits"), mode, strict=True)) for mode in SENSORS[rig.sensor]
        ]
        self.sensor_modes = modes or [{"format": "MJPEG"}]
        rig.opened += 1

    def create_video_configuration(
        self, main=None, lores=None, raw=None, transform=None, colour_space=None, buffer_count=6, controls=None,
        display="main", encode="main", queue=True, sensor=None, use_case="video",
    ):  # fmt: skip
        assert main["format"] == "YUV420"
        return {"main": dict(main), "controls": controls, "buffer_count": buffer_count, "sensor": sensor}

    def configure(self, camera_config=None):
        width, height = camera_config["main"]["size"]
        rig, asked = self._rig, camera_config["sensor"] or {"output_size": (width, height), "bit_depth": 10}
        assert camera_config["controls"].keys() <= self.camera_controls.keys()
        modes = [mode for mode in self.sensor_modes if mode.get("bit_depth") == asked["bit_depth"]]
        rig.mode = min(modes, key=lambda mode: _misfit(asked["output_size"], mode["size"]), default=None)
        rig.controls = camera_config["controls"]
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
        step_s = self._config["controls"]["FrameDurationLimits"][0] / 1e6
        if wait is not None and step_s * (1 + STARTUP_FRAMES * (not self._given)) > wait * rig.haste:
            raise TimeoutError
        time.sleep(step_s)
        rig.held, self._given = rig.held + 1, self._given + 1
        try:
            yield Request(rig.picture, self._config["main"]["size"])
        finally:
            rig.held -= 1

    def cancel_all_and_flush(self):
        self._rig.flushed += 1

    def close(self):
        self.notifymeread.close()
        os.close(self.notifyme_w)
        if self._rig.stuck_in_close.is_set():
            self._rig.release.wait()
