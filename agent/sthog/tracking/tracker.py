"""Joins detections into tracks, and decides when a track is a person and when it is over."""

import itertools
from dataclasses import replace

import lap
import numpy as np

from sthog.arrays import Box, Floats, overlap
from sthog.tracking.background import Background
from sthog.tracking.motion import Motion
from sthog.tracking.track import Track
from sthog.video.frame import Frame

START_SCORE = 0.45
CONFIRM_SCORE = 0.6
THING_SCORE = 0.5  # someone who keeps still is easy to detect; a tripod or a post is never quite a person
SMALLEST_PIXELS = 28  # below this a bird or a leaf scores as well
GATE = 14.0  # on the cost, which is roughly a chi-square
LOST_S = 1.5
HIDDEN_S = 2.5  # behind someone, or standing, a person is waited for longer
MOST_TRACKS = 128


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._numbers = itertools.count(1)

    def predict(self, time: float) -> None:
        for track in self.tracks:
            track.predict(time)

    def due(self, time: float, *, thrifty: bool) -> list[Track]:
        """The tracks to detect again. Those that walk or stand alone can wait."""

        def interval(track: Track) -> float:
            if track.hits < 5 or track.missed or track.at_edge or track.in_company:
                return 0.11
            return 0.55 if track.pace < 0.1 else 0.35 if thrifty else 0.11

        return [track for track in self.tracks if time - track.looked >= interval(track)]

    def update(self, frame: Frame, found: Floats, looked: list[Track], motion: Motion) -> list[Track]:
        """Take in the detections. Returns the tracks that they start."""
        for track in looked:
            track.looked = frame.time
        free = np.ones(len(found), bool)
        for index, track in self._pairs(found):
            if (moving := motion.share(track.box)) > 0.03:
                track.moved = frame.time
                track.stirred_s += 0 if track.crowded else frame.time - track.seen
            track.correct(_box(found[index]), float(found[index, 4]))
            track.looked, free[index] = frame.time, False
            # A person-shaped thing is detected as well as a person, but it does not move.
            alive = track.stirred_s > 0.8 or (track.travelled > 0.25 and moving > 0.02)
            shown = track.stirred_s > 2 if track.at_side else True  # at the side, a leg and an arm pass for two people
            sure = track.hits >= 4 and track.trust >= CONFIRM_SCORE and track.height >= SMALLEST_PIXELS
            track.confirmed |= sure and alive and shown
        started = []
        for row in found[free & (found[:, 4] >= START_SCORE)]:
            if part := self._part_of(row):
                part.regrow(_box(row))
            elif len(self.tracks) < MOST_TRACKS and motion.share(_box(row)) > 0.01 and not self._is_known(row):
                started.append(Track.at(next(self._numbers), frame.time, _box(row)))
                self.tracks.append(started[-1])
        return started

    def _pairs(self, found: Floats) -> list[tuple[int, Track]]:
        if not len(found) or not self.tracks:
            return []
        state = np.array([(t.x, t.y, t.height, t.doubt, t.confirmed, t.time - t.seen, t.at_edge) for t in self.tracks])
        x, y, height, doubt, confirmed, unseen, at_edge = state.T
        dx = ((found[:, 0] + found[:, 2])[:, None] / 2 - x) / height
        dy = ((found[:, 1] + found[:, 3])[:, None] / 2 - y) / height
        misfit = np.log((found[:, 3] - found[:, 1])[:, None] / height)
        spread = np.minimum(doubt, 0.3) ** 2 + 0.05**2
        cost = (
            dx**2 / spread + dy**2 / (0.5 * spread + 0.04**2) + (misfit / (0.14 + 0.1 * at_edge + 0.03 * unseen)) ** 2
        )
        cost += 1.5 * np.log(spread / 0.005).clip(0) + 2 * (1 - confirmed) + 3 * (1 - found[:, 4:])
        columns = lap.lapjv(cost, extend_cost=True, cost_limit=GATE)[1]
        return [(index, self.tracks[column]) for index, column in enumerate(columns) if column >= 0]

    def _part_of(self, row: Floats) -> Track | None:
        """A young track that has hold of only the legs or the coat of this surer detection."""
        for track in self.tracks:
            young = track.time - track.start < 1.5 and track.height < 0.85 * (row[3] - row[1]) and track.score < row[4]
            if young and overlap(np.array([track.box]), row[None, :4])[1].item() > 0.75:
                return track
        return None

    def _is_known(self, row: Floats) -> bool:
        """Whether a spare detection is a part of someone already followed, or two of them at once."""
        boxes = np.array([track.box for track in self.tracks if not track.missed]).reshape(-1, 4)
        union, covered = overlap(row[None, :4], boxes)
        return bool((union > 0.4).any() or covered.sum() > 0.7)

    def review(self, frame: Frame, background: Background) -> list[Track]:
        """Note who overlaps whom, and remove and return the tracks that are over."""
        if not self.tracks:
            return []
        width, height = frame.size
        boxes = np.array([track.box for track in self.tracks])
        union, covered = overlap(boxes, boxes)
        real = np.array(
            [track.confirmed or (track.hits >= 3 and track.trust >= CONFIRM_SCORE) for track in self.tracks]
        ) & ~np.eye(len(boxes), dtype=bool)
        for track, share, (left, top, right, bottom) in zip(
            self.tracks, (covered * real).max(1).tolist(), boxes.tolist(), strict=True
        ):
            track.crowded = share > 0.2
            track.has_met |= track.crowded
            track.at_side = left < 2 + 0.02 * track.height or right > width - 2 - 0.02 * track.height
            outward = (track.vx if track.x > width / 2 else -track.vx) / track.height
            track.leaving = track.at_side and track.confirmed and (track.leaving or outward > 0.25)
            track.at_edge = track.at_side or ((top < 2 or bottom > height - 2) and track.width > 0.55 * track.height)
        middles, heights = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3:] - boxes[:, 1:2]
        near = (np.abs(middles[:, None] - middles) < heights[:, None] * (0.9, 0.7)).all(-1).sum(1) > 1
        for track, in_company in zip(self.tracks, near.tolist(), strict=True):
            track.in_company = in_company
        for a, b in zip(*np.nonzero((union > 0.2) & real), strict=True):
            if len(self.tracks[a].crossed) < 16:
                self.tracks[a].crossed.add(self.tracks[b])
        ended = [track for track in self.tracks if _is_over(track, frame, background)]
        self.remove(ended)
        return ended

    def remove(self, ended: list[Track]) -> None:
        if ended:
            self.tracks = [track for track in self.tracks if track not in ended]
            for track in ended:  # others still compare themselves with it, but no chain of the past is kept
                track.crossed = set()

    def cut(self, track: Track) -> Track:
        """Carry on under a new number, when it is no longer sure who is in the box."""
        successor = replace(track, number=next(self._numbers), start=track.time, likeness=None, crossed=set())
        self.remove([track])
        self.tracks.append(successor)
        return successor


def _box(row: Floats) -> Box:
    return float(row[0]), float(row[1]), float(row[2]), float(row[3])


def _is_over(track: Track, frame: Frame, background: Background) -> bool:
    unseen = track.looked - track.seen
    if not track.confirmed:
        return unseen > 0.35 or frame.time - track.start > 4
    if not (0 < track.x < frame.size[0] and 0 < track.y < frame.size[1]):
        return True
    # Someone on the way out is let go early, or the track would turn back with the next person to come in.
    if track.leaving and (track.sliver or track.missed or track.pace < 0.12):
        return True
    if track.pace < 0.2 and track.looked == frame.time:
        # Only the scene is in the box: the person has gone, and the track has settled on a thing.
        if background.is_all_there_is(frame, track.box):
            return track.travelled > 0.5 or unseen > LOST_S or frame.time - track.moved > 3
        if track.trust < THING_SCORE and not track.crowded and frame.time - track.moved > LOST_S:
            return True
        if not track.at_edge:
            return unseen > 2 * HIDDEN_S
    return unseen > (0.5 if track.at_edge else HIDDEN_S if track.crowded else LOST_S)
