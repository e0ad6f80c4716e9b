"""Collects each camera's boxes during a run, and numbers them as the published events do."""

import bisect
import itertools
from array import array
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import get_args

import numpy as np

from sthog.arrays import Floats
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.events import Event, ShapeEventType
from sthog.wire.replies import boot_text

COLUMNS = 7  # time, whether at the side, frame, and four edges
HIDDEN_S = 3.0
FASTEST_HEIGHTS_S = 0.7


class BoxLog:
    """Boxes are in the source's own pixels, even where those are not square."""

    def __init__(self, boot: int) -> None:
        self._prefix = boot_text(boot)
        self._boxes: dict[int, array[float]] = {}  # a row for each detection
        self._carried: dict[int, tuple[float, ...]] = {}  # in the latest frame, since their last detection

    def note(self, frame: Frame, tracks: Iterable[Track]) -> None:
        self._carried = {}
        for track in tracks:
            edges = zip(track.box, frame.size * 2, (frame.stored_size or frame.size) * 2, strict=True)
            row = (
                frame.time,
                track.at_side,
                frame.number,
                *(min(max(edge / side, 0), 1) * stored for edge, side, stored in edges),
            )
            if track.number not in self._boxes:
                self._boxes[track.number] = self._inherited(track)
            if track.is_placed:
                self._boxes[track.number].extend(row)
            elif not track.missed and track.last_seen == track.last_sure:
                self._carried[track.number] = row

    def _inherited(self, track: Track) -> "array[float]":
        earlier = self._boxes.get(track.predecessor or 0, array("d"))
        kept = COLUMNS * bisect.bisect_left(earlier[::COLUMNS], track.start)
        later = earlier[kept:]
        del earlier[kept:]
        return later

    def rows(self, numbers: Mapping[str, int]) -> Floats:
        """Frame, number, left, top, width and height, with the frames between detections filled in."""
        courses: dict[int, list[Floats]] = {}
        for track, boxes in self._boxes.items():
            if (number := numbers.get(f"{self._prefix}-{track}")) and boxes:
                courses.setdefault(number, []).append(np.r_[boxes, self._carried.get(track, ())].reshape(-1, COLUMNS))
        rows = [np.empty((0, 6))]
        for number, own in courses.items():
            own.sort(key=lambda course: course[0, 0])
            for course in (*own, *_bridges(own)):
                frames = np.arange(course[0, 2], course[-1, 2] + 1)
                left, top, right, bottom = (np.interp(frames, course[:, 2], edge) for edge in course.T[3:])
                rows.append(
                    np.column_stack([frames, np.full(len(frames), number), left, top, right - left, bottom - top])
                )
        table = np.concatenate(rows)
        table = table[table[:, 4:].min(1) >= 1]
        # Where one track hands over to the next, a person would have two boxes in one frame.
        unique: Floats = table[np.unique(table[:, :2], axis=0, return_index=True)[1]]
        return unique


def _bridges(courses: list[Floats]) -> Iterator[Floats]:
    """The ends of the gaps between one person's tracks in which they were only hidden."""
    for before, after in itertools.pairwise(courses):
        ends = np.array([before[-1], after[0]])
        gap_s, height = ends[1, 0] - ends[0, 0], (ends[:, 6] - ends[:, 4]).max()
        stride = np.abs(ends[1, 3:] - ends[0, 3:]).mean() / max(height, 1)
        if 0 < gap_s <= HIDDEN_S and not ends[:, 1].any() and stride <= FASTEST_HEIGHTS_S * (gap_s + 0.5):
            yield ends


def final_people(events: Iterable[Event]) -> dict[str, int | None]:
    undeciding = ("gone", *get_args(ShapeEventType))
    return {event.track: event.person for event in events if event.type not in undeciding}


def final_numbers(events: list[Event]) -> dict[str, int]:
    """Each track's person in the end. A track left unsure gets a number of its own, above all others."""
    spare = itertools.count(max((event.person or 0 for event in events), default=0) + 1)
    return {track: person or next(spare) for track, person in final_people(events).items()}


def write_mot(path: Path, rows: Floats) -> None:
    np.savetxt(path, rows, "%d,%d,%.1f,%.1f,%.1f,%.1f,1,-1,-1,-1")
