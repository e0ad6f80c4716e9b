"""Reads labelled footage: sets of single sightings, and scenes with a MOT file beside each camera."""

import csv
import re
import unicodedata
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sthog.arrays import Floats
from sthog.errors import UserError
from sthog.local.entries import entries_in

LARGEST_FILE = 256 << 20
LONGEST_LINE_LETTERS = 4096
LABEL_SUFFIXES = (".txt", ".csv")
FLAG_WORDS = {"": True, "true": True, "false": False}
STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e", '"""')


def person_of(entry: str) -> str:
    """An entry is named PERSON_TAKE, or just PERSON."""
    return re.split(r"_|\.\w+$", entry)[0].casefold()


def is_scene(folder: Path) -> bool:
    return any(_labelled(folder).values())


def _labelled(folder: Path) -> dict[Path, Path | None]:
    """Each entry with its label file, whose name may be in any case."""
    entries, files = entries_in(folder), {path.name: path for path in sorted(folder.iterdir()) if path.is_file()}
    folded = {name.casefold(): path for name, path in files.items()}

    def label_of(video: Path) -> Path | None:
        names = [_camera_of(video) + suffix for suffix in LABEL_SUFFIXES]
        return next(filter(None, (*map(files.get, names), *(folded.get(name.casefold()) for name in names))), None)

    return {video: label_of(video) for video in entries}


def _camera_of(video: Path) -> str:
    return video.name if video.is_dir() else video.stem


def read_scene(folder: Path) -> dict[str, tuple[Path, Floats]]:
    """Each camera's source and its truth."""
    scene = {}
    for video, label in _labelled(folder).items():
        if not label:
            raise UserError(f"{video} has no labels: they belong in {_camera_of(video)}.txt beside it")
        scene[_camera_of(video)] = (video, read_mot(label))
    return scene


def read_mot(path: Path) -> Floats:
    """Rows of frame, person, left, top, width and height, as trackers write them or a spreadsheet saves them.

    A seventh column is 1, or 0 for a box that is neither a hit nor a miss.
    """
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is over {LARGEST_FILE >> 20} MB")
    used = {column for cells in _lines(path) for column, cell in enumerate(cells) if cell}
    values, begun = array("d"), False
    for number, line in enumerate(_lines(path), 1):
        cells = [cell for column, cell in enumerate(line) if column in used]
        if any(cells) and not cells[0].startswith("#") and (begun or _is_data(cells, path, number)):
            row, begun = _numbers(cells, f"{path}, line {number}"), True
            values.extend((*row, _counts(cells, f"{path}, line {number}"), number))
    if not values:
        raise UserError(f"{path} holds no rows of frame, person, left, top, width, height")
    return _once_each(np.frombuffer(values).reshape(-1, 8), path)


def _lines(path: Path) -> Iterator[list[str]]:
    """Each line's cells."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line in file:
                plain = (
                    unicodedata.normalize("NFKC", line[:LONGEST_LINE_LETTERS]).translate(STRAIGHT_QUOTES).strip(" \n")
                )
                separator = next((mark for mark in ";\t,|" if mark in plain), " ")
                yield [
                    cell.strip() for cell in next(csv.reader([plain], delimiter=separator, skipinitialspace=True), [])
                ]
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text") from None


def _once_each(numbered: Floats, path: Path) -> Floats:
    """Without the repeated rows, and without the last column, which is each row's line."""
    order = np.lexsort((numbered[:, 1], numbered[:, 0]))
    order = order[numbered[order, 6] == 1]  # boxes to ignore may share a number
    again = ~np.diff(numbered[order, :2], axis=0).any(1)
    earlier, repeats = order[:-1][again], order[1:][again]
    if len(clashes := repeats[(numbered[earlier, :6] != numbered[repeats, :6]).any(1)]):
        frame, person, *_, line = numbered[clashes.min()]
        raise UserError(f"{path}, line {line:.0f}: person {person:g} has two boxes in frame {frame:g}")
    return np.delete(numbered[:, :7], repeats, axis=0)


def _counts(cells: list[str], where: str) -> bool:
    """MOT's seventh column is 0 for a box to leave out."""
    flag = "".join(cells[6:7]).lower().replace(",", ".")
    try:
        return FLAG_WORDS[flag] if flag in FLAG_WORDS else float(flag) != 0
    except ValueError:
        raise UserError(f"{where}: the seventh column must be a number, which is 0 for a box to leave out") from None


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
