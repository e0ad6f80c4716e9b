"""A visit's pictures, read when they are asked for from the user's own recordings, with the camera's masks."""

import contextlib
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.case.finding import Visit
from sthog.errors import UserError
from sthog.identity.sighting import UNITS
from sthog.local.film import FPS, Writer
from sthog.local.parts import Part
from sthog.local.reading import CLOSEST_FRAMES_S
from sthog.store.database import Database
from sthog.store.pieces import path_of
from sthog.video.frame import Frame, Region, resize

UNSEEN_S = 1.5  # between two places of a path: for longer, nobody knows where the person was
END_S = 0.15  # by which a box outlasts its path
BLURRED_ROWS = 14  # all that is left of a picture's height outside the box
THUMBNAIL = (160, 240)
THUMBNAIL_MARGIN = 1.15
EDGE = 0.01  # of the picture: a box this near to its side holds only part of someone
NEXT_FRAME_S = 3.0  # the longest wait for a frame at a time that is asked for
OUTLINE = (60, 220, 255)
CLIP_QUALITY = 21


@dataclass(frozen=True)
class Stretch:
    """What one file holds of a visit, in seconds from the file's start."""

    part: Part
    offset: float
    seconds: float


class Course:
    """Where one person was in the picture during a visit."""

    def __init__(self, database: Database, tracks: Sequence[str]) -> None:
        paths = (np.array(path_of(database, track), float).reshape(-1, 5) for track in tracks)
        self._paths = [path / (1, *[UNITS] * 4) for path in paths if len(path)]

    def box_at(self, time: float, slack_s: float = END_S) -> Floats | None:
        """Left, top, width and height, as fractions."""
        for path in self._paths:
            after = int(path[:, 0].searchsorted(time))
            near = path[max(after - 1, 0) : after + 1]
            if np.abs(near[:, 0] - time).min() <= slack_s or 0 < near[-1, 0] - near[0, 0] <= UNSEEN_S:
                return np.array([np.interp(time, near[:, 0], column) for column in near.T[1:]])
        return None

    def clearest(self) -> float | None:
        """A time in the longest track at which the person is large and whole."""
        if not self._paths:
            return None
        path = max(self._paths, key=len)
        whole = path[(path[:, 1] > EDGE) & (path[:, 1] + path[:, 3] < 1 - EDGE)]
        path = whole if len(whole) else path
        large = path[path[:, 4] >= np.median(path[:, 4])]
        return float(large[len(large) // 2, 0])


class Footage:
    """One visit's video. It needs the store no more once it is made. With `blur`, only the person's box is sharp."""

    def __init__(self, database: Database, parts: Mapping[str, Sequence[Part]], visit: Visit, *, blur: bool) -> None:
        self._visit, self._blur = visit, blur
        self._parts, self._course = parts.get(visit.camera, ()), Course(database, visit.tracks)

    def stretches(self, since: float, until: float) -> list[Stretch]:
        found = [
            Stretch(part, max(since, part.since) - part.start, min(until, part.until) - max(since, part.since))
            for part in self._parts
            if part.since <= until and since < part.until
        ]
        if not found:
            raise UserError(f"the store does not know where the recording of {self._visit.camera!r} at that time is")
        return found

    @property
    def clearest(self) -> float:
        return self._course.clearest() or self._visit.began

    def thumbnail(self) -> bytes:
        """The person, as a JPEG."""
        with contextlib.closing(self._frames(self.clearest - END_S / 2, self.clearest + NEXT_FRAME_S)) as frames:
            time, frame = next(frames)
        if (box := self._course.box_at(time, NEXT_FRAME_S)) is None:
            raise UserError("the store does not hold where in the picture this visit was")
        left, top, right, bottom = _pixels(box, frame.size)
        height = THUMBNAIL_MARGIN * max(bottom - top, (right - left) * THUMBNAIL[1] / THUMBNAIL[0])
        size = round(height * THUMBNAIL[0] / THUMBNAIL[1]) + 1, round(height) + 1
        picture = self._shown(frame, frame.size, box, outline=False)
        middle = np.clip(((left + right) / 2, (top + bottom) / 2), np.divide(size, 2), frame.size - np.divide(size, 2))
        crop = cv2.getRectSubPix(picture, size, middle.tolist())
        return cv2.imencode(".jpg", resize(crop, THUMBNAIL))[1].tobytes()

    def write_clip(self, target: Path | BinaryIO, since: float, until: float, tallest_px: int | None = None) -> None:
        size, preset = None, "ultrafast" if tallest_px else "veryfast"
        with contextlib.closing(Writer(target, FPS, CLIP_QUALITY, preset)) as writer:
            for time, frame in self._frames(since, until):
                if size is None:
                    scale, first = min((tallest_px or frame.size[1]) / frame.size[1], 1), time
                    size = 2 * round(frame.size[0] * scale / 2), 2 * round(frame.size[1] * scale / 2)
                picture = self._shown(frame, size, self._course.box_at(time), outline=not self._blur)
                writer.write(picture, time - first)

    def _frames(self, since: float, until: float) -> Generator[tuple[float, Frame], None, None]:
        latest = None
        for stretch in self.stretches(since, until):
            for frame in stretch.part.open().excerpt(stretch.offset, stretch.offset + stretch.seconds):
                if latest is None or stretch.part.start + frame.time - latest >= CLOSEST_FRAMES_S:
                    latest = stretch.part.start + frame.time
                    yield latest, frame
        if latest is None:
            raise UserError(f"the recording {stretch.part.path} has no picture at {stretch.offset:.1f} s")

    def _shown(self, frame: Frame, size: tuple[int, int], box: Floats | None, *, outline: bool) -> Pixels:
        picture = sharp = frame.bgr((0, 0, *frame.size), size)
        if self._blur:
            # Shrinking throws the detail away, where a filter would only hide it.
            few = cv2.resize(
                sharp, (max(BLURRED_ROWS * size[0] // size[1], 1), BLURRED_ROWS), None, 0, 0, cv2.INTER_AREA
            )
            picture = cv2.resize(few, size, interpolation=cv2.INTER_LINEAR)
        if box is not None:
            left, top, right, bottom = _pixels(box, size)
            picture[top:bottom, left:right] = sharp[top:bottom, left:right]
            if outline:
                cv2.rectangle(picture, (left, top), (right, bottom), OUTLINE, max(size[1] // 300, 1))
        return picture


def _pixels(box: Floats, size: tuple[int, int]) -> Region:
    left, top, width, height = (box * (size * 2)).tolist()
    return round(left), round(top), round(left + width), round(top + height)
