import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.tracking.scans import Planner, Scales

SCALES, HD = Scales(), (0, 0, 1920, 1080)


def taught(height):
    planner = Planner()
    for time in range(-200, 20):
        planner.learn(time, [(0, 0, height / 3, height), (0, 0, height, 3 * height)])
    return planner


def test_the_whole_picture_is_seen_at_the_scale_of_the_smaller_people():
    (scan,) = taught(200).scans(20, HD, unexplained=False)
    assert (scan.region, scan.scale) == (HD, pytest.approx(SCALES.person_px / 200))


def test_a_first_large_person_does_not_hide_the_small_ones_for_good():
    planner = Planner()
    before = planner.scans(0, HD, unexplained=False)[0].scale
    planner.learn(0, [(0, 0, 300, 900)])
    assert planner.scans(1, HD, unexplained=False)[0].scale == pytest.approx(before, rel=0.01)


@given(st.integers(32, 4000), st.integers(32, 3000), st.floats(20, 2000), st.floats(0, 1), st.floats(0, 1))
def test_unexplained_movement_leads_to_a_scan_that_holds_the_smallest_person_anywhere(width, height, usual, x, y):
    planner, left, top = taught(usual), x * (width - 14), y * (height - 32)
    scans = [
        s for time in np.arange(20, 60, 0.05) for s in planner.scans(time, (0, 0, width, height), unexplained=True)
    ]
    assert max(scan.area_px for scan in scans) < 1.05 * SCALES.most_area_px
    assert any(
        32 * scale >= SCALES.least_px - 1e-6 and tallest >= 32 and x0 <= left <= x1 - 14 and y0 <= top <= y1 - 32
        for (x0, y0, x1, y1), scale, tallest, _ in scans
    )


def test_movement_that_is_never_anyone_is_looked_at_closely_less_and_less():
    planner = taught(90)
    extra = [len(planner.scans(time, (0, 0, 640, 360), unexplained=True)) - 1 for time in np.arange(20, 100, 0.25)]
    assert sum(extra[:16]) >= 3
    assert sum(extra[-160:]) <= 6


def test_someone_small_is_followed_closely_until_they_have_gone():
    planner = taught(200)
    planner.scans(20, HD, unexplained=False)
    planner.follow(22, (1000, 100, 1014, 136))
    _, close = planner.scans(21, HD, unexplained=False)
    left, top, right, bottom = close.region
    assert (left < 980, right > 1034, top < 80, bottom > 156, close.scale) == (True, True, True, True, 1)
    assert len(planner.scans(23, HD, unexplained=False)) == 1
