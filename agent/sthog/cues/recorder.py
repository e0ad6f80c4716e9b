"""Keeps what one track has shown of its person, and makes the reports."""

import collections
import math
from functools import partial

import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.attributes.watcher import Watcher
from sthog.cues import align
from sthog.cues.base import WINDOW, Clip
from sthog.cues.describer import Describer, Descriptions
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.packet import Point, Report

RUN_S = 2.8  # two gait periods and the frames on either side
SHORTEST_RUN_S = 0.65
MEMORY_S = 120  # a person who stays is described by what was seen this recently
REFRESH_S = 30  # between runs, once there are enough
PATH_STEP_S = 0.45
# By whether there is colour. Without it, it takes more looks to tell people apart.
FIRST_CROPS = {True: (4, 0.35), False: (10, 0.2)}  # how many, and how many seconds apart
ENOUGH_RUN_S = {True: 2.5, False: 6.0}
MOST_CROPS = 16  # kept at once, for someone who stays but never shows whole
CROP_MARGIN = 0.03


class Recorder:
    def __init__(self, track: Track, describer: Describer, watcher: Watcher | None = None) -> None:
        self.track, self.reports, self.reported = track, 0, track.start
        self._describer, self.watcher = describer, watcher
        self._opening: list[Point] = []
        self._lately: collections.deque[Point] = collections.deque(maxlen=40)
        self._run: list[align.Shot] = []
        self._crops: list[Pixels] = []
        self._embeddings: list[Floats] = []
        self._clips: collections.deque[tuple[float, Descriptions]] = collections.deque(maxlen=12)
        self._run_from = self._crop_from = self._clear_at = self._previous = track.start
        self._run_s = self._clear_s = 0.0
        self._crop_count, self._seen_whole = 0, False
        self._heading = [0.0] * 3  # seconds across, towards and away
        self._colour: bool | None = None
        self._height = track.height

    @property
    def _enough_s(self) -> float:
        return ENOUGH_RUN_S[bool(self._colour)]

    @property
    def _running_s(self) -> float:
        return self._run[-1].time - self._run[0].time if self._run else 0

    @property
    def is_clear(self) -> bool:
        track = self.track
        return not (track.crowded or track.at_side or track.looked - track.seen > 0.3)

    @property
    def wants_crop(self) -> bool:
        """Whether a crop is due, and this very frame gives one worth embedding."""
        track = self.track
        sharp = self.is_clear and track.seen == track.time and track.hits > 1 and track.score > 0.45
        # A head and shoulders coming in are unlike the whole person, so they serve only if no more ever shows.
        sharp &= not track.at_edge or (not self._seen_whole and track.time - track.start > 1.5)
        due = track.time >= self._crop_from and (track.confirmed or track.travelled > 0.1)
        return sharp and (due or bool(track.crossed))

    def crop(self, frame: Frame) -> tuple[Pixels, Floats]:
        track = self.track
        across, down = (
            max(track.width, 0.36 * track.height) / 2 + CROP_MARGIN * track.height,
            (0.5 + CROP_MARGIN) * track.height,
        )
        region = (round(track.x - across), round(track.y - down), round(track.x + across), round(track.y + down))
        crop = frame.bgr(region, self._describer.crop_size)
        return crop, self._describer.embed([crop])

    def keep(self, crop: Pixels, embeddings: Floats) -> None:
        self._crops.append(crop)
        self._embeddings.extend(embeddings)
        for embedding in embeddings:
            known = self.track.likeness
            self.track.likeness = embedding if known is None else 0.9 * known + embedding
        self._crop_count += 1
        self._seen_whole |= not self.track.at_edge
        first, step = FIRST_CROPS[bool(self._colour)]
        self._crop_from = self.track.time + (
            step if self._crop_count < first else 1.5 if self._crop_count < first + 2 else 5
        )

    def observe(self, frame: Frame, background: Pixels, *, colour: bool) -> None:
        track, step, self._previous = self.track, frame.time - self._previous, frame.time
        if track.seen == frame.time or not self._opening:
            self._note_place(frame)
        if colour != self._colour:  # colour and infrared cannot be averaged
            self._colour, self._crop_count, track.likeness, self._run_s, self._run_from = colour, 0, None, 0, 0
            for kept in (self._run, self._crops, self._embeddings, self._clips):
                kept.clear()
        clear = self.is_clear and not track.crossed
        if self.watcher:
            self.watcher.observe(frame, track, background, clear=clear)
        if clear:
            self._clear_s += step
            self._height += (track.height - self._height) * step / (self._clear_s + 1e-9)
            depth = 3 * track.vy  # from above, walking towards the camera moves one little in the picture
            across = track.vx**2 / (track.vx**2 + depth**2 + 1e-9)
            if track.pace > 0.1:
                self._heading[0] += across * step
                self._heading[1 if depth > 0 else 2] += (1 - across) * step
            self._clear_at = frame.time
        elif frame.time - self._clear_at > 0.45:  # whatever hid the person may have brought someone else
            self._crop_from = frame.time
        running = clear and not track.at_edge and frame.time >= self._run_from
        run_is_over = self._run and (not running or frame.after_break or frame.time - self._run[0].time > RUN_S)
        if run_is_over or (len(self._crops) >= MOST_CROPS and not self._run):
            self._close_clip()
        if running and frame.time >= self._run_from:
            self._run.append(align.Shot.take(frame.time, track.box, frame.y, background))

    def _note_place(self, frame: Frame) -> None:
        self._aspect = frame.size[0] / frame.size[1]
        left, top, right, bottom = (
            round(min(max(edge / side, 0), 1) * 10_000)
            for edge, side in zip(self.track.box, frame.size * 2, strict=True)
        )
        self._latest = Point(frame.time, left, top, right - left, bottom - top)
        kept = self._lately or self._opening
        if not kept or frame.time - kept[-1].time >= PATH_STEP_S:
            (self._opening if len(self._opening) < 4 else self._lately).append(self._latest)

    def _close_clip(self) -> None:
        if self._running_s >= SHORTEST_RUN_S and self.track.confirmed:
            self._run_s += self._running_s
            self._run_from = self.track.time + (0 if self._run_s < self._enough_s else REFRESH_S)
        elif len(self._crops) < 4:
            self._run.clear()
            return
        self._clips.append((self.track.time, self._describe()))
        self._run, self._crops, self._embeddings = [], [], []

    def _describe(self, *, with_run: bool = True, whole: bool = True) -> Descriptions:
        run = self._run if with_run and self._running_s >= SHORTEST_RUN_S else []
        times, embeddings, colour = (
            np.array([shot.time for shot in run]),
            np.array(self._embeddings),
            bool(self._colour),
        )
        if not run:
            nothing = np.empty((0, *WINDOW[::-1]), np.uint8)
            return self._describer.describe(Clip(times, nothing, None, self._crops, embeddings, colour))
        placement = align.place(run)
        pace = abs(placement.x[-1] - placement.x[0]) / placement.height.mean() / (times[-1] - times[0])
        backgrounds = partial(align.windows, run, placement, backgrounds=True)
        clip = Clip(times, align.windows(run, placement), backgrounds, self._crops, embeddings, colour, pace)
        # Gait costs most and says least, so one whole run of it is enough.
        enough = not whole or any("gait" in earlier for _, earlier in self._clips)
        return self._describer.describe(clip, ["gait"] if enough else [])

    def report(self, *, final: bool) -> Report:
        self.reports, self.reported = self.reports + 1, self.track.time
        while len(self._clips) > 1 and self.track.time - self._clips[0][0] > MEMORY_S:
            self._clips.popleft()
        # A run in progress is described again when whole, which is worth the cost only while little else is known.
        clips = [
            *(clip for _, clip in self._clips),
            self._describe(with_run=self._run_s < (self._enough_s if final else 2), whole=final),
        ]
        path = [*self._opening, *self._lately]
        across, towards, away = (min(math.floor(100 * s / max(self._clear_s, 1e-9)) / 100, 1) for s in self._heading)
        return Report(
            track=self.track.number,
            start=self.track.start,
            final=final,
            path=path if path[-1] is self._latest else [*path, self._latest],
            aspect=self._aspect,
            pixels=round(self._height),
            clear_s=self._clear_s,
            colour=bool(self._colour),
            heading=(across, towards, away),
            cues=self._describer.encode(clips),
            activity=self.watcher.activity if self.watcher else None,
            posture=self.watcher.posture if self.watcher else None,
        )
