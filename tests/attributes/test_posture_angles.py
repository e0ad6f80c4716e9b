import numpy as np
import pytest

from sthog.attributes import hog, posture
from sthog.demo.figure import SIDES, Stride, seen_from, walking


def angles(turn=0, lift=None, time=0.275, effort=0):
    joints = walking(Stride(), time, effort)
    for side, sign in SIDES.items() if lift else ():
        bone = 0.3 * np.array([sign * np.sin(np.radians(lift)), -np.cos(np.radians(lift)), 0])
        joints[f"{side} elbow"], joints[f"{side} wrist"] = (joints[f"{side} shoulder"] + n * bone for n in (1, 2))
    project = seen_from(turn, 0, (0, 0), 50)
    return posture.angles_of({name: project(point) for name, point in joints.items()})


def test_hog_agrees_with_a_plain_loop():
    window = np.random.default_rng(0).integers(0, 256, hog.WINDOW[::-1], np.uint8)
    padded, cells = np.pad(window.astype(float), 1, "edge"), np.zeros((14, 10, 9))
    for y, x in np.ndindex(window.shape):
        across, down = padded[y + 1, x + 2] - padded[y + 1, x], padded[y + 2, x + 1] - padded[y, x + 1]
        cells[y // 6, x // 6, int(np.degrees(np.arctan2(down, across)) % 180 // 20)] += np.hypot(across, down)
    blocks = np.array([cells[y : y + 3, x : x + 3].ravel() for y, x in np.ndindex(12, 8)])
    expected = blocks / np.sqrt((blocks**2).sum(1, keepdims=True) + hog.FLAT**2)
    assert (np.abs(hog.hog(window[None])[0] - expected) < 0.01).mean() > 0.99  # OpenCV's arctangent is approximate


def test_angles_are_what_their_names_say_from_front_and_back():
    for turn in (0, np.pi):
        named = dict(zip(posture.ANGLES, angles(turn, 120), strict=True))
        assert len(named) == 24
        assert (named["left_forearm_lift"], named["left_forearm_side"]) == pytest.approx((120, -60))
        assert (named["right_upper_arm_side"], named["right_upper_arm_depth"]) == pytest.approx((60, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("pose", "label"),
    [
        ({}, "standing"),
        ({"turn": np.pi / 2}, "standing"),
        ({"lift": 150}, "arms raised"),
        ({"lift": 85}, "arms spread"),
        ({"turn": np.pi / 2, "effort": 1}, "striding"),
    ],
)
def test_labels_follow_from_the_angles(pose, label):
    assert posture.label_of(angles(**pose)[None]) == label


def test_the_stick_figure_fills_its_box_and_lifts_its_hands():
    standing, reaching = (posture.stick_figure(angles(lift=lift))[..., 1] for lift in (None, 170))
    assert (standing.min(), standing.max()) == pytest.approx((-0.5, 0.5), abs=0.05)
    assert reaching.min() < -0.6
