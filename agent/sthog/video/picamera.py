"""Frames from a Raspberry Pi camera module. picamera2 comes from the system and is imported only here."""

import contextlib
import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sthog.errors import UserError
from sthog.video.address import Address
from sthog.video.decoder import SHORTEST_STEP_S
from sthog.video.frame import Frame
from sthog.video.view import View

WAIT_S = 2.0  # without one, a capture waits for ever on a sensor that has stopped

CAMERA_FPS = 10
LEAST_SENSOR_FPS = 10  # libcamera withholds some 8 frames while exposure settles, and they must fit into the wait
FULL_WIDTH_SHARE = 0.98  # of the widest mode's: binning leaves out a few columns
VIEWS = ("full", "centre")


@dataclass(frozen=True)
class Capture:
    """What to ask of a local camera. A network camera has its own settings."""

    size: tuple[int, int] = (1024, 576)
    fps: float | None = None  # also for a recording that holds no times
    view: str | None = None  # one of VIEWS, for a camera module; the full one unless named

    @property
    def camera_fps(self) -> float:
        return self.fps or CAMERA_FPS


def check_view(address: Address, view: View, capture: Capture) -> None:
    if address.kind == "picamera2" and view.masks and not capture.view:
        raise UserError(
            "a masked camera module must name its view, since a mask fits only one:"
            " centre if the mask was drawn under release 0.1, and otherwise full"
        )


class Picamera:
    def __init__(self, number: int, capture: Capture) -> None:
        try:
            import libcamera  # noqa: PLC0415
            import picamera2  # noqa: PLC0415
        except ImportError as error:
            raise UserError(f"{error}: run `apt install python3-picamera2 --no-install-recommends`") from None
        self._picamera2, self._libcamera = picamera2, libcamera
        self._number, self._capture = number, capture

    def frames(self) -> Iterator[Frame]:
        fps = self._capture.camera_fps
        speed_up = math.ceil(LEAST_SENSOR_FPS / fps)
        every = speed_up * math.ceil(SHORTEST_STEP_S * fps)
        with contextlib.closing(self._open()) as camera:
            camera.configure(self._configuration(camera, fps * speed_up))
            width, height = camera.camera_configuration()["main"]["size"]  # it may have been adjusted
            camera.start()
            try:
                for number in itertools.count(1):
                    with camera.captured_request(wait=WAIT_S) as request:
                        if number % every:
                            continue
                        time, planes = request.get_metadata()["SensorTimestamp"] / 1e9, request.make_array("main")
                    u, v = planes[height:].reshape(2, height // 2, -1)[..., : width // 2]  # rows are padded
                    yield Frame(time, number, planes[:height, :width], u, v)
            except TimeoutError:
                camera.cancel_all_and_flush()
                raise UserError("the camera module has stopped sending frames") from None

    def _open(self) -> Any:
        """picamera2 opens a pipe before it looks for the camera, and closes it only if it has found one."""
        kind = self._picamera2.Picamera2
        camera = kind.__new__(kind)
        try:
            camera.__init__(self._number)
        except (RuntimeError, IndexError):
            with contextlib.suppress(AttributeError):
                camera.notifymeread.close()
                os.close(camera.notifyme_w)
            raise UserError(f"camera module {self._number} is missing or in use") from None
        return camera

    def _configuration(self, camera: Any, sensor_fps: float) -> Any:
        # Left to itself the library takes the mode that is nearest in size and shape, which is a cropped one.
        sensor = {} if self._capture.view == "centre" else _full_view(camera.sensor_modes, self._capture.size)
        duration_us = round(1e6 / sensor_fps)
        controls: dict[str, Any] = {"FrameDurationLimits": (duration_us, duration_us)}
        if "AfMode" in camera.camera_controls:
            controls["AfMode"] = self._libcamera.controls.AfModeEnum.Continuous
        return camera.create_video_configuration(
            main={"size": self._capture.size, "format": "YUV420"},
            sensor=sensor,
            controls=controls,
            colour_space=self._libcamera.ColorSpace.Smpte170m(),  # the default changes with the size
            buffer_count=4,
            display=None,
            encode=None,
        )


def _full_view(modes: list[dict[str, Any]], size: tuple[int, int]) -> dict[str, Any]:
    """The smallest mode that reads the sensor's whole width and has the pixels for `size`. A USB camera has none."""
    if not (raw := [mode for mode in modes if "crop_limits" in mode]):
        return {}
    widest = max(mode["crop_limits"][2] for mode in raw)

    def cost(mode: dict[str, Any]) -> tuple[int, ...]:
        (width, height), read_height = mode["size"], mode["crop_limits"][3]
        return max(size[0] - width, size[1] - height, 0), width, -read_height, -mode["bit_depth"]

    chosen = min((mode for mode in raw if mode["crop_limits"][2] >= FULL_WIDTH_SHARE * widest), key=cost)
    return {"output_size": chosen["size"], "bit_depth": chosen["bit_depth"]}
