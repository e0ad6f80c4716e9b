"""From frames to tracks: motion gate, detector and tracker working together."""

import math
from dataclasses import dataclass

import numpy as np

from sthog.arrays import Box, Floats
from sthog.tracking.background import Background
from sthog.tracking.detector import BuiltinDetector, Detector
from sthog.tracking.motion import MotionGate
from sthog.tracking.scans import Planner
from sthog.tracking.track import Track
from sthog.tracking.tracker import Tracker
from sthog.tracking.windows import windows
from sthog.video.frame import Frame


@dataclass(frozen=True)
class Pace:
    budget_px_s: float = 300_000  # of the network's input, were each search whole: small ones can come more often
    steps_s: tuple[float, float] = (0.11, 0.27)  # the least and the most between searches while anything moves
    whole_s: float = 4.0  # between searches of the whole picture, for people who changed too little of it
    still_s: float = 1.0  # between searches while people are in view and nothing moves
    gate_s: float = 0.19  # between glances at an empty picture
    restless_s: float = 1.0  # how long searching goes on after the last movement
    distant_s: float = 2.0  # how long someone too small for the usual scale is sought closely
    longest_gap_s: float = 3.0  # between frames, for tracks to carry on


class Pipeline:
    def __init__(self, detector: Detector, pace: Pace | None = None) -> None:
        self.tracker = Tracker()
        self.thinning = 1.0  # above 1, searches are this many times rarer, to save time
        self._detector, self._pace = detector, pace or Pace()
        self._close_up = detector.close_up if isinstance(detector, BuiltinDetector) else None
        self._size, self._time, self._restless_until = (0, 0), -math.inf, math.inf

    @property
    def is_idle(self) -> bool:
        """Whether nobody is in view, and nothing has moved lately."""
        return self._time >= self._restless_until and not self._people

    def would_notice(self, frame: Frame) -> bool:
        return self._gate.would_open(frame)

    @property
    def _people(self) -> list[Box]:
        return [track.box for track in self.tracker.tracks if track.confirmed]

    def step(self, frame: Frame, found: Floats | None = None) -> list[Track]:
        """Move the tracks on to this frame, and return those that have ended. `found` takes the detector's place."""
        ended = []
        if frame.size != self._size or frame.time - self._time > self._pace.longest_gap_s:
            ended = self._begin(frame)
        self._time, tracker = frame.time, self.tracker
        close_up = self._close_up if found is None else None
        due = found is not None or frame.time >= self._due
        if found is not None or (due and self._gate.is_open(frame, self._people)):
            self._restless_until = frame.time + self._pace.restless_s
        restless = frame.time < self._restless_until
        if not restless:
            tracker.rest(frame.time)
        shift = (0, 0)
        if due or (restless and not self.background.is_steady):
            shift = self.background.follow(frame, [track.box for track in tracker.tracks])
        tracker.predict(frame.time, shift)
        if found is None and due:
            found = self._search(frame, restless=restless)
        if found is not None:
            ended += tracker.update(frame, found, self.background)
            self._learn_scale(frame.time)
        if restless:
            tracker.confirm(frame, close_up)
        return ended

    def end_all(self) -> list[Track]:
        return self.tracker.remove(self.tracker.tracks)

    def _begin(self, frame: Frame) -> list[Track]:
        if frame.size != self._size:
            self._size, self._planner = frame.size, Planner()
        self._gate, self.background = MotionGate(frame), Background(frame)
        self._due, self._searched_at, self._restless_until = frame.time, -math.inf, frame.time + self._pace.restless_s
        self._whole_due = frame.time
        return self.end_all()

    def _search(self, frame: Frame, *, restless: bool) -> Floats | None:
        pace, tracks = self._pace, self.tracker.tracks
        waited = frame.time - self._searched_at >= pace.still_s and any(track.confirmed for track in tracks)
        if not (restless or waited):
            self._due = frame.time + pace.gate_s
            return None
        gate, boxes = self._gate, [track.box for track in tracks]
        scans = self._planner.scans(frame.time, gate.in_use(), unexplained=gate.is_unexplained(boxes))
        if frame.time >= self._whole_due:
            self._whole_due = frame.time + pace.whole_s
        else:
            scans[0] = scans[0]._replace(windows=windows(scans[0], boxes, gate.changed, gate.grid))
        gate.searched()
        step_s = float(np.clip(scans[0].area_px / pace.budget_px_s, *pace.steps_s))
        self._searched_at, self._due = frame.time, frame.time + step_s * self.thinning
        return self._detector(frame, scans)

    def _learn_scale(self, time: float) -> None:
        seen = [track for track in self.tracker.tracks if track.last_seen == time]
        self._planner.learn(time, (track.box for track in seen if track.confirmed and not track.at_edge))
        for track in seen:
            self._planner.follow((time if track.confirmed else track.start) + self._pace.distant_s, track.box)
