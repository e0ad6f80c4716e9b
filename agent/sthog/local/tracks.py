"""Collects each camera's boxes during a run, and numbers them as the published events do."""

import itertools
from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from sthog.arrays import Floats
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.wire.events import Event
from sthog.wire.replies import boot_text

OPENING_S = 1.0  # it takes motion and two detections to find someone who is in view from the start


class BoxLog:
    def __init__(self, boot: int) -> None:
        self._prefix = boot_text(boot)
        self._boxes: dict[int, array[float]] = {}
        self._early: set[int] = set()
        self._carried: dict[int, tuple[float, ...]] = {}  # in the latest frame, since their last detection
        self._began: float | None = None

    def note(self, frame: Frame, tracks: Iterable[Track]) -> None:
        if self._began is None:
            self._began, self._first, self._first_size = frame.time, frame.number, frame.size
        self._carried = {}
        for track in tracks:
            if track.missed or track.sliver or track.hits < 2:
                continue
            inside = (min(max(edge, 0), side) for edge, side in zip(track.box, frame.size * 2, strict=True))
            if track.seen < frame.time:
                self._carried[track.number] = (frame.number, *inside)
                continue
            self._boxes.setdefault(track.number, array("f")).extend((frame.number, *inside))
            if track.start - self._began < OPENING_S and not track.at_edge and track.hits == 2:
                self._early.add(track.number)

    def _course(self, track: int) -> Floats:
        """Frame and edges at each detection, carried on to either end of the recording if the person is in view."""
        seen: Floats = np.r_[self._boxes[track], self._carried.get(track, ())].reshape(-1, 5)
        if track in self._early and len(seen) > 1:
            pace = np.polyfit(seen[:5, 0], (seen[:5, 1:3] + seen[:5, 3:]) / 2, 1)[0]
            opening = seen[0] + np.arange(self._first - seen[0, 0], 0)[:, None] * np.r_[1, pace, pace]
            opening[:, 1:] = opening[:, 1:].clip(0, self._first_size * 2)
            seen = np.vstack([opening, seen])
        return seen

    def rows(self, numbers: Mapping[str, int]) -> Floats:
        """Frame, number, left, top, width and height, with the frames between detections filled in."""
        rows = [np.empty((0, 6))]
        for track in self._boxes:
            if number := numbers.get(f"{self._prefix}-{track}"):
                seen = self._course(track)
                frames = np.arange(seen[0, 0], seen[-1, 0] + 1)
                left, top, right, bottom = (np.interp(frames, seen[:, 0], edge) for edge in seen.T[1:])
                rows.append(
                    np.column_stack([frames, np.full(len(frames), number), left, top, right - left, bottom - top])
                )
        table = np.concatenate(rows)
        table = table[table[:, 4:].min(1) >= 1]
        # Where one track hands over to the next, a person would have two boxes in one frame.
        unique: Floats = table[np.unique(table[:, :2], axis=0, return_index=True)[1]]
        return unique


def final_people(events: Iterable[Event]) -> dict[str, int | None]:
    return {event.track: event.person for event in events if event.type != "gone"}


def final_numbers(events: list[Event]) -> dict[str, int]:
    """Each track's person in the end. A track left unsure gets a number of its own, above all others."""
    spare = itertools.count(max((event.person or 0 for event in events), default=0) + 1)
    return {track: person or next(spare) for track, person in final_people(events).items()}


def write_mot(path: Path, rows: Floats) -> None:
    np.savetxt(path, rows, "%d,%d,%.1f,%.1f,%.1f,%.1f,1,-1,-1,-1")
