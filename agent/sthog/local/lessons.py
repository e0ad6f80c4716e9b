"""Trains an attribute's model on a user's own clips, which are watched just as the agent will watch the camera."""

import collections
import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.attributes.activity import ActivityModel
from sthog.attributes.posture import ANGLES, PostureModel, describe
from sthog.attributes.stored import LABEL
from sthog.attributes.watcher import UNITS, Attributes, Bursts, Watcher, is_whole_person, posture_window
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.learn import activity, posture
from sthog.local.entries import entries_in
from sthog.local.labels import person_of
from sthog.models import builtin
from sthog.progress import Progress
from sthog.tracking.detector import Detector
from sthog.tracking.track import Track
from sthog.video.frame import Frame
from sthog.video.recording import Recording
from sthog.video.view import View

MOST_EXAMPLES, MOST_WINDOWS = 4000, 20_000  # beyond these, fitting takes more memory than it is worth


class Lesson(NamedTuple):
    label: str
    clip: Recording


def lessons_in(folder: Path, fps: float) -> list[Lesson]:
    """From FOLDER/LABEL/CLIP. Every clip is opened now, so that a bad one fails before any work."""
    entries = entries_in(folder)
    for entry in entries:
        if not entry.is_dir():
            raise UserError(f"{entry} has no label: put it in a folder named for what it shows")
        if not LABEL.fullmatch(entry.name):
            raise UserError(f"{entry} cannot name a label: use up to 48 letters, digits, spaces, dots and dashes")
    if len(entries) < 2:
        raise UserError(f"{folder} needs a folder for each of at least two labels")
    return [Lesson(entry.name, Recording(clip, View(), fps)) for entry in entries for clip in entries_in(entry)]


class _Keeper(Watcher):
    """Keeps all that a watcher would look at."""

    def __init__(self) -> None:
        super().__init__(None, None)
        self.bursts, self.windows, self.confirmed = Bursts(None), dict[int, Pixels](), False

    def observe(self, frame: Frame, track: Track, background: Pixels, *, clear: bool) -> None:
        clear, self.confirmed = clear and is_whole_person(frame, track), track.confirmed
        self.bursts.observe(frame, track, clear=clear)
        if clear:
            self.windows[frame.number] = posture_window(frame.y, background, track.box)


class _Keepers(Attributes):
    def __init__(self) -> None:
        self.made: list[_Keeper] = []

    def watcher(self) -> Watcher:
        self.made.append(_Keeper())
        return self.made[-1]


def _people(clip: Recording, detector: Detector) -> list[_Keeper]:
    keepers = _Keepers()
    agent = Agent(detector, Describer((), None), keepers, updates=False)
    for frame in clip:
        agent.feed(frame)
    return [keeper for keeper in keepers.made if keeper.confirmed]


def _progress(lessons: Sequence[Lesson]) -> Iterator[Lesson]:
    yield from Progress(lessons, "watching", unit="clip")


def _counted(lessons: Sequence[Lesson], labels: Sequence[str]) -> dict[str, int]:
    if unseen := sorted({lesson.label for lesson in lessons} - set(labels)):
        raise UserError(f"no clip of {unseen[0]!r} shows a whole person in clear view for long enough")
    return collections.Counter(labels)


