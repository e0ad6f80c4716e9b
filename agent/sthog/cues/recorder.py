"""Keeps what one track has shown of its person, and makes the reports."""

import collections
import math
from functools import partial

import numpy as np

from sthog.arrays import Pixels
from sthog.attributes.watcher import Watcher
from sthog.cues import align
from sthog.cues.base import WINDOW, Clip
from sthog.cues.crops import Crops
from sthog.cues.describer import Describer, Descriptions
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.packet import Point, Report

RUN_S = 2.8  # two gait periods and the frames on either side
SHORTEST_RUN_S = 0.65
LONGEST_STEP_S = 0.4  # between the frames of a run
ENOUGH_RUN_S = {True: 2.5, False: 6.0}  # by whether there is colour
ENOUGH_EARLY_RUN_S = 2.0  # for a report while the track lasts
# Beside an appearance in colour the STHOG sequence says little, and would be most of a packet: one step goes.
COLOUR_DESCRIPTORS = 4
REFRESH_S = 30  # between runs, once there are enough
MEMORY_S = 120  # a person who stays is described by what was seen this recently
MOST_CLIPS = 12
CLIP_CROPS = (4, 16)  # the fewest that make a clip with no run, and the most kept at once
CLEAR_SHARE = 0.2  # of the box, that others may cover
CLEAR_UNSEEN_S = 0.3
BACKDATED_S = 1.0  # how much of a cut track's past counts towards its first report
PATH_STEP_S = 0.45
OPENING_POINTS, LATEST_POINTS = 4, 40
WALKING_HEIGHTS_S = 0.1
DEPTH_GAIN = 3  # from above, walking towards the camera moves one little in the picture


