"""What is still to be read of each camera's recordings, given what a case holds already."""

import bisect
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sthog.errors import UserError
from sthog.store.erasure import lift_camera_marks
from sthog.store.pieces import holds_others_after, put_piece, stored_pieces
from sthog.store.recordings import is_case, note_recordings
from sthog.store.site import Store
from sthog.video.pieces import Piece
from sthog.video.recording import Recording
from sthog.video.view import Polygon, View

SLIVER_S = 0.5  # what is left of a piece beside those that overlap it is not read if it is shorter
SAME_TIME_S = 0.001


class Part(Struct, frozen=True, kw_only=True):
    """A stretch of one file that no other covers. A case stores these; fields may be added with defaults."""

    camera: str
    file: bytes  # as the system spells it, which need not be text
    size: int
    stamp: float  # the file's start by the recorder's clock
    shift: float  # from that clock to the site's
    start: float  # the file's, on the site's clock
    end: float
    since: float  # what is used of it
    until: float
    rate: float | None  # by which its frames are numbered from the camera's first; None for a file given alone
    fps: float | None
    rotate: int
    masks: tuple[Polygon, ...]
    zone: str
    boot: int  # of the agent, should it start afresh here
    opens: bool  # it must: this is the first of those that were added together
    leg: int | None = None  # the boot that read it, once all of that is committed
    depth: int = 1  # of the file below the parent of what the user gave

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.file))

    @property
    def name(self) -> str:
        """For others to read. The rest of its path is this machine's own business."""
        return os.fsencode(Path(*self.path.parts[-self.depth :])).decode(errors="replace")

    @property
    def view(self) -> View:
        return View(self.rotate, self.masks)

    def problem(self) -> str | None:
        """Why the file is not the one that was read, if it is not."""
        if not os.path.exists(self.path):
            return (
                f"the recording {self.path} has been moved or is missing: put it back, or give its new place to"
                f" `sthog run {self.camera}=... --store` with this case"
            )
        if self.path.is_file() and self.path.stat().st_size != self.size:
            return f"the recording {self.path} has changed since it was read"
        return None

    def open(self) -> Recording:
        if problem := self.problem():
            raise UserError(problem)
        return Recording(self.path, self.view, self.fps)


@dataclass(frozen=True)
class Given:
    """One camera's recordings as the user names them."""

    pieces: Sequence[Piece]
    alone: bool  # a single file or a folder of frames
    start: float | None  # of the first, if the recorder's clock is to be corrected
    view: View
    fps: float | None
    zone: str
    folder: Path | None = None  # that holds the pieces

    def place_of(self, piece: Piece) -> dict[str, Any]:
        """The fields of a part that say which file it is in."""
        depth = len(piece.path.relative_to(self.folder).parts) + 1 if self.folder else 1
        return {"file": os.fsencode(piece.path), "size": piece.size, "depth": depth}


@dataclass
class Work:
    """One camera's parts in a run, each list in order of time."""

    done: list[Part]  # given again
    due: list[Part]


def parts_in(store: Store) -> dict[str, list[Part]]:
    """By camera, in order of time."""
    parts: dict[str, list[Part]] = {}
    for part in map(msgspec.msgpack.Decoder(Part).decode, stored_pieces(store)):
        parts.setdefault(part.camera, []).append(part)
    return parts


def keep_parts(store: Store, parts: Sequence[Part]) -> None:
    """Within a transaction."""
    for part in parts:
        put_piece(store, part.camera, part.since, part)


def plan_work(store: Store, given: Mapping[str, Given], report: Callable[[str], None]) -> dict[str, Work]:
    """The store then holds the new parts. Whatever an earlier run left unfinished is due too."""
    with store.transaction():
        work = _work(store, given, report)
        if (start := min((own.due[0].since for own in work.values() if own.due), default=None)) is not None:
            if holds_others_after(store.database, start):
                raise UserError(f"the store {store.database.name} already holds later times: give a later --start")
            note_recordings(store, start)
        if is_case(store):
            lift_camera_marks(store)
    return work


def _work(store: Store, given: Mapping[str, Given], report: Callable[[str], None]) -> dict[str, Work]:
    stored, work = parts_in(store), {}
    for camera in dict.fromkeys([*given, *stored]):
        held, again, new = stored.get(camera, []), list[Part](), list[Part]()
        if camera in given:
            held, again, new = _Camera(camera, given[camera], held, store.site.epoch, report).add()
            keep_parts(store, [*again, *new])
        unfinished = [part for part in held if part.leg is None]
        # The agent must meet the same frames as before, for the matcher to know its packets again.
        if unfinished and new and new[0].since < unfinished[-1].since:
            raise UserError(
                f"{new[0].path} comes before what an interrupted run has left of the camera {camera!r}:"
                " finish that first, by `sthog run` with --store and no source"
            )
        if missing := next((part.path for part in unfinished if not part.path.exists()), None):
            problem = f"the camera {camera!r} cannot carry on: its recording {missing} has been moved or is missing"
            if camera in given:
                raise UserError(problem)
            report(problem)
        elif camera in given or unfinished:
            work[camera] = Work([part for part in again if part.leg is not None], [*unfinished, *new])
    return work


