"""Frames from a video file or a folder of pictures."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.errors import UserError
from sthog.video.decoder import SHORTEST_STEP_S, Decoder
from sthog.video.frame import Frame
from sthog.video.view import View

log = logging.getLogger(__name__)
FOLDER_FPS, BARE_FPS = 10.0, 25.0  # assumed where nothing states a rate
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def pictures_in(folder: Path) -> list[Path]:
    """The pictures of a folder in natural order, in which 2 comes before 10."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith(".")]
    if not paths:
        raise UserError(f"{folder} holds no pictures")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def read_picture(path: Path) -> Pixels:
    content = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None
    if picture is None:
        raise UserError(f"{path} is not a picture")
    return picture


class Recording:
    """A video file or a folder of frames. It is checked on opening, so that a bad one fails before any work."""

    def __init__(self, path: Path, view: View, fps: float | None = None) -> None:
        """`fps` is for what holds no times: a folder, or a bare stream such as a camera module's H.264."""
        self.path, self.decoder = path, Decoder(view)
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if path.is_dir():
            self._folder_fps = fps or FOLDER_FPS
            self.seconds = len(pictures_in(path)) / self._folder_fps
        else:
            with self._open() as container:
                self.seconds = (container.duration or 0) / av.time_base
                layout = container.format
                bare = layout.flags & av.format.Flags.no_timestamps.value or layout.name == "jpeg_pipe"
                self._bare_fps = (fps or self._stated_fps(container)) if bare else None
        if (first := next(iter(self), None)) is None:
            raise UserError(f"{path} holds no video frames")
        self.first, self.decoder = first, Decoder(view)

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
            container = av.open(self.path, options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise UserError(f"{self.path} cannot be read as video: {error.strerror}") from None
        still = container.format.name in ("tty", "image2") or self.path.suffix.lower() in PICTURE_SUFFIXES
        if still or not container.streams.video:
            container.close()
            raise UserError(f"{self.path} is not a video")
        return container

    def __iter__(self) -> Iterator[Frame]:
        if self.path.is_dir():
            every = int(np.ceil(SHORTEST_STEP_S * self._folder_fps))
            for index, path in list(enumerate(pictures_in(self.path)))[::every]:
                self.decoder.decoded = index + 1
                yield self.decoder.view.apply(Frame.from_bgr(index / self._folder_fps, index + 1, read_picture(path)))
            return
        with self._open() as container:
            try:
                yield from self.decoder.frames(container, self._bare_fps)
            except av.FFmpegError as error:
                raise UserError(
                    f"{self.path} breaks off after frame {self.decoder.decoded}: {error.strerror}"
                ) from None
