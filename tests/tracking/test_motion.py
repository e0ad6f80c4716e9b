import cv2
import numpy as np
import pytest

from sthog.tracking.background import Background
from sthog.tracking.motion import MotionGate
from sthog.video.frame import Frame
from tests.support import troubles

STREET = troubles.street()


def frame(picture, time=0):
    return Frame.from_bgr(time, 1, picture)


def with_someone(x, height=32):
    return cv2.rectangle(STREET.copy(), (x, 100, height // 3, height), (10, 10, 10), cv2.FILLED)


@pytest.mark.parametrize("trouble", [troubles.steady, troubles.noise, troubles.exposure])
def test_the_gate_stays_shut_on_an_empty_scene_and_opens_for_the_smallest_person(trouble):
    gate = MotionGate(frame(STREET))
    assert not any(gate.is_open(frame(trouble(STREET, time))) for time in np.arange(0, 2, 0.13))
    assert gate.is_open(frame(trouble(with_someone(100), 0.3)))


def test_the_slowest_movement_adds_up_until_the_picture_is_searched():
    gate = MotionGate(frame(with_someone(100, 60)))
    opened = [gate.is_open(frame(with_someone(100 + step, 60))) for step in range(10)]
    assert (opened[1], opened[-1]) == (False, True)
    assert (gate.is_unexplained([]), gate.is_unexplained([(109, 100, 129, 160)])) == (True, False)
    gate.searched()
    assert not gate.is_open(frame(with_someone(109, 60)))


def test_black_bars_are_not_in_use_but_a_blank_picture_is():
    barred = cv2.copyMakeBorder(STREET, 0, 0, 160, 80, cv2.BORDER_CONSTANT)
    left, top, right, bottom = MotionGate(frame(barred)).in_use()
    assert (140 < left <= 160, top, 480 <= right < 500, bottom) == (True, 0, True, 240)
    assert MotionGate(frame(barred * 0)).in_use() == (0, 0, 560, 240)


@pytest.mark.parametrize("trouble", [troubles.exposure, troubles.sway, troubles.bump])
def test_the_background_keeps_in_step_with_the_camera_even_behind_someone(trouble):
    background, box = Background(frame(STREET)), (100, 100, 140, 200)
    for time in np.arange(0.1, 2.35, 0.1):
        background.follow(frame(trouble(with_someone(110, 80), time), time), [box])
    truth, first = frame(trouble(STREET, time)).y, frame(STREET).y
    kept, stale = (cv2.absdiff(plane, truth)[105:165, 110:135].mean() for plane in (background.y, first))
    assert kept < stale / 2


def test_a_large_person_is_not_taken_for_a_moving_camera():
    background = Background(frame(with_someone(0, 140)))
    assert {background.follow(frame(with_someone(9 * n, 140), n / 10), []) for n in range(20)} == {(0, 0)}