class _Camera:
    """Fits the given pieces in among those that the case holds."""

    def __init__(self, name: str, given: Given, held: list[Part], epoch: int, report: Callable[[str], None]) -> None:
        self._name, self._given, self._held, self._epoch, self._report = name, given, list(held), epoch, report
        self._places: dict[object, list[int]] = {}
        for place, part in enumerate(held):
            for key in (*_marks(part.path, part.size, part.stamp), part.path):
                self._places.setdefault(key, []).append(place)
        self._covered = list(held)
        self._view, self._shift = self._chosen_view(), self._chosen_shift()

    def _chosen_view(self) -> View:
        """A mask is never lost for being left out of a later command."""
        given = self._given.view
        if not self._held:
            return given
        held = self._held[-1].view
        if given.rotate not in (0, held.rotate) or given.masks not in ((), held.masks):
            raise UserError(f"the case has another mask or rotation for {self._name!r}: to change it, {self._afresh}")
        return held

    def _chosen_shift(self) -> float:
        given = self._given
        if given.start is not None:
            return given.start - given.pieces[0].stamp
        return self._held[-1].shift if self._held and not given.alone else 0

    @property
    def _afresh(self) -> str:
        return f"run `sthog forget --camera {self._name}` on the case, and read it afresh"

    def add(self) -> tuple[list[Part], list[Part], list[Part]]:
        """All that were held, those of them that are given again, and the new."""
        again, new = set[int](), list[Part]()
        for piece in self._given.pieces:
            known = self._known(piece)
            has_grown = any(self._held[place].size != piece.size for place in known)
            for place in known:  # it may have moved
                self._held[place] = replace(self._held[place], **self._given.place_of(piece))
            again.update(known)
            if has_grown or not known:
                new += self._uncovered(piece)
        new.sort(key=lambda part: part.since)
        opening = [replace(part, opens=True) for part in new[:1]]
        return self._held, [self._held[place] for place in sorted(again)], [*opening, *new[1:]]

    def _known(self, piece: Piece) -> list[int]:
        by_size, by_name = (self._places.get(mark, []) for mark in _marks(piece.path, piece.size, piece.stamp))
        same = [place for place in by_size if self._is_at(place, piece)]
        if self._given.alone:  # its start is only the user's word, and tells nothing of which file it is
            return same
        known = same or [place for place in by_name if self._is_at(place, piece)]
        retimed = (
            known and self._given.start is not None and abs(self._held[known[0]].shift - self._shift) > SAME_TIME_S
        )
        if retimed or (not known and piece.path in self._places):
            raise UserError(f"the case holds {piece.path} at another time: if this one is right, {self._afresh}")
        return known

    def _is_at(self, place: int, piece: Piece) -> bool:
        """Another file of the same time and size is not this one moved, if that one is still there."""
        return self._held[place].path == piece.path or not self._held[place].path.exists()

    def _uncovered(self, piece: Piece) -> list[Part]:
        start, end = piece.start + self._shift, piece.end + self._shift
        first = bisect.bisect_right(self._covered, start, key=lambda part: part.until)
        others = self._covered[first : bisect.bisect_left(self._covered, end, key=lambda part: part.since)]
        if self._given.alone and any(min(end, o.until) - max(start, o.since) > SLIVER_S for o in others):
            raise UserError(f"the store already holds {others[0].path} for that time and camera: give a later --start")
        parts = [self._part(piece, *span) for span in _between(start, end, others)]
        if not parts:
            self._report(f"left out: {piece.path}: {others[0].path} covers the same time")
        for part in parts:
            bisect.insort(self._covered, part, key=lambda part: part.since)
        return parts

    def _part(self, piece: Piece, since: float, until: float) -> Part:
        given = self._given
        # After an erasure, the same file must not be taken for one whose packets are known.
        digest = hashlib.sha256(f"{self._name}/{since}/{piece.seconds}/{piece.size}/{self._epoch}".encode()).digest()
        return Part(
            camera=self._name,
            **given.place_of(piece),
            stamp=piece.stamp,
            shift=self._shift,
            start=piece.start + self._shift,
            end=piece.end + self._shift,
            since=since,
            until=until,
            rate=None if given.alone else piece.rate,
            fps=given.fps,
            rotate=self._view.rotate,
            masks=self._view.masks,
            zone=given.zone,
            boot=int.from_bytes(digest[:8]) >> 1,
            opens=False,
        )


def _marks(path: Path, size: int, stamp: float) -> tuple[object, object]:
    return (stamp, size), (stamp, path.name)


def _between(start: float, end: float, others: Sequence[Part]) -> Iterator[tuple[float, float]]:
    edges = [start, *(edge for other in others for edge in (other.since, other.until)), end]
    for since, until in zip(edges[::2], edges[1::2], strict=True):
        if until - since > SLIVER_S or until - since >= end - start - SAME_TIME_S:
            yield since, until
