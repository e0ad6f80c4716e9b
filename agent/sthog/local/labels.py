"""Reads labelled footage: sets of single sightings, and scenes with a MOT file beside each camera."""

import csv
import re
import unicodedata
from pathlib import Path

import numpy as np

from sthog.arrays import Floats
from sthog.errors import UserError
from sthog.local.entries import entries_in

LARGEST_FILE = 256 << 20


def person_of(entry: str) -> str:
    """An entry is named PERSON_TAKE, or just PERSON."""
    return re.split(r"_|\.\w+$", entry)[0].casefold()


def is_scene(folder: Path) -> bool:
    return any(_label_of(entry) for entry in entries_in(folder))


def _label_of(video: Path) -> Path | None:
    stem = video.name if video.is_dir() else video.stem
    return next((path for suffix in (".txt", ".csv") if (path := video.with_name(stem + suffix)).is_file()), None)


def read_scene(folder: Path) -> dict[str, tuple[Path, Floats]]:
    """Each camera's source and its truth."""
    scene = {}
    for video in entries_in(folder):
        if not (label := _label_of(video)):
            raise UserError(f"{video} has no labels: they belong in {video.stem}.txt beside it")
        scene[label.stem] = (video, read_mot(label))
    return scene


def read_mot(path: Path) -> Floats:
    """Rows of frame, person, left, top, width and height, as trackers write them or a spreadsheet saves them."""
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is over {LARGEST_FILE >> 20} MB")
    try:
        lines = unicodedata.normalize("NFKC", path.read_text("utf-8-sig")).splitlines()
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
    rows: dict[tuple[float, ...], list[float]] = {}
    for number, cells in enumerate(_table(lines), 1):
        if not any(cells) or cells[0].startswith("#") or (not rows and not _is_data(cells, path, number)):
            continue
        row = _numbers(cells, f"{path}, line {number}")
        counts = cells[6:7] not in (["0"], ["0.0"])  # MOT's flag for a box to leave out
        if counts and rows.setdefault(tuple(row[:2]), row) != row:
            raise UserError(f"{path}, line {number}: person {row[1]:g} has two boxes in frame {row[0]:g}")
    if not rows:
        raise UserError(f"{path} holds no rows of frame, person, left, top, width, height")
    return np.array(list(rows.values())).reshape(-1, 6)


def _table(lines: list[str]) -> list[list[str]]:
    """Each line's cells, without the columns that are empty throughout."""
    table = []
    for line in lines:
        separator = next((mark for mark in ";\t,|" if mark in line), " ")
        cells = next(csv.reader([line.strip(" ")[:4096]], delimiter=separator, skipinitialspace=True), [])
        table.append([cell.strip() for cell in cells])
    used = {column for cells in table for column, cell in enumerate(cells) if cell}
    return [[cell for column, cell in enumerate(cells) if column in used] for cells in table]


def _is_data(cells: list[str], path: Path, number: int) -> bool:
    """A title or a heading may come first, but a heading must not announce other columns."""
    if re.match(r"[-+]?\.?\d", cells[0]) and len(cells) > 1:
        return True
    starts = ("frame", "id|person|track", "(bb.?)?(left|x)", "(bb.?)?(top|y)", "(bb.?)?w", "(bb.?)?h")
    named = [cell.lower() for cell in cells if cell]
    if (
        len(named) >= 6
        and any("frame" in cell for cell in named)
        and not all(map(re.match, starts, map(str.lower, cells)))
    ):
        raise UserError(f"{path}, line {number}: the columns must be frame, person, left, top, width, height")
    return False


def _numbers(cells: list[str], where: str) -> list[float]:
    try:
        row = [float(cell.replace(",", ".")) for cell in cells[:6]]
    except ValueError:
        row = []
    if any(re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in cells[:6]):
        raise UserError(f"{where}: it is unclear whether a comma marks thousands or decimals; save plain numbers")
    if len(row) < 6 or not np.isfinite(row).all():
        raise UserError(f"{where}: expected the numbers frame, person, left, top, width, height")
    if row[0] < 1 or row[0] % 1 or row[1] < 0 or row[1] % 1 or min(row[4:]) <= 0:
        raise UserError(f"{where}: frames count from 1, people are whole numbers, and sizes are above 0")
    return row
