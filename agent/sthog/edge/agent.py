"""The agent's core: frames in, reports out. It does no I/O and knows no clock but the frames'."""

import math

from sthog.arrays import Floats
from sthog.attributes.watcher import Attributes
from sthog.cues.describer import Describer
from sthog.cues.recorder import Recorder
from sthog.tracking.detector import Detector
from sthog.tracking.pipeline import Pipeline
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.packet import Note, Report
from sthog.zones.lookout import Lookout, Seen
from sthog.zones.steps import Step

REPORT_STEPS_S = (2, 3, 5, 8, 10, 15)  # from the start to the first report, and so on; the last repeats
LEAVING_S = 0.9  # how long a later report waits for someone who seems to be leaving, whose last would repeat it
COLOUR_CHECK_S = 0.5
LEAST_LIKENESS = 0.4  # the cosine between a crop and its own track
LEAST_DOUBTED_LIKENESS = 0.56  # the same after a crossing
SURE_MARGIN = 0.05  # by how much a person must resemble their own track more than one that they crossed


class Agent:
    def __init__(
        self, detector: Detector, describer: Describer, attributes: Attributes | None = None, *, updates: bool = True
    ) -> None:
        self.pipeline, self.fingerprints = Pipeline(detector), describer.fingerprints
        self._describer, self._attributes, self._updates = describer, attributes, updates
        self._recorders: dict[Track, Recorder] = {}
        self.lookout = Lookout()  # its notes are taken from it, since they go out at once
        self._colour, self._colour_checked_at = False, -math.inf

    @property
    def tracks(self) -> list[Track]:
        return self.pipeline.tracker.tracks

    def feed(self, frame: Frame, boxes: Floats | None = None) -> list[Report]:
        """`boxes` are rows of left, top, right, bottom and score that take the detector's place for this frame."""
        reports = self._close(self.pipeline.step(frame, boxes))
        if self.tracks and frame.time - self._colour_checked_at > COLOUR_CHECK_S:
            self._colour, self._colour_checked_at = frame.has_colour(self._colour), frame.time
        for recorder in [recorder for recorder in self._recorders.values() if recorder.crops.is_due]:
            reports += self._take_crop(recorder, frame)
        for track in self.tracks:
            self._recorder_of(track).observe(frame, self.pipeline.background.y, colour=self._colour)
        for track, recorder in list(self._recorders.items()) if self._updates else ():
            if track.confirmed and _is_report_due(recorder, frame.time):
                if not recorder.reports:
                    reports += self._close(self._lost_before(track))
                if track in self._recorders:
                    reports.append(recorder.report(final=False))
        if self.lookout.shapes:
            self.lookout.watch(frame.time, seen_in(frame, self.tracks), [track.number for track in self.tracks])
        return reports

    def with_notes(self, reports: list[Report]) -> list[Note | Report]:
        return [*self.lookout.take_notes(), *reports]

    def next_report(self, after: float) -> float:
        """The next report on the timetable. A track can also end at any time."""
        return min((due for due in map(_due, self._recorders.values()) if due > after), default=math.inf)

    def figures(self) -> list[Floats]:
        """The stick figures of the people in view, where posture is on."""
        watchers = (recorder.watcher for track, recorder in self._recorders.items() if track.confirmed)
        return [watcher.figure for watcher in watchers if watcher and watcher.figure is not None]

    def finish(self) -> list[Report]:
        self.lookout.finish()
        return self._close(self.pipeline.end_all())

    def _recorder_of(self, track: Track) -> Recorder:
        if track not in self._recorders:
            watcher = self._attributes.watcher() if self._attributes else None
            self._recorders[track] = Recorder(track, self._describer, watcher, colour=self._colour)
        return self._recorders[track]

    def _take_crop(self, recorder: Recorder, frame: Frame) -> list[Report]:
        picture, embeddings = recorder.crops.take(frame)
        track, ended = recorder.track, []
        if track.confirmed and self._may_be_someone_else(recorder, embeddings):
            successor = self._recorder_of(self.pipeline.tracker.cut(track, recorder.crops.doubted_at or frame.time))
            recorder.hand_over(successor)
            recorder, ended = successor, [track]
        recorder.crops.keep(picture, embeddings)
        return self._close(ended)

    def _may_be_someone_else(self, recorder: Recorder, embeddings: Floats) -> bool:
        """A wrong cut costs little, since the matcher rejoins the pieces. A swap spoils two people's descriptions."""
        crossed = recorder.crops.crossed
        if not len(embeddings):  # with no embedder there is no telling after a crossing
            return bool(crossed)
        if (own := recorder.crops.likeness(embeddings[0])) is None:
            return False
        least = LEAST_LIKENESS if recorder.crops.doubted_at is None else LEAST_DOUBTED_LIKENESS
        rivals = (other.crops.likeness(embeddings[0]) for t, other in self._recorders.items() if t.number in crossed)
        return own < max([least, *(rival + SURE_MARGIN for rival in rivals if rival is not None)])

    def _close(self, ended: list[Track]) -> list[Report]:
        recorders = [self._recorders.pop(track) for track in ended if track in self._recorders]
        return [recorder.report(final=True) for recorder in recorders if recorder.track.confirmed]

    def _lost_before(self, newcomer: Track) -> list[Track]:
        """End the tracks that the newcomer may be continuing, or the matcher would think both are in view."""
        lost = [track for track in self.tracks if track.confirmed and track.last_seen < newcomer.start]
        return self.pipeline.tracker.remove(lost)


def seen_in(frame: Frame, tracks: list[Track]) -> list[Seen]:
    return [
        Seen(Step.of(frame.time, t.number, t.start, t.box, frame.size, t.occlusion), t.confirmed, t.predecessor)
        for t in tracks
        if t.last_seen == t.time
    ]


def _is_report_due(recorder: Recorder, time: float) -> bool:
    return time >= _due(recorder) and bool(recorder.reports or not recorder.track.missed)


def _due(recorder: Recorder) -> float:
    leaving = recorder.reports > 0 and (recorder.track.missed or recorder.track.at_edge)
    return recorder.reported_at + REPORT_STEPS_S[min(recorder.reports, len(REPORT_STEPS_S) - 1)] + LEAVING_S * leaving
