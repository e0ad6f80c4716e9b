"""Frames from a video file or a folder of pictures."""

import contextlib
import itertools
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.errors import UserError
from sthog.video.decoder import LIKELY_FPS, SHORTEST_STEP_S, SIDES_PX, Decoder
from sthog.video.dozing import Viewer
from sthog.video.frame import Frame
from sthog.video.timestamps import RESET_S, Clock
from sthog.video.view import View

log = logging.getLogger(__name__)
FOLDER_FPS, BARE_FPS = 10.0, 25.0  # assumed where nothing states a rate
SEEK_BACK_S = (0, 4, 16, 64)  # a container with no index is searched by time, and lands between key frames
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def pictures_in(folder: Path) -> list[Path]:
    """The pictures of a folder in natural order, in which 2 comes before 10."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith(".")]
    if not paths:
        raise UserError(f"{folder} holds no pictures")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def read_picture(path: Path) -> Pixels:
    content = np.fromfile(path, np.uint8)
    too_large = UserError(f"{path} is too large: a picture has at most {SIDES_PX[1]} pixels a side")
    try:
        picture = cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None
    except cv2.error:  # which it raises only past its limits of size
        raise too_large from None
    if picture is None:
        raise UserError(f"{path} is not a picture")
    if max(picture.shape) > SIDES_PX[1]:
        raise too_large
    return picture


class Recording:
    """A video file or a folder of frames. It is checked on opening, so that a bad one fails before any work."""

    def __init__(self, path: Path, view: View, fps: float | None = None) -> None:
        """`fps` is for what holds no times: a folder, or a bare stream such as a camera module's H.264."""
        self.path, self.decoder = path, Decoder(view)
        self.created: datetime | None = None  # by the container's own word
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if path.is_dir():
            self.rate = fps or FOLDER_FPS
        else:
            with self._open() as container:
                layout = container.format
                bare = layout.flags & av.format.Flags.no_timestamps.value or layout.name == "jpeg_pipe"
                self._bare_fps = (fps or self._stated_fps(container)) if bare else None
                stated = float(container.streams.video[0].guessed_rate or 0)
                self.rate = self._bare_fps or (stated if LIKELY_FPS[0] <= stated <= LIKELY_FPS[1] else BARE_FPS)
                with contextlib.suppress(ValueError):
                    self.created = datetime.fromisoformat(container.metadata.get("creation_time", ""))
        if (first := next(iter(self), None)) is None:
            raise UserError(f"{path} holds no video frames")
        self.first, self.decoder = first, Decoder(view)

    @property
    def seconds(self) -> float:
        return self._extent[0]

    @cached_property
    def _extent(self) -> tuple[float, bool]:
        """Its length, and whether its timestamps can be sought by. A header that may be wrong is not believed."""
        if self.path.is_dir():
            return len(pictures_in(self.path)) / self.rate, False
        with self._open() as container:
            stream = container.streams.video[0]
            tick = float(stream.time_base or 0)
            if not self._bare_fps and not container.format.flags & av.format.Flags.ts_discont.value:
                if stream.duration:
                    return stream.duration * tick, True
                if container.duration and (stream.start_time or 0) * tick < RESET_S:
                    return container.duration / av.time_base - (stream.start_time or 0) * tick, True
            stamps: list[float | None] = []
            with contextlib.suppress(av.FFmpegError):  # the reading will say where it breaks off
                for packet in filter(lambda packet: packet.size, container.demux(stream)):
                    stamps.append(None if self._bare_fps or packet.dts is None else packet.dts * tick)
        last = max((time for time, _ in Clock(1 / self.rate).times((stamp, None) for stamp in stamps)), default=0)
        known = [stamp for stamp in stamps if stamp is not None]
        return last + 1 / self.rate, bool(known) and all(b > a - RESET_S for a, b in itertools.pairwise(known))

    def doze_for(self, viewer: Viewer | None) -> None:
        """Give only key frames while the viewer is idle."""
        self.decoder.viewer = viewer

    def _stated_fps(self, container: av.container.InputContainer) -> float:
        if rate := container.streams.video[0].codec_context.framerate:
            return float(rate)
        log.warning("%s states no frame rate, so %g a second is assumed: give --fps", self.path, BARE_FPS)
        return BARE_FPS

    def _open(self) -> av.container.InputContainer:
        if not self.path.stat().st_size:
            raise UserError(f"{self.path} is empty")
        try:
            # A playlist saved as a file must not make us fetch what it names.
            # And FFmpeg would take a clock that is reset for one that has wrapped around, 26 hours later.
            container = av.open(self.path, options={"protocol_whitelist": "file", "correct_ts_overflow": "0"})
        except av.FFmpegError as error:
            raise UserError(f"{self.path} cannot be read as video: {error.strerror}") from None
        still = container.format.name in ("tty", "image2") or self.path.suffix.lower() in PICTURE_SUFFIXES
        if still or not container.streams.video:
            container.close()
            raise UserError(f"{self.path} is not a video")
        return container

    def __iter__(self) -> Iterator[Frame]:
        if self.path.is_dir():
            every = int(np.ceil(SHORTEST_STEP_S * self.rate))
            for index, path in list(enumerate(pictures_in(self.path)))[::every]:
                self.decoder.decoded = index + 1
                yield self.decoder.view.apply(Frame.from_bgr(index / self.rate, index + 1, read_picture(path)))
            return
        yield from self._decoded()

    def _decoded(self, place: int | None = None) -> Iterator[Frame]:
        with self._open() as container:
            try:
                if place is not None:
                    container.seek(place, stream=container.streams.video[0])
                yield from self.decoder.frames(container, self._bare_fps)
            except av.FFmpegError as error:
                raise UserError(
                    f"{self.path} breaks off after frame {self.decoder.decoded}: {error.strerror}"
                ) from None

    def excerpt(self, since: float, until: float) -> Iterator[Frame]:
        """The frames between two of its times, with as little as may be decoded before them. Numbers are not kept."""
        self.decoder = Decoder(self.decoder.view, self.decoder.viewer)
        place, offset = self._key_frame_before(since) if since > 0 and self._extent[1] else (None, 0)
        for frame in iter(self) if place is None else self._decoded(place):
            if frame.time + offset > until:
                return
            if frame.time + offset >= since:
                yield replace(frame, time=frame.time + offset)

    def _key_frame_before(self, time: float) -> tuple[int | None, float]:
        """Where to seek to, and the time of the first frame that then comes."""
        with self._open() as container, contextlib.suppress(av.FFmpegError, StopIteration):
            stream = container.streams.video[0]
            if (origin := next(container.decode(stream)).time) is None or not stream.time_base:
                return None, 0
            for back in SEEK_BACK_S:
                container.seek(place := int((origin + time - back) / stream.time_base), stream=stream)
                picture = next(container.decode(stream), None)
                if picture and picture.key_frame and picture.time is not None and picture.time - origin <= time:
                    return place, picture.time - origin
        return None, 0
