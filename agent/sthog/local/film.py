"""Writes video: plain clips, and the cameras side by side with people numbered."""

import colorsys
import contextlib
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.errors import UserError
from sthog.progress import Progress
from sthog.video.frame import Frame
from sthog.wire.shapes import Shapes
from sthog.zones.drawing import draw_shapes

PANEL_HEIGHT = 432
FPS = 10
STALE_S = 3.0  # a camera's last picture stands for this long
Shot = tuple[float, int, tuple[int, int]]  # time, frame number, the size that boxes are in
Contents = tuple[list[Shot], tuple[int, int]]  # of a reel: its shots and their size


class Writer:
    """H.264 from BGR pictures with their times."""

    def __init__(self, path: Path | BinaryIO, fps: float, quality: int = 20, preset: str = "ultrafast") -> None:
        """What is written to an open file is MP4 in fragments, which plays from its start with no seeking."""
        try:
            if isinstance(path, Path):
                self._container = av.open(path, "w")
            else:
                self._container = av.open(path, "w", "mp4", {"movflags": "frag_keyframe+empty_moov+default_base_moof"})
            options = {"preset": preset, "crf": str(quality), "threads": "1", "g": str(round(2 * fps))}
            self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        except ValueError:
            raise UserError(f"cannot write H.264 to {path}: name it .mp4 or .mkv") from None
        self._stream.codec_context.time_base = Fraction(1, 1000)
        self._started = False

    def write(self, picture: Pixels, time: float) -> None:
        if not self._started:
            codec, self._started = self._stream.codec_context, True
            codec.height, codec.width = picture.shape[:2]
        planes: Pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts, frame.time_base = round(time * 1000), Fraction(1, 1000)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._started:
            self._started = False
            self._container.mux(self._stream.encode())
        self._container.close()


def write_clip(path: Path, pictures: Iterable[Pixels], fps: float, quality: int = 20) -> None:
    """If it is cut short, no part of it is left."""
    writer = Writer(path, fps, quality)
    try:
        with contextlib.closing(writer):
            for number, picture in enumerate(pictures):
                writer.write(picture, number / fps)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


class Reel:
    """One camera's small pictures, kept on disk until the run ends and the final numbers are known."""

    def __init__(self, folder: Path, shapes: Shapes = ()) -> None:
        self._shapes = shapes
        # It has no name, so however the process ends, no video of people stays behind.
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._writer = Writer(self._file, FPS)
        self.shots: list[Shot] = []
        self.size = (0, 0)

    def add(self, frame: Frame, figures: list[Floats]) -> None:
        if not self.shots:
            self.size = (round(PANEL_HEIGHT * frame.size[0] / frame.size[1] / 2) * 2, PANEL_HEIGHT)
        picture = frame.bgr((0, 0, *frame.size), self.size)
        draw_shapes(picture, self._shapes)
        for figure in figures:
            lines = (figure * np.divide(self.size, frame.size) * 16).astype(np.int32)
            cv2.polylines(picture, list(lines), False, (60, 255, 255), 2, cv2.LINE_AA, 4)
        self._writer.write(picture, len(self.shots) / FPS)
        self.shots.append((frame.time, frame.number, frame.stored_size or frame.size))

    def finish(self) -> Contents:
        """Put all that was added on disk, where the process that forked this one can play it."""
        self._writer.close()
        self._file.flush()
        return self.shots, self.size

    def close(self) -> None:
        with self._file:
            self._writer.close()

    def play(self, times: Floats, rows: Floats, unsure: set[int]) -> Iterator[Pixels]:
        self.finish()
        by_frame = np.ascontiguousarray(rows[:, 0])
        self._file.seek(0)
        with av.open(self._file, "r") as container:
            shots = zip(self.shots, container.decode(video=0), strict=False)
            picture = blank = np.zeros((*self.size[::-1], 3), np.uint8)
            coming, shot_at = next(shots, None), -math.inf
            for time in times:
                while coming and coming[0][0] <= time + 1e-3:
                    shot_at, number, size = coming[0]
                    picture = np.array(coming[1].to_ndarray(format="bgr24"), np.uint8)
                    for row in rows[by_frame.searchsorted(number) : by_frame.searchsorted(number, "right")]:
                        box = row[2:] * np.tile(np.divide(self.size, size), 2)
                        draw_person(picture, box, "?" if int(row[1]) in unsure else str(int(row[1])))
                    coming = next(shots, None)
                yield picture if time - shot_at <= STALE_S else blank


def draw_person(picture: Pixels, box: Floats, label: str) -> None:
    red, green, blue = colorsys.hsv_to_rgb(int(label) * 0.382 % 1, 0.8, 255) if label.isdigit() else (200, 200, 200)
    left, top, width, height = box.round().astype(int).tolist()
    cv2.rectangle(picture, (left, top), (left + width, top + height), (blue, green, red), 2)
    caption(picture, label, (left - 1, max(top - 20, 0)), (blue, green, red))


def caption(picture: Pixels, text: str, corner: tuple[int, int], colour: tuple[float, ...] = (255, 255, 255)) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)
    cv2.rectangle(picture, corner, (corner[0] + width + 8, corner[1] + 20), colour, cv2.FILLED)
    cv2.putText(
        picture, text, (corner[0] + 4, corner[1] + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
    )


def _timeline(cameras: list[Floats]) -> tuple[float, Floats]:
    """The quickest camera's rate, and the times to show at it: none in which no camera has a picture."""
    steps = [step[step <= STALE_S] for step in map(np.diff, cameras)]
    fps = round(max(len(step) / max(float(step.sum()), 0.1) for step in steps), 2) or FPS
    shots = np.sort(np.concatenate(cameras))
    runs = np.split(shots, np.flatnonzero(np.diff(shots) > STALE_S) + 1)
    return fps, np.concatenate([run[0] + np.arange(round((run[-1] - run[0]) * fps) + 1) / fps for run in runs])


def side_by_side(path: Path, reels: Mapping[str, Reel], rows: Mapping[str, Floats], unsure: set[int]) -> None:
    reels = {camera: reel for camera, reel in reels.items() if reel.shots}
    if not reels:
        raise UserError("no camera gave a picture, so there is nothing to render")
    fps, times = _timeline([np.array([shot[0] for shot in reel.shots]) for reel in reels.values()])
    across = len(reels) if len(reels) <= 3 else math.ceil(math.sqrt(len(reels)))
    width = max(reel.size[0] for reel in reels.values()) + 4

    def sheets() -> Iterator[Pixels]:
        for panels in zip(*(reel.play(times, rows[camera], unsure) for camera, reel in reels.items()), strict=True):
            sheet = np.zeros((math.ceil(len(reels) / across) * PANEL_HEIGHT, across * width, 3), np.uint8)
            for place, (camera, panel) in enumerate(zip(reels, panels, strict=True)):
                top, left = place // across * PANEL_HEIGHT, place % across * width + 2
                sheet[top : top + PANEL_HEIGHT, left : left + panel.shape[1]] = panel
                caption(sheet, camera, (left, top))
            yield sheet

    write_clip(path, Progress(sheets(), "rendering", len(times)), fps, quality=24)
