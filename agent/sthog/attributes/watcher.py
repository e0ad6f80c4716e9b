"""What a tracked person is doing.

Each frame only adds a small crop to a short memory. The work is done when an answer is asked for, which is seldom.
"""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sthog.arrays import Box, Floats, Pixels
from sthog.attributes import activity, flow, hog, posture
from sthog.attributes.stored import UNKNOWN
from sthog.models import builtin
from sthog.tracking.track import Track
from sthog.video.frame import Frame, cut, resize

NAMES = ("activity", "posture")
UNITS = 5  # the latest ones decide the activity: about 1.7 s of clear view
LONGEST_GAP_S = 0.3  # points cannot be followed across a longer one
POSTURE_STEP_S, POSTURE_MEMORY_S = 0.11, 0.7  # the memory holds a whole step


@dataclass
class Burst:
    """The glimpses of one unit, all at the scale that the track had at the first."""

    size: tuple[int, int]  # of what is cut from the frame
    aspect: float
    glimpses: list[flow.Glimpse]

    @classmethod
    def begin(cls, frame: Frame, track: Track) -> "Burst":
        width, height = (max(round(side * track.height / activity.PERSON), 2) for side in activity.CANVAS)
        burst = cls((width, height), track.width / track.height, [])
        burst.add(frame, track)
        return burst

    def add(self, frame: Frame, track: Track) -> None:
        (width, height), (across, down) = self.size, activity.CANVAS
        left, top = (
            round(track.x - width / 2),
            round(track.y - height * (activity.HEADROOM + activity.PERSON / 2) / down),
        )
        pixels = resize(cut(frame.y, (left, top, left + width, top + height)), activity.CANVAS)
        self.glimpses.append(flow.Glimpse(frame.time, pixels, (left * across / width, top * down / height)))

    @cached_property
    def unit(self) -> activity.Unit:
        return activity.Unit.of(self.glimpses, self.aspect)


class Bursts:
    """Cuts a track into units, one after the other, while it is in clear view."""

    def __init__(self, most: int | None = UNITS) -> None:
        self.whole: collections.deque[Burst] = collections.deque(maxlen=most)
        self._open: Burst | None = None

    def observe(self, frame: Frame, track: Track, *, clear: bool) -> None:
        if not clear or frame.after_break or (self._open and frame.time - self._open.glimpses[-1].time > LONGEST_GAP_S):
            self._open = None
        if self._open:
            self._open.add(frame, track)
            if flow.is_whole(self._open.glimpses):
                self.whole.append(self._open)
                self._open = None
        if clear and not self._open and track.hits > 1:  # after one detection the box does not move with the person
            self._open = Burst.begin(frame, track)

    def units(self) -> list[activity.Unit]:
        return [burst.unit for burst in self.whole]


def is_whole_person(frame: Frame, track: Track) -> bool:
    """Someone whose legs are below the picture looks bent. Hands above it do little harm."""
    return not (track.at_edge and track.box[3] > frame.size[1] - 2)


def posture_window(plane: Pixels, background: Pixels | None, box: Box) -> Pixels:
    """The picture and the background round a box. With no background, everything differs from it."""
    tall = box[3] - box[1]
    height, width = (max(round(posture.TALL * tall * side / hog.WINDOW[1]), 2) for side in hog.WINDOW[::-1])
    left, top = round((box[0] + box[2] - width) / 2), round(box[1] - posture.ABOVE * tall)
    region = (left, top, left + width, top + height)
    person = resize(cut(plane, region), hog.WINDOW)
    scene = person ^ 128 if background is None else resize(cut(background, region), hog.WINDOW)
    # Beyond the picture the edge is drawn out into streaks like arms, so there the two are made alike.
    scale, pair = hog.WINDOW[1] / height, np.array([person, person])
    inside = tuple(
        slice(max(round(-start * scale), 0), max(round((side - start) * scale), 0))
        for start, side in zip((top, left), plane.shape, strict=True)
    )
    pair[1][inside] = scene[inside]
    return pair


class Watcher:
    """One track's attributes, as they were when it was last in clear view. One that is off is None."""

    def __init__(self, doing: activity.ActivityModel | None, standing: posture.PostureModel | None) -> None:
        self._doing, self._standing = doing, standing
        self._bursts = Bursts()
        self._windows: collections.deque[tuple[float, Pixels]] = collections.deque()
        self._place: tuple[float, float, float] | None = None

    def observe(self, frame: Frame, track: Track, background: Pixels, *, clear: bool) -> None:
        clear = clear and is_whole_person(frame, track)
        if self._doing:
            self._bursts.observe(frame, track, clear=clear)
        if self._standing:
            self._place = (track.x, track.y, track.height) if clear else None
            if clear and (not self._windows or frame.time - self._windows[-1][0] >= POSTURE_STEP_S):
                self._windows.append((frame.time, posture_window(frame.y, background, track.box)))
                while len(self._windows) > posture.HELD and frame.time - self._windows[0][0] > POSTURE_MEMORY_S:
                    self._windows.popleft()

    @property
    def activity(self) -> str | None:
        return self._doing.label(self._bursts.units()) if self._doing else None

    @property
    def posture(self) -> str | None:
        if not self._standing:
            return None
        windows = [window for _, window in self._windows]
        return (
            self._standing.label(self._standing.estimate(np.stack(windows)))
            if len(windows) >= posture.HELD
            else UNKNOWN
        )

    @property
    def figure(self) -> Floats | None:
        """Line segments, n x 2 x 2, in the frame's pixels."""
        if not (self._standing and self._place):
            return None
        angles = self._standing.estimate(self._windows[-1][1][None])[0]
        segments: Floats = posture.stick_figure(angles) * self._place[2] + np.array(self._place[:2])
        return segments


class Attributes:
    """The models, which all tracks and cameras share."""

    def __init__(self, names: Sequence[str], activity_model: Path | None = None, posture_model: Path | None = None):
        self._doing = self._standing = None
        if "activity" in names:
            self._doing = activity.ActivityModel.load(activity_model or builtin("activity.npz"))
        if "posture" in names:
            self._standing = posture.PostureModel.load(posture_model or builtin("posture.npz"))

    def watcher(self) -> Watcher:
        return Watcher(self._doing, self._standing)
