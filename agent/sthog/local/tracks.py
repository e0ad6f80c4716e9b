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


class BoxLog:
    """Boxes are in the source's own pixels, even where those are not square."""

    def __init__(self, boot: int) -> None:
        self._prefix = boot_text(boot)
        self._boxes: dict[int, array[float]] = {}  # frame and edges at each detection
        self._carried: dict[int, tuple[float, ...]] = {}  # in the latest frame, since their last detection

    def note(self, frame: Frame, tracks: Iterable[Track]) -> None:
        self._carried = {}
        for track in tracks:
            edges = zip(track.box, frame.size * 2, (frame.stored_size or frame.size) * 2, strict=True)
            row = (frame.number, *(min(max(edge / side, 0), 1) * stored for edge, side, stored in edges))
            if track.last_seen == frame.time:
                self._boxes.setdefault(track.number, array("f")).extend(row)
            elif not track.missed:
                self._carried[track.number] = row

    def rows(self, numbers: Mapping[str, int]) -> Floats:
        """Frame, number, left, top, width and height, with the frames between detections filled in."""
        rows = [np.empty((0, 6))]
        for track in self._boxes:
            if number := numbers.get(f"{self._prefix}-{track}"):
                seen = np.r_[self._boxes[track], self._carried.get(track, ())].reshape(-1, 5)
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
