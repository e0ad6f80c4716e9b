import itertools

import numpy as np
import pytest

from sthog.arrays import overlap
from sthog.tracking.detector import load_detector
from sthog.tracking.motion import Grid
from sthog.tracking.scans import Scan
from sthog.tracking.sheet import CELL_PX, Sheet
from sthog.tracking.windows import windows
from sthog.video.recording import Recording
from sthog.video.view import View

WHOLE, GRID = Scan((0, 0, 770, 578), 0.5), Grid((770, 578))
STILL = np.zeros(GRID.size[::-1], np.uint8)


def holds(window, box):
    return window[0] <= box[0] and window[1] <= box[1] and window[2] >= box[2] and window[3] >= box[3]


def are_apart(regions):
    pairs = itertools.combinations(regions, 2)
    return all(min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1]) for a, b in pairs)


@pytest.mark.parametrize("seed", range(40))
def test_windows_hold_every_track_and_change_and_fit_on_their_sheet(seed):
    random, changed = np.random.default_rng(seed), STILL.copy()
    corners = random.uniform((-20, -40), (750, 550), (random.integers(9), 2))
    boxes = [(x, y, x + 30, y + 80) for x, y in corners.tolist()]
    cells = random.integers(0, np.subtract(GRID.size, 2), (random.integers(1, 5), 2)).tolist()
    for column, row in cells:
        changed[row : row + 2, column : column + 2] = 1
    found = windows(WHOLE, boxes, changed, GRID)
    for box in [*boxes, *((4 * column, 4 * row, 4 * column + 8, 4 * row + 8) for column, row in cells)]:
        assert any(holds(window, np.clip(box, 0, WHOLE.region[2:] * 2)) for window in found)
    sheet = Sheet.of(WHOLE._replace(windows=found))
    assert are_apart(found) and are_apart(sheet.places)
    assert all(holds(WHOLE.region, window) for window in found)
    assert all(holds((0, 0, *sheet.size), place) for place in sheet.places)
    assert not np.mod(sheet.size, CELL_PX).any() and np.prod(sheet.size) < WHOLE.area_px


def test_a_still_and_empty_picture_has_no_windows():
    assert windows(WHOLE, [], STILL, GRID) == []


def test_people_are_found_in_their_windows_as_in_the_whole_picture(data):
    frame = next(itertools.islice(Recording(data / "scenes/pets-two-views/view1.mp4", View()), 150, None))
    detector, scan, grid = load_detector(), Scan((0, 0, *frame.size), 0.55), Grid(frame.size)
    people = (found := detector(frame, [scan]))[found[:, 4] > 0.6, :4]
    scan = scan._replace(windows=windows(scan, people.tolist(), STILL, grid))
    again = detector(frame, [scan])
    assert len(people) >= 4 and np.prod(Sheet.of(scan).size) < scan.area_px / 2
    assert overlap(people, again[again[:, 4] > 0.5, :4])[0].max(1).min() > 0.7
    assert not len(detector(frame, [scan._replace(windows=[])]))
