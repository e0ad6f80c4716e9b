"""Frames from a Raspberry Pi camera module. picamera2 comes from the system and is imported only here."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from sthog.errors import UserError
from sthog.video.decoder import SHORTEST_STEP_S
from sthog.video.frame import Frame

WAIT_S = 2.0  # without one, a capture waits for ever on a sensor that has stopped

CAMERA_FPS = 10


@dataclass(frozen=True)
class Capture:
    """What to ask of a local camera. A network camera has its own settings."""

    size: tuple[int, int] = (1024, 576)
    fps: float | None = None  # also for a recording that holds no times

    @property
    def camera_fps(self) -> float:
        return self.fps or CAMERA_FPS


class Picamera:
    def __init__(self, number: int, capture: Capture) -> None:
        try:
            import libcamera  # noqa: PLC0415
            import picamera2  # noqa: PLC0415
        except ImportError as error:
            raise UserError(f"{error}: run `apt install python3-picamera2 --no-install-recommends`") from None
        self._library, self._colours = picamera2, libcamera.ColorSpace.Smpte170m()
        self._number, self._capture = number, capture

    def frames(self) -> Iterator[Frame]:
        try:
            camera = self._library.Picamera2(self._number)
        except (RuntimeError, IndexError):
            raise UserError(f"camera module {self._number} is missing or in use") from None
        with contextlib.closing(camera):
            duration = round(1e6 / self._capture.camera_fps)
            settings = camera.create_video_configuration(
                main={"size": self._capture.size, "format": "YUV420"},
                controls={"FrameDurationLimits": (duration, duration)},
                colour_space=self._colours,  # the default changes with the size, and cameras must agree
                buffer_count=4,
                display=None,
                encode=None,
            )
            camera.configure(settings)
            width, height = camera.camera_configuration()["main"]["size"]  # it may have been adjusted
            camera.start()
            every = math.ceil(SHORTEST_STEP_S * self._capture.camera_fps)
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
