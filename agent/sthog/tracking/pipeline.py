"""From frames to tracks: motion gate, detector and tracker working together."""

from sthog.tracking.background import Background
from sthog.tracking.detector import Detector
from sthog.tracking.looks import Search, look_for
from sthog.tracking.motion import Motion
from sthog.tracking.track import Track
from sthog.tracking.tracker import Tracker
from sthog.video.frame import Frame

SETTLE_S = 0.6  # after the whole picture has changed


class Follower:
    def __init__(self, detector: Detector) -> None:
        self.tracker = Tracker()
        self.patience = 1.0  # above 1, detection is thinned out to save time
        self._detector = detector
        self._size, self._detected = (0, 0), float("-inf")

    def _begin(self, frame: Frame) -> None:
        self._size, self._time = frame.size, frame.time
        self._motion, self.background = Motion(frame), Background(frame)
        self._search, self._search_from = Search(self._motion), frame.time

    def step(self, frame: Frame, *, thrifty: bool = False) -> list[Track]:
        """Move the tracks on to this frame. Returns those that have ended. `thrifty` lets the boxes be rougher."""
        if frame.size != self._size or frame.time - self._time > 3:
            self._begin(frame)
            return self.end_all()
        self._time = frame.time
        self.tracker.predict(frame.time)
        fresh = self._motion.update(frame)
        if self._motion.upheaval or frame.after_break:
            self._search_from = frame.time + SETTLE_S
        resting = frame.time - self._detected < 0.12 * (self.patience - 1)
        # One run of the network for everyone costs less than one each, so only young tracks are seen to in between.
        due = (
            []
            if resting
            else [track for track in self.tracker.due(frame.time, thrifty=thrifty) if fresh or track.hits < 3]
        )
        looks = [look_for(track.box, min(track.doubt, 0.35)) for track in due]
        if fresh and not resting and frame.time >= self._search_from:
            explained = [track.box for track in self.tracker.tracks if not track.missed]
            looks += self._search.looks(frame.time, explained, frame.size[1])
        if looks:
            self._detected = frame.time
            for track in self.tracker.update(frame, self._detector(frame, looks), due, self._motion):
                self._search.found_someone(track.box)
        ended = self.tracker.review(frame, self.background) if fresh or looks or not thrifty else []
        self.background.update(frame, self._motion, [track.box for track in self.tracker.tracks])
        return ended

    def end_all(self) -> list[Track]:
        ended = self.tracker.tracks
        self.tracker.remove(ended)
        return ended
