"""Frames from whatever PyAV opens, and from folders of pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from sthog.arrays import Pixels
from sthog.errors import UserError
from sthog.video.frame import Frame
from sthog.video.view import View

SHORTEST_STEP_S = 0.063  # features run at up to 15 fps, on evenly spaced frames
LONGEST_STEP_S = 10.0  # a longer one is a jump of the timestamps, not a pause
LARGEST_SIDE = 8192
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


class Decoder:
    """Turns an open container into upright, masked, evenly spaced frames, and counts the damage it meets."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.faults = 0
        self.decoded = 0
        self._reformatter = VideoReformatter()

    def frames(self, container: av.container.InputContainer) -> Iterator[Frame]:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1  # frame threads add delay and processor time
        usual_step = 1 / float(stream.guessed_rate or 25)
        time, stamp, taken, broken, number = -usual_step, None, -1.0, False, 0
        for packet in container.demux(stream):
            try:
                pictures = stream.decode(packet)
            except av.InvalidDataError:
                self.faults, broken = self.faults + 1, True
                continue
            for picture in pictures:
                step = picture.time - stamp if stamp is not None and picture.time is not None else 0
                time += step if 0 < step < LONGEST_STEP_S else usual_step
                stamp, number, self.decoded = picture.time, number + 1, self.decoded + 1
                if picture.is_corrupt or packet.is_corrupt:
                    self.faults, broken = self.faults + 1, True
                elif time - taken >= SHORTEST_STEP_S:
                    frame = Frame(time, number, *self._planes(picture), after_break=broken)
                    taken, broken = time, False
                    yield self.view.apply(frame, -round(picture.rotation / 90) * 90)

    def _planes(self, picture: av.VideoFrame) -> tuple[Pixels, Pixels, Pixels]:
        if max(picture.width, picture.height) > LARGEST_SIDE or min(picture.width, picture.height) < 32:
            raise UserError(f"pictures are {picture.width}x{picture.height}; each side must be 32 to {LARGEST_SIDE}")
        if picture.format.name != "yuv420p" or picture.color_range == ColorRange.JPEG:
            picture = self._reformatter.reformat(picture, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
        height, width = picture.height // 2, picture.width // 2
        y, u, v = (np.frombuffer(memoryview(p), np.uint8).reshape(-1, p.line_size) for p in picture.planes)
        return y[: 2 * height, : 2 * width], u[:height, :width], v[:height, :width]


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

    def __init__(self, path: Path, view: View, folder_fps: float = 10) -> None:
        self.path, self.decoder, self.folder_fps = path, Decoder(view), folder_fps
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if path.is_dir():
            self.seconds = len(pictures_in(path)) / folder_fps
        else:
            with self._open() as container:
                self.seconds = (container.duration or 0) / av.time_base
        if (first := next(iter(self), None)) is None:
            raise UserError(f"{path} holds no video frames")
        self.first, self.decoder = first, Decoder(view)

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
            every = int(np.ceil(SHORTEST_STEP_S * self.folder_fps))
            for index, path in list(enumerate(pictures_in(self.path)))[::every]:
                self.decoder.decoded = index + 1
                yield self.decoder.view.apply(Frame.from_bgr(index / self.folder_fps, index + 1, read_picture(path)))
            return
        with self._open() as container:
            try:
                yield from self.decoder.frames(container)
            except av.FFmpegError as error:
                raise UserError(
                    f"{self.path} breaks off after frame {self.decoder.decoded}: {error.strerror}"
                ) from None
