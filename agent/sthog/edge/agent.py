"""The agent's core: frames in, reports out. It does no I/O and knows no clock but the frames'."""

from sthog.arrays import Floats, unit
from sthog.attributes.watcher import Attributes
from sthog.cues.describer import Describer
from sthog.cues.recorder import Recorder
from sthog.tracking.detector import Detector
from sthog.tracking.follower import Follower
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.packet import Report

REPORT_STEPS_S = (2, 4, 5, 8, 10, 15)  # from the start to the first report, and so on; the last repeats
LEAST_LIKENESS = 0.5  # the cosine between a crop and its own track
SURE_MARGIN = 0.05  # by how much a person must resemble their own track more than the one they crossed


class Agent:
    def __init__(
        self, detector: Detector, describer: Describer, attributes: Attributes | None = None, *, updates: bool = True
    ) -> None:
        self.follower, self.fingerprints = Follower(detector), describer.fingerprints
        self._describer, self._attributes, self._updates = describer, attributes, updates
        self._recorders: dict[Track, Recorder] = {}
        self._colour, self._colour_time = False, float("-inf")

    @property
    def tracks(self) -> list[Track]:
        return self.follower.tracker.tracks

    def feed(self, frame: Frame) -> list[Report]:
        tracker = self.follower.tracker
        # Without colour it is STHOG that tells people apart, and that needs the best boxes there are.
        reports = self._close(self.follower.step(frame, thrifty=self._colour))
        if tracker.tracks and frame.time - self._colour_time > 0.25:
            self._colour, self._colour_time = frame.has_colour(self._colour), frame.time
        for track in [track for track, recorder in self._recorders.items() if recorder.wants_crop]:
            crop, embeddings = self._recorders[track].crop(frame)
            if _may_be_someone_else(track, embeddings):
                tracker.cut(track)
                reports += self._close([track])
            else:
                self._recorders[track].keep(crop, embeddings)
                track.crossed = set()
        for track in tracker.tracks:
            if track not in self._recorders:
                self._recorders[track] = Recorder(
                    track, self._describer, self._attributes.watcher() if self._attributes else None
                )
            self._recorders[track].observe(frame, self.follower.background.y, colour=self._colour)
        for track, recorder in list(self._recorders.items()) if self._updates else ():
            if track.confirmed and frame.time >= _due(recorder) and (recorder.reports or not track.missed):
                if not recorder.reports:
                    reports += self._close(self._lost_before(track))
                if track in self._recorders:
                    reports.append(recorder.report(final=False))
        return reports

    def next_report(self, after: float) -> float:
        """The next report on the timetable. A track can also end at any time."""
        return min((due for due in map(_due, self._recorders.values()) if due > after), default=float("inf"))

    def figures(self) -> list[Floats]:
        """The stick figures of the people in view, where posture is on."""
        watchers = (recorder.watcher for track, recorder in self._recorders.items() if track.confirmed)
        return [watcher.figure for watcher in watchers if watcher and watcher.figure is not None]

    def finish(self) -> list[Report]:
        return self._close(self.follower.end_all())

    def _close(self, ended: list[Track]) -> list[Report]:
        recorders = [self._recorders.pop(track) for track in ended if track in self._recorders]
        return [
            recorder.report(final=True) for recorder in recorders if recorder.reports or _was_someone(recorder.track)
        ]

    def _lost_before(self, newcomer: Track) -> list[Track]:
        """End the tracks that the newcomer may be continuing, or the matcher would think both are in view."""
        lost = [track for track in self.follower.tracker.tracks if track.seen <= newcomer.start]
        self.follower.tracker.remove(lost)
        return lost


def _was_someone(track: Track) -> bool:
    """A track that lived for a moment inside another's box was a limb of that person, coming into view."""
    return track.confirmed and (track.seen - track.start >= 1 or not track.has_met)


def _due(recorder: Recorder) -> float:
    return recorder.reported + REPORT_STEPS_S[min(recorder.reports, len(REPORT_STEPS_S) - 1)]


def _may_be_someone_else(track: Track, embeddings: Floats) -> bool:
    """A wrong cut costs little, since the matcher rejoins the pieces. A swap spoils two people's descriptions."""
    if not len(embeddings):  # with no embedder there is no telling after a crossing
        return track.confirmed and bool(track.crossed)
    if track.likeness is None or not track.confirmed:
        return False
    rivals = [
        unit(other.likeness) @ embeddings[0] + SURE_MARGIN for other in track.crossed if other.likeness is not None
    ]
    return bool(unit(track.likeness) @ embeddings[0] < max([LEAST_LIKENESS, *rivals]))