class Recorder:
    def __init__(self, track: Track, describer: Describer, watcher: Watcher | None, *, colour: bool) -> None:
        self.track, self.reports, self.reported_at = track, 0, max(track.start, track.time - BACKDATED_S)
        self._describer, self.watcher = describer, watcher
        self._opening: list[Point] = []
        self._lately: collections.deque[Point] = collections.deque(maxlen=LATEST_POINTS)
        self._observed_at, self._clear_s, self._height = track.time, 0.0, track.height
        self._heading_s = [0.0] * 3  # across, towards and away
        self._begin(colour=colour)

    def _begin(self, *, colour: bool) -> None:
        self.crops, self._colour = Crops(self.track, self._describer, colour=colour), colour
        self._run: list[align.Shot] = []
        self._clips: collections.deque[tuple[float, Descriptions]] = collections.deque(maxlen=MOST_CLIPS)
        self._described_s, self._next_run_at = 0.0, 0.0

    @property
    def _running_s(self) -> float:
        return self._run[-1].time - self._run[0].time if self._run else 0

    @property
    def _is_clear(self) -> bool:
        track = self.track
        hidden = track.occlusion > CLEAR_SHARE or track.last_searched - track.last_seen > CLEAR_UNSEEN_S
        return not (hidden or track.at_side or self.crops.doubted_at is not None)

    def observe(self, frame: Frame, background: Pixels, *, colour: bool) -> None:
        track, step_s, self._observed_at = self.track, frame.time - self._observed_at, frame.time
        if track.is_placed or not self._opening:
            self._note_place(frame)
        if colour != self._colour:  # colour and infrared cannot be averaged
            self._begin(colour=colour)
        self.crops.observe()
        clear = self._is_clear
        if self.watcher:
            self.watcher.observe(frame, track, background, clear=clear)
        if clear:
            self._note_clear_view(step_s)
        running = clear and not track.at_edge
        broken = not running or frame.after_break or step_s > LONGEST_STEP_S
        if self._run and (broken or frame.time - self._run[0].time > RUN_S):
            self._close_clip()
        if not self._run and len(self.crops.pictures) >= CLIP_CROPS[1]:
            self._close_clip()
        if running and frame.time >= self._next_run_at:
            self._run.append(align.Shot.take(frame.time, track.box, frame.y, background))

    def _note_clear_view(self, step_s: float) -> None:
        self._clear_s += step_s
        self._height += (self.track.height - self._height) * step_s / (self._clear_s + 1e-9)
        if self.track.speed > WALKING_HEIGHTS_S:
            sideways, down = self.track.velocity
            across = sideways**2 / (sideways**2 + (DEPTH_GAIN * down) ** 2)
            self._heading_s[0] += across * step_s
            self._heading_s[1 if down > 0 else 2] += (1 - across) * step_s

    def _note_place(self, frame: Frame) -> None:
        width, height = frame.size
        self._aspect = width / height
        edges = zip(self.track.box, (width, height, width, height), strict=True)
        left, top, right, bottom = [round(min(max(edge / side, 0), 1) * 10_000) for edge, side in edges]
        self._note_point(Point(frame.time, left, top, right - left, bottom - top))

    def _note_point(self, point: Point) -> None:
        self._latest, kept = point, self._lately or self._opening
        if not kept or point.time - kept[-1].time >= PATH_STEP_S:
            (self._opening if len(self._opening) < OPENING_POINTS else self._lately).append(point)

    @property
    def _path(self) -> list[Point]:
        path = [*self._opening, *self._lately]
        return path if path[-1] is self._latest else [*path, self._latest]

    def hand_over(self, successor: "Recorder") -> None:
        """Give up the part of the path that belongs to the track that was cut from this one."""
        first, *rest = self._path
        self._opening, successor._aspect = [], self._aspect
        self._lately.clear()
        self._note_point(first)
        for point in rest:
            (self if point.time < successor.track.start else successor)._note_point(point)

    def _close_clip(self) -> None:
        if self._running_s >= SHORTEST_RUN_S and self.track.confirmed:
            self._described_s += self._running_s
            if self._described_s >= ENOUGH_RUN_S[self._colour]:
                self._next_run_at = self.track.time + REFRESH_S
        elif len(self.crops.pictures) < CLIP_CROPS[0]:
            self._run.clear()
            return
        self._clips.append((self.track.time, self._describe()))
        self._run, self.crops.pictures, self.crops.embeddings = [], [], []

    def _describe(self, *, with_run: bool = True, whole: bool = True) -> Descriptions:
        run = self._run if with_run and self._running_s >= SHORTEST_RUN_S else []
        times, crops = np.array([shot.time for shot in run]), (self.crops.pictures, np.array(self.crops.embeddings))
        if not run:
            nothing = np.empty((0, *WINDOW[::-1]), np.uint8)
            return self._describer.describe(Clip(times, nothing, None, *crops, self._colour))
        placement = align.place(run)
        pace = abs(placement.x[-1] - placement.x[0]) / placement.height.mean() / (times[-1] - times[0])
        backgrounds = partial(align.windows, run, placement, backgrounds=True)
        clip = Clip(times, align.windows(run, placement), backgrounds, *crops, self._colour, pace)
        # Gait costs most and says least, so one whole run of it is enough.
        enough = not whole or any("gait" in earlier for _, earlier in self._clips)
        return self._describer.describe(clip, ["gait"] if enough else [])

    def report(self, *, final: bool) -> Report:
        self.reports, self.reported_at = self.reports + 1, self.track.time
        while len(self._clips) > 1 and self.track.time - self._clips[0][0] > MEMORY_S:
            self._clips.popleft()
        # A run in progress is described again when whole, which is worth the cost only while little else is known.
        enough_s = ENOUGH_RUN_S[self._colour] if final else ENOUGH_EARLY_RUN_S
        clips = [*(clip for _, clip in self._clips), self._describe(with_run=self._described_s < enough_s, whole=final)]
        across, towards, away = (min(math.floor(100 * s / max(self._clear_s, 1e-9)) / 100, 1) for s in self._heading_s)
        by_looks = self._colour and self.crops.embedding is not None
        return Report(
            track=self.track.number,
            start=self.track.start,
            final=final,
            path=self._path,
            aspect=self._aspect,
            pixels=round(self._height),
            clear_s=self._clear_s,
            colour=self._colour,
            heading=(across, towards, away),
            cues=self._describer.encode(clips, COLOUR_DESCRIPTORS if by_looks else None),
            activity=self.watcher.activity if self.watcher else None,
            posture=self.watcher.posture if self.watcher else None,
        )
