"""A folder of one camera's video as a recorder exports it: which files are pieces, and when each starts."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from sthog.errors import UserError
from sthog.localtime import instant
from sthog.video.names import time_in_name, time_in_path
from sthog.video.recording import PICTURE_SUFFIXES, Recording, pictures_in
from sthog.video.view import View

# One of these that cannot be read is damaged. Any other file is tried too, since recorders make up their own endings.
VIDEO_SUFFIX = re.compile(
    r"(?i)\.(h?26[45]|3gp|asf|avi|dav|flv|hevc|m2ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|m?ts|ps|webm|wmv)"
)
OTHER_SUFFIX = re.compile(r"(?i)\.(csv|db|dll|exe|gif|html?|ico|idx|ini|json|log|m3u8|pdf|txt|xml|zip)")
CLUTTER = ("__macosx", "@eadir", "$recycle.bin", "system volume information")
MOST_FILES = 200_000  # in one camera's folder
NAMED_TO_S = 0.99  # a name drops the fraction of its second, so a shorter overlap is none
COUNTER_S = 3  # a piece this long is not followed by another one second after its start
UNSET_CLOCK_YEAR = 1980  # a container's time from before this is a default


@dataclass(frozen=True)
class Piece:
    """One file of video on the site's clock."""

    path: Path
    size: int
    seconds: float
    rate: float  # frames a second
    stamp: float  # its start by the recorder's clock
    start: float

    @property
    def end(self) -> float:
        return self.start + self.seconds


@dataclass
class _Probed:
    piece: Piece
    named: datetime | None
    by_folder: datetime | None
    created: datetime | None


def files_in(folder: Path, report: Callable[[str], None]) -> list[Path]:
    """All below the folder that may be video."""
    found: list[Path] = []
    walked: set[str] = set()
    steps = os.walk(folder, onerror=lambda e: report(f"{e.filename} cannot be read: {e.strerror}"), followlinks=True)
    for parent, folders, names in steps:
        if (real := os.path.realpath(parent)) in walked:
            folders.clear()
            continue
        walked.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name.lower() not in CLUTTER)
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if _may_be_video(path)]
        if len(found) > MOST_FILES:
            raise UserError(f"{folder} holds over {MOST_FILES:,} files: give a part of it, and add the rest afterwards")
    return found


def _may_be_video(path: Path) -> bool:
    if path.suffix.lower() in PICTURE_SUFFIXES or OTHER_SUFFIX.fullmatch(path.suffix):
        return False
    return path.is_file() or not path.exists()  # a broken link is worth reporting; a pipe would never end


def piece_of(recording: Recording, start: float) -> Piece:
    path = Path(os.path.abspath(recording.path))
    size = sum(file.stat().st_size for file in (pictures_in(path) if path.is_dir() else [path]))
    return Piece(path, size, recording.seconds, recording.rate, start, start)


def read_pieces(
    files: Iterable[Path], zone: ZoneInfo, fps: float | None, report: Callable[[str], None], start: float | None = None
) -> list[Piece] | None:
    """In order, by the recorder's clock; or None if no file is video. One alone that tells no time is at `start`.

    A file that is damaged, or whose time is unknown or ambiguous, is reported and left out.
    """
    probed, any_video = [], False
    for path in files:
        try:
            recording = Recording(path, View(), fps)
            any_video = True
            probed.append(_probe(recording))
        except (UserError, OSError) as error:
            if VIDEO_SUFFIX.fullmatch(path.suffix):
                any_video = True
                report(f"left out: {error}")
    _drop_counters(probed)
    pieces = []
    for each in probed:
        try:
            stamp = _stamp(each, zone, start if len(probed) == 1 else None)
            pieces.append(replace(each.piece, stamp=stamp, start=stamp))
        except UserError as error:
            report(f"left out: {each.piece.path}: {error}")
    pieces.sort(key=lambda piece: (piece.start, -piece.seconds, len(piece.path.name), piece.path))  # copies last
    return list(_joined(pieces)) if any_video else None


def _probe(recording: Recording) -> _Probed:
    piece, created = piece_of(recording, 0), recording.created
    if created and created.year < UNSET_CLOCK_YEAR:
        created = None
    return _Probed(piece, time_in_name(piece.path.name), time_in_path(piece.path), created)


def _drop_counters(probed: list[_Probed]) -> None:
    """000001.mp4 and 000002.mp4 are not the first seconds of their folder's day."""
    timed = sorted((each.by_folder, place) for place, each in enumerate(probed) if each.by_folder and not each.named)
    counting = {
        probed[place].piece.path.parent
        for (first, place), (second, _) in itertools.pairwise(timed)
        if (second - first).total_seconds() == 1 and probed[place].piece.seconds > COUNTER_S
    }
    for each in probed:
        if each.piece.path.parent in counting:
            each.by_folder = None


def _stamp(probed: _Probed, zone: ZoneInfo, otherwise: float | None) -> float:
    if written := probed.named or probed.by_folder or probed.created:
        return instant(written, zone)
    if otherwise is None:
        raise UserError("neither its name, its folders nor its container tell when it starts")
    return otherwise


def _joined(pieces: list[Piece]) -> Iterator[Piece]:
    before = None
    for piece in pieces:
        if before and before.stamp < piece.stamp and piece.stamp % 1 == 0 and 0 < before.end - piece.start < NAMED_TO_S:
            piece = replace(piece, start=before.end)
        before = piece if not before or piece.end > before.end else before
        yield piece
