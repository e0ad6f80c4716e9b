"""Joins detections into tracks, and decides when a track is a person and when it is over."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sthog.arrays import Box, Floats, overlap
from sthog.tracking.association import Costs, associate, likeness, thumbnail
from sthog.tracking.background import Background
from sthog.tracking.liveness import Liveness
from sthog.tracking.track import SURE_SCORE, Detection, Life, Track
from sthog.video.frame import Frame


@dataclass(frozen=True)
class Limits:
    start_score: float = 0.4
    confirm_score: float = 0.45  # of the latest detections
    confirm_hits: int = 3
    certain_score: float = 0.68  # under this it takes close-ups, since a distant animal seen head on gets nearly this
    close_up_score: float = 0.6  # a close-up speaks for a person above this, and against below
    close_up_margin: float = 0.3  # that the latest must add up to
    moved_s: float = 0.5  # how lately it must have moved
    part_share: float = 0.8  # a spare detection that a track covers by this much is a part of that person
    young_s: float = 0.5  # how long a tentative track is waited for, unless it has been seen for longer
    lost_s: float = 1.5
    hidden_s: float = 3.0  # behind someone, or standing
    unsure_s: float = 4.0  # how long weak detections alone keep a track going
    at_edge_s: float = 0.5
    still_heights_s: float = 0.15
    unchanged_likeness: float = 0.9
    wandered_heights: float = 0.5
    hidden_share: float = 0.15
    behind_heights: float = 0.05  # how much higher in the picture the feet of someone behind are
    behind_weight: float = 0.5  # someone behind hides nothing, but still shows in the box
    edge_heights: float = 0.02
    whole_aspect: float = 0.55  # a wider box at the top or bottom edge is only part of someone
    most_tracks: int = 128
    costs: Costs = field(default_factory=Costs)


CloseUp = Callable[[Frame, Box], float]  # the score of a box when it alone is looked at, at the best scale


def _may_pass(track: Track, limits: Limits) -> bool:
    return track.confirmed or track.speed > limits.still_heights_s


class Tracker:
    def __init__(self, limits: Limits | None = None) -> None:
        self.tracks: list[Track] = []
        self._limits = limits or Limits()
        self._numbers = itertools.count(1)
        self._liveness: dict[Track, Liveness] = {}

    def predict(self, time: float, shift: tuple[int, int] = (0, 0)) -> None:
        """`shift` is how far the whole picture has moved since the last frame."""
        for track in self.tracks:
            track.filter.predict(time)
        if any(shift):
            for track in self.tracks:
                track.shift(*shift)
            for liveness in self._liveness.values():
                liveness.shift(*shift)

    def rest(self, time: float) -> None:
        """Nothing in the picture moves, so no track does."""
        for track in self.tracks:
            track.filter.rest(time)

    def update(self, frame: Frame, found: Floats, background: Background) -> list[Track]:
        """Take in rows of box and score from the whole picture. Removes and returns the tracks that are over."""
        limits = self._limits
        boxes = [(left, top, right, bottom) for left, top, right, bottom, _ in found.tolist()]
        scores = found[:, 4].tolist()
        detections = [Detection(box, score, thumbnail(frame, box)) for box, score in zip(boxes, scores, strict=True)]
        owners = associate(self.tracks, detections, limits.costs)
        for index, track in owners.items():
            track.hit(detections[index], 1 + 2 * track.occlusion + 2 * (1 - scores[index]))
        for track in self.tracks:
            if track.last_sure < frame.time and self._is_unchanged(track, frame):
                track.hold()
            elif track.last_seen < frame.time:
                track.miss()
        for index, detection in enumerate(detections):
            if index not in owners and self._is_someone_new(detection):
                self.tracks.append(track := Track(next(self._numbers), frame.time, detection))
                self._liveness[track] = Liveness(detection.box, frame.time)
        self._relate(frame)
        return self.remove([track for track in self.tracks if self._is_over(track, frame, background)])

    def confirm(self, frame: Frame, close_up: CloseUp | None) -> None:
        """Confirm the tracks that are surely people and have moved."""
        limits = self._limits
        for track, liveness in list(self._liveness.items()):
            sure = track.mean_score >= limits.confirm_score
            if liveness.is_due(frame.time, sure=sure):
                others = [other.box for other in self.tracks if other is not track and _may_pass(other, limits)]
                liveness.watch(frame, track.box, others)
            has_moved = frame.time - liveness.moved_at < limits.moved_s
            doubted = close_up is not None and track.mean_score < limits.certain_score
            seen_anew = track.last_seen == frame.time and track.hits > 1
            if close_up and doubted and sure and seen_anew and (has_moved or track.hits <= limits.confirm_hits):
                track.close_up_scores.append(close_up(frame, track.detection.box))
            likely = sure and has_moved and track.hits >= limits.confirm_hits and not track.missed
            margin = sum(score - limits.close_up_score for score in track.close_up_scores)
            if likely and (not doubted or margin >= limits.close_up_margin):
                track.life = Life.TRACKED
                del self._liveness[track]

    def _is_unchanged(self, track: Track, frame: Frame) -> bool:
        """Someone who keeps still is there as long as their box looks the same, whatever the detector makes of it."""
        sure, limits = track.sure_detection, self._limits
        still = track.confirmed and track.speed < limits.still_heights_s
        return still and likeness(thumbnail(frame, sure.box), sure.thumbnail) > limits.unchanged_likeness

    def _is_someone_new(self, detection: Detection) -> bool:
        if detection.score < self._limits.start_score or len(self.tracks) >= self._limits.most_tracks:
            return False
        seen = np.array([track.detection.box for track in self.tracks if not track.missed]).reshape(-1, 4)
        return bool(overlap(np.array([detection.box]), seen)[1].max(initial=0) < self._limits.part_share)

    def _relate(self, frame: Frame) -> None:
        """Note who covers whom, and who is partly outside the picture."""
        if not self.tracks:
            return
        limits, (width, height) = self._limits, frame.size
        boxes = np.array([track.box for track in self.tracks])
        people = [track.confirmed or track.mean_score >= SURE_SCORE for track in self.tracks]
        ious, covered = (shares * people * (1 - np.eye(len(boxes))) for shares in overlap(boxes, boxes))
        behind = boxes[:, 3] < boxes[:, 3:] - limits.behind_heights * (boxes[:, 3:] - boxes[:, 1:2])
        occlusions = (covered * np.where(behind, limits.behind_weight, 1)).max(1)
        for track, own_ious, occlusion in zip(self.tracks, ious.tolist(), occlusions.tolist(), strict=True):
            left, top, right, bottom = track.detection.box
            margin = 1 + limits.edge_heights * track.height
            track.occlusion = occlusion
            track.overlaps = {other.number: iou for other, iou in zip(self.tracks, own_ious, strict=True) if iou}
            track.at_side = left < margin or right > width - margin
            squat = track.width > limits.whole_aspect * track.height
            track.at_edge = track.at_side or (squat and (top < margin or bottom > height - margin))

    def _is_over(self, track: Track, frame: Frame, background: Background) -> bool:
        limits, unseen_s = self._limits, track.last_searched - track.last_seen
        if not track.confirmed:
            patience_s = min(max(track.last_seen - track.start, limits.young_s), limits.hidden_s)
            return unseen_s > patience_s or self._liveness[track].strayed
        if not (0 < track.x < frame.size[0] and 0 < track.y < frame.size[1]):
            return True
        still = track.speed < limits.still_heights_s
        # The track has settled on a thing. Only someone who never left their place can be part of the background.
        if still and track.travelled > limits.wandered_heights and background.is_all_there_is(frame, track.box):
            return True
        if frame.time - track.last_sure > limits.unsure_s:
            return True
        if track.at_edge:
            return unseen_s > limits.at_edge_s
        return unseen_s > (limits.hidden_s if still or track.occlusion > limits.hidden_share else limits.lost_s)

    def remove(self, ended: list[Track]) -> list[Track]:
        if ended:
            self.tracks = [track for track in self.tracks if track not in ended]
            for track in ended:
                self._liveness.pop(track, None)
        return ended

    def cut(self, track: Track, since: float) -> Track:
        """Carry on under a new number, if from `since` on it is not sure who is in the box."""
        successor = copy.copy(track)
        successor.number, successor.start, successor.predecessor = next(self._numbers), since, track.number
        successor.filter, successor.mean_thumbnail = copy.deepcopy(track.filter), track.detection.thumbnail
        self.remove([track])
        self.tracks.append(successor)
        return successor
