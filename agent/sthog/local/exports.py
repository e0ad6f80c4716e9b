"""Looks at what is given as a camera's recordings before any work, and says what time they cover."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from sthog.errors import UserError
from sthog.local.parts import Given, Part
from sthog.progress import Progress
from sthog.video.names import time_in_name, time_in_path
from sthog.video.pieces import files_in, piece_of, read_pieces
from sthog.video.recording import PICTURE_SUFFIXES, Recording
from sthog.video.view import View

PICTURES_A_PIECE = 2  # more than a recorder saves as thumbnails
GAP_S = 1.0  # names tell the time no closer
SHOWN_GAPS = 20


def look_at(
    path: Path,
    view: View,
    fps: float | None,
    zone: ZoneInfo,
    starts: tuple[float | None, float],
    report: Callable[[str], None],
    *,
    progress_bar: bool,
) -> Given:
    """`starts` are the camera's own, if it has one, and that of all single files."""
    own_start, common_start = starts
    files = files_in(path, report) if path.is_dir() else []
    if files and not _holds_frames(path, files):
        with Progress(files, path.name, unit="file", disable=None if progress_bar else True) as counted:
            pieces = read_pieces(counted, zone, fps, report, own_start)
        if pieces:
            return Given(pieces, False, own_start, view, fps, zone.key, Path(os.path.abspath(path)))
        if pieces is not None and not _holds_pictures(path):
            raise UserError(f"{path} holds no video that can be read and whose start is known")
    if path.is_dir() and not _holds_pictures(path):
        raise UserError(f"{path} holds no pictures and no videos")
    piece = piece_of(Recording(path, view, fps), common_start if own_start is None else own_start)
    return Given([piece], True, None, view, fps, zone.key)


def _pictures(folder: Path) -> Iterator[Path]:
    return (path for path in folder.iterdir() if path.suffix.lower() in PICTURE_SUFFIXES)


def _holds_pictures(folder: Path) -> bool:
    return any(_pictures(folder))


def _holds_frames(folder: Path, files: Sequence[Path]) -> bool:
    """A folder of frames may hold a stray video too."""
    many = sum(1 for _ in _pictures(folder)) > PICTURES_A_PIECE * len(files)
    return many and not any(time_in_name(file.name) or time_in_path(file) for file in files)


def spans(camera: str, parts: Sequence[Part], zone: ZoneInfo, *, to_be_read: bool = True) -> Iterator[str]:
    """Lines for people to read: the time that the camera's recordings cover, and its gaps."""
    if not parts:
        return

    def shown(time: float) -> str:
        return f"{datetime.fromtimestamp(round(time), zone):%Y-%m-%d %H:%M:%S}"

    gaps = [(a.until, b.since) for a, b in itertools.pairwise(parts) if b.since - a.until >= GAP_S]
    files, read = len({part.file for part in parts}), len({part.file for part in parts if part.leg is not None})
    counts = [
        f"{_length(sum(part.until - part.since for part in parts))} of video",
        f"{files} piece{'s' * (files != 1)}" + f" ({read} read already)" * bool(read and to_be_read),
        f"{len(gaps) or 'no'} gap{'s' * (len(gaps) != 1)}",
    ]
    yield f"{camera}: {shown(parts[0].since)} to {shown(parts[-1].until)} ({zone.key}), {', '.join(counts)}"
    for since, until in sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[:SHOWN_GAPS]):
        yield f"  gap of {_length(until - since)} from {shown(since)} to {shown(until)}"
    if len(gaps) > SHOWN_GAPS:
        yield f"  and {len(gaps) - SHOWN_GAPS} shorter gaps"


def _length(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
