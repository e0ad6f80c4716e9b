"""A live source, read without pause on a thread of its own and reopened whenever it fails."""

import collections
import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

import av

from sthog.errors import UserError
from sthog.service import boot_time
from sthog.video import tls
from sthog.video.address import Address
from sthog.video.decoder import Decoder
from sthog.video.dozing import Viewer
from sthog.video.frame import Frame
from sthog.video.picamera import Capture, Picamera, check_view
from sthog.video.recording import Recording
from sthog.video.view import View

log = logging.getLogger(__name__)
SILENCE_S = 5.0
STUCK_S = 30.0  # longer than any of the reader's own timeouts
RETRY_S = 2.0
WAITING = 4  # frames; older ones are dropped, which bounds the delay
CATCH_UP_S = 2.0  # after frames that were held back, none is dropped for this long
RESYNC_S = 2.0  # a frame that is later than this shows that the stream has paused
DRIFT = 0.001  # seconds a second, by which a camera's clock may fall behind
QUICK_START = {"fpsprobesize": "0", "analyzeduration": "500000"}


class LiveSource:
    """Gives frames on the boot clock. A file is played at its own speed, once."""

    def __init__(self, address: Address, view: View, capture: Capture) -> None:
        check_view(address, view, capture)
        self.address, self.dropped, self.problem = address, 0, ""
        self._view, self._capture, self._decoder = view, capture, Decoder(view)
        self._recording = Recording(Path(address.target), view, capture.fps) if address.kind == "file" else None
        self._picamera = Picamera(int(address.target), capture) if address.kind == "picamera2" else None
        self._frames: collections.deque[Frame] = collections.deque(maxlen=WAITING)
        self._ready, self._stop = threading.Condition(), threading.Event()
        self._started = self._alive = boot_time()
        self._latest, self._ended = float("-inf"), False
        self._thread = threading.Thread(target=self._read, name=f"reader {address.shown}", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(1)  # a reader that is waiting on a dead camera must not hold up the exit

    @property
    def state(self) -> Literal["starting", "up", "down", "ended"]:
        if self._ended and not self._frames:
            return "ended"
        if self.problem or boot_time() - max(self._latest, self._started) > SILENCE_S:
            return "down"
        return "up" if self._latest > 0 else "starting"

    @property
    def faults(self) -> int:
        return (self._recording.decoder if self._recording else self._decoder).faults

    @property
    def stuck(self) -> bool:
        """A camera's driver can block for good, and then only a new process helps."""
        return boot_time() - self._alive > STUCK_S

    def doze_for(self, viewer: Viewer | None) -> None:
        """Give only key frames while the viewer is idle."""
        (self._recording.decoder if self._recording else self._decoder).viewer = viewer

    def get(self, timeout: float) -> Frame | None:
        with self._ready:
            frame = self._frames.popleft() if self._ready.wait_for(lambda: self._frames, timeout) else None
            self._ready.notify()
            return frame

    def _read(self) -> None:
        while not self._stop.is_set():
            try:
                self._pass_on(self._open())
                problem = "the stream has ended"
            except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
                problem = "the camera refuses the user or password"
            except (av.ExitError, TimeoutError):
                problem = "the camera sends nothing"
            except (av.FFmpegError, OSError) as error:
                problem = error.strerror or "it cannot be read"  # the whole error holds the URL and its password
            except (UserError, RuntimeError) as error:
                problem = str(error)
            if self._stop.is_set() or (self._recording and problem == "the stream has ended"):
                break
            if problem != self.problem:
                log.warning("%s is down: %s", self.address.shown, problem)
            self.problem, self._alive = problem, boot_time()
            self._decoder.faults += 1
            if self._recording or self._stop.wait(RETRY_S):
                break
        self._ended = True

    def _pass_on(self, frames: Iterator[Frame]) -> None:
        offset, patient_until = None, 0.0
        for frame in frames:
            before, now = self._alive, boot_time()
            self._alive = now
            if self._stop.is_set():
                return
            if offset is None:
                news = "back" if self._latest > 0 else "up"
                log.info("%s is %s, with pictures of %dx%d", self.address.shown, news, *frame.size)
            # The quickest frame shows the offset between the clocks best; the small rise follows their drift.
            if offset is None or now - frame.time - frame.held_s - offset > RESYNC_S:
                offset, frame.after_break = now - frame.time, self._latest > 0
            offset = min(offset + DRIFT * (now - before), now - frame.time)
            frame.time = self._latest = max(frame.time + offset, self._latest + 1e-3)
            self.problem = ""
            patient_until = now + CATCH_UP_S if frame.held_s else patient_until
            with self._ready:
                if not self._ready.wait_for(lambda: len(self._frames) < WAITING, patient_until - now):
                    self.dropped += 1
                    self._frames[1].after_break = True
                self._frames.append(frame)
                self._ready.notify()

    def _open(self) -> Iterator[Frame]:
        if self._recording:
            began = time.monotonic()
            for frame in self._recording:
                self._stop.wait(began + frame.time - time.monotonic())
                yield frame
        elif self._picamera:
            yield from map(self._view.apply, self._picamera.frames())
        else:
            width, height = self._capture.size
            options = {
                "v4l2": {"video_size": f"{width}x{height}", "framerate": f"{self._capture.camera_fps:g}"},
                "rtsp": {"rtsp_transport": "tcp", "allowed_media_types": "video"},
                "http": {"use_wallclock_as_timestamps": "1"},  # MJPEG has no times, and FFmpeg would claim 25 fps
            }[self.address.kind.removesuffix("s")]
            layout = "v4l2" if self.address.kind == "v4l2" else None
            plain = contextlib.nullcontext((self.address.target, dict[str, str]()))
            with (
                tls.verified(self.address) if self.address.uses_tls else plain as (url, security),
                av.open(url, format=layout, options=QUICK_START | options | security, timeout=(5, 3)) as container,
            ):
                if not container.streams.video:
                    raise UserError("the stream holds no video")
                yield from self._decoder.frames(container)
