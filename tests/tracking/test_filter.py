import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.tracking.filter import BoxFilter


def box_at(x, top=50, height=100):
    return x - 0.2 * height, top, x + 0.2 * height, top + height


def followed(boxes, step_s=0.25):
    kalman = BoxFilter(0, boxes[0])
    for number, box in enumerate(boxes[1:], 1):
        kalman.predict(number * step_s)
        kalman.correct(box)
    return kalman


@pytest.mark.parametrize("step_s", [0.08, 0.33])
def test_a_walker_is_carried_through_a_second_unseen_at_any_rate(step_s):
    times, rng = np.arange(0, 3, step_s), np.random.default_rng(0)
    kalman = followed([box_at(80 * time + rng.normal(0, 2)) for time in times], step_s)
    seen_sigma = kalman.x.sigma
    kalman.predict(times[-1] + 1)
    assert kalman.box == pytest.approx(box_at(80 * (times[-1] + 1)), abs=12)
    assert kalman.x.sigma > 3 * seen_sigma


def test_hidden_legs_move_the_head_not_at_all_and_the_feet_little():
    _, top, _, bottom = followed([box_at(0)] * 12 + [(-20, 50, 20, 100)]).box
    assert top == pytest.approx(50)
    assert bottom > 143


@given(st.floats(0.1, 20), st.lists(st.tuples(st.floats(-300, 300), st.floats(20, 400)), min_size=2, max_size=12))
def test_the_size_of_the_picture_changes_nothing_and_a_box_never_turns_inside_out(scale, places):
    plain, scaled = (followed([box_at(s * x, s * 50, s * height) for x, height in places]) for s in (1, scale))
    assert scaled.box == pytest.approx(np.multiply(plain.box, scale), rel=1e-6, abs=1e-6)
    plain.predict(60)
    assert plain.box[3] > plain.box[1]
