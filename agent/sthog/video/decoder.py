"""From whatever PyAV opens to upright, masked, evenly spaced frames."""

import itertools
from collections.abc import Iterator

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from sthog.arrays import Pixels
from sthog.errors import UserError
from sthog.video.codec import Codec, Picture
from sthog.video.dozing import Dozer, Viewer
from sthog.video.frame import ColourMatrix, Frame
from sthog.video.timestamps import Clock
from sthog.video.view import View

SHORTEST_STEP_S = 0.063  # features run at up to 15 fps, on evenly spaced frames
SIDES_PX = (32, 8192)
LIKELY_FPS = (1, 120)  # outside these, a stream's stated rate is its clock's
PIXEL_SHAPES = (0.25, 4)  # outside these, the flag is a mistake
DOZING_CODECS = ("h264", "hevc")
MATRICES = {1: ColourMatrix.BT709, 9: ColourMatrix.BT2020, 10: ColourMatrix.BT2020}  # by the codes of ITU-T H.273


class Decoder:
    """Also counts the damage that it meets."""

    def __init__(self, view: View, viewer: Viewer | None = None) -> None:
        """While `viewer` is idle, only key frames are given."""
        self.view, self.viewer = view, viewer
        self.faults = 0
        self.decoded = 0
        self._reformatter = VideoReformatter()

    def frames(self, container: av.container.InputContainer, fps: float | None = None) -> Iterator[Frame]:
        """With `fps`, the stream's own timestamps are not used."""
        stream = container.streams.video[0]
        stated = float(stream.guessed_rate or 0)
        clock = Clock(1 / (fps or (stated if LIKELY_FPS[0] <= stated <= LIKELY_FPS[1] else 25)))
        stamped = ((None if fps else picture.stamp, picture) for picture in self._pictures(container))
        taken_at, faults_when_taken = -1.0, self.faults
        for number, (time, picture) in enumerate(clock.times(stamped), 1):
            if picture.pixels is not None and time - taken_at >= SHORTEST_STEP_S:
                frame = self._frame(picture.pixels, stream, time, number)
                frame.after_break = picture.faults > faults_when_taken
                frame.held_s, frame.is_glance = picture.held_s, picture.is_glance
                taken_at, faults_when_taken = time, picture.faults
                yield frame

    def _pictures(self, container: av.container.InputContainer) -> Iterator[Picture]:
        stream, viewer = container.streams.video[0], self.viewer
        codec, packets = Codec(stream, self.faults), container.demux(stream)
        pictures: Iterator[Picture] = itertools.chain.from_iterable(map(codec.decode, packets))
        if viewer and stream.codec_context.name in DOZING_CODECS:
            dozer = Dozer(codec, lambda: viewer.is_idle, lambda key: viewer.would_notice(self._frame(key, stream)))
            pictures = dozer.pictures(packets)
        try:
            for picture in pictures:
                self.decoded, self.faults = self.decoded + 1, codec.faults
                yield picture
        finally:
            self.faults = codec.faults

    def _frame(self, pixels: av.VideoFrame, stream: av.VideoStream, time: float = 0, number: int = 0) -> Frame:
        frame = Frame(time, number, *self._planes(pixels), matrix=MATRICES.get(pixels.colorspace, ColourMatrix.BT601))
        return self.view.apply(frame, -round(pixels.rotation / 90) * 90, _pixel_shape(stream))

    def _planes(self, picture: av.VideoFrame) -> tuple[Pixels, Pixels, Pixels]:
        least, most = SIDES_PX
        if not (least <= picture.width <= most and least <= picture.height <= most):
            raise UserError(f"pictures are {picture.width}x{picture.height}; each side must be {least} to {most}")
        if picture.format.name != "yuv420p" or picture.color_range == ColorRange.JPEG:
            picture = self._reformatter.reformat(picture, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
        height, width = picture.height // 2, picture.width // 2
        y, u, v = (np.frombuffer(memoryview(p), np.uint8).reshape(-1, p.line_size) for p in picture.planes)
        return y[: 2 * height, : 2 * width], u[:height, :width], v[:height, :width]


def _pixel_shape(stream: av.VideoStream) -> float:
    shape = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return shape if PIXEL_SHAPES[0] <= shape <= PIXEL_SHAPES[1] else 1