def train_activity(lessons: Sequence[Lesson], detector: Detector) -> tuple[ActivityModel, dict[str, int]]:
    """Also returns how many examples each label gave. Everyone in a clip is taken to do what its label says."""
    examples = []
    for label, clip in _progress(lessons):
        for units in (person.bursts.units() for person in _people(clip, detector)):
            stretches = [units[first : first + length] for first in range(0, len(units), 3) for length in (2, UNITS)]
            examples += [activity.Example(label, person_of(clip.path.name), stretch) for stretch in stretches]
    examples = examples[:: len(examples) // MOST_EXAMPLES + 1]
    counts = _counted(lessons, [example.label for example in examples])
    return activity.fit(examples), counts


def _fit_posture(windows: Sequence[Pixels], targets: Floats) -> tuple[Floats, Floats]:
    step = len(windows) // MOST_WINDOWS + 1
    return posture.fit(np.vstack([describe(window[None]) for window in windows[::step]]), targets[::step])


def train_posture_labels(lessons: Sequence[Lesson], detector: Detector) -> tuple[PostureModel, dict[str, int]]:
    """The labels are the user's; the angles, and so the stick figure, stay the built-in model's."""
    windows, labels = [], []
    for label, clip in _progress(lessons):
        seen = [window for person in _people(clip, detector) for window in person.windows.values()]
        windows += seen
        labels += [label] * len(seen)
    counts, given = _counted(lessons, labels), PostureModel.load(builtin("posture.npz"))
    weights, biases = _fit_posture(windows, np.equal.outer(labels, sorted(counts)).astype(float))
    return PostureModel(sorted(counts), np.hstack([given.weights, weights]), np.hstack([given.biases, biases])), counts


def angle_tables(folder: Path) -> dict[Path, Path]:
    """The clips of a folder that have a table of angles beside them."""
    tables = {clip: clip.with_name(f"{clip.name if clip.is_dir() else clip.stem}.csv") for clip in entries_in(folder)}
    missing = [clip for clip, table in tables.items() if not table.is_file()]
    if 0 < len(missing) < len(tables):
        raise UserError(f"{missing[0]} has no angles: they belong in {tables[missing[0]].name} beside it")
    return {} if missing else tables


def read_angles(path: Path) -> dict[int, Floats]:
    """Rows of a frame number and ANGLES, as a spreadsheet saves them. A heading may give the columns another order."""
    content, columns = path.read_bytes(), ["frame", *ANGLES]
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    if "\0" in text:
        raise UserError(f"{path} is not text: save it as CSV")
    rows, order = dict[int, Floats](), list(range(len(columns)))
    for number, line in enumerate(text.splitlines(), 1):
        separator, where = next((mark for mark in ";\t," if mark in line), " "), f"{path}, line {number}"
        cells = [
            re.sub(r"\s+", "_", cell.strip().lower()) for cell in next(csv.reader([line], delimiter=separator), [])
        ]
        if not any(cells) or cells[0].startswith(("#", "sep=")):
            continue
        if not rows and "frame" in cells:
            if absent := [name for name in columns if name not in cells]:
                raise UserError(f"{where}: the heading lacks the column {absent[0]}")
            order = [cells.index(name) for name in columns]
            continue
        try:
            frame, *angles = (float(cells[place].replace(",", ".")) for place in order)
        except (ValueError, IndexError):
            raise UserError(f"{where}: expected a frame number and {len(ANGLES)} angles") from None
        if not (frame >= 1 and frame % 1 == 0 and all(abs(angle) <= 180 for angle in angles)) or frame in rows:
            raise UserError(f"{where}: frames count from 1 and come once, and angles lie between -180 and 180")
        rows[int(frame)] = np.array(angles)
    if not rows:
        raise UserError(f"{path} holds no angles")
    return rows


def train_posture_angles(
    tables: dict[Path, Path], detector: Detector, fps: float
) -> tuple[PostureModel, dict[str, int]]:
    """The angles are those of the person who is longest in the clip."""
    given = [(Recording(clip, View(), fps), read_angles(table)) for clip, table in tables.items()]
    windows, targets = [], []
    for clip, angles in Progress(given, "watching", unit="clip"):
        person = max((person.windows for person in _people(clip, detector)), key=len, default={})
        numbers = sorted(person.keys() & angles.keys())
        windows += [person[number] for number in numbers]
        targets += [angles[number] for number in numbers]
    if len(windows) < 10:
        raise UserError(f"only {len(windows)} frames have both angles and a person in clear view; 10 is the least")
    return PostureModel([], *_fit_posture(windows, np.array(targets))), {"frames with angles": len(windows)}
