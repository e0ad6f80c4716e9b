"""On real footage, spoiled from its 30th second."""

import functools
import itertools

import cv2
import numpy as np
import pytest

from sthog.edge.lens import LensWatch
from sthog.video.frame import Frame
from sthog.video.recording import Recording
from sthog.video.view import View, parse_masks
from tools.footage import data

pytestmark = pytest.mark.usefixtures("data")
SPOILED_AT_S, STEP_S = 30, 2
VIDEOS = [
    "pets-two-views/*1.mp4",
    *(pytest.param(f"{name}/*.mp4", marks=pytest.mark.slow) for name in ("terrace", "shopfront")),
]


@functools.cache
def pictures(pattern):
    taken = itertools.groupby(Recording(min((data() / "scenes").glob(pattern)), View()), lambda f: f.time // STEP_S)
    return [next(frames).y.copy() for _, frames in itertools.islice(taken, 60)]


def findings(pattern, spoil, seconds=60, masks=""):
    """The problem at each step from the spoiling on. The camera adds noise and a caption."""
    watch, view, rng, said = LensWatch(), View(masks=parse_masks(masks)), np.random.default_rng(0), []
    noise = rng.normal(0, 2, (7, *pictures(pattern)[0].shape)).astype(np.float32)
    for step, y in zip(range((SPOILED_AT_S + seconds) // STEP_S), itertools.cycle(pictures(pattern))):
        since = step * STEP_S - SPOILED_AT_S
        y = ((spoil(y, since) if since >= 0 else y) + noise[step % 7]).clip(0, 255).astype(np.uint8)
        cv2.putText(y, "2000-01-01 12:00 Door", (10, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 235, 2)
        watch.observe(view.apply(Frame(step * STEP_S, step, y, y[::2, ::2], y[::2, ::2])))
        said.append(watch.problem)
    return said


def moved(y, across=0.0, down=0.0, degrees=0.0, zoom=1.0):
    height, width = y.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += across * width, down * width
    return cv2.warpAffine(y, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def dimmed(y, share):
    return 16 + (y.astype(np.float32) - 16) * share


def crowded(y, since):
    """Copies of the middle of the picture mill about over its lower two thirds."""
    y, rng, (height, width) = y.copy(), np.random.default_rng(since), y.shape
    body = y[height // 3 : 2 * height // 3, width // 2 : width // 2 + width // 12].copy()
    for _ in range(60):
        top, left = rng.integers(height // 4, height - len(body)), rng.integers(width - body.shape[1])
        y[top : top + len(body), left : left + body.shape[1]] = body * rng.uniform(0.2, 1)
    return y


FAULTS = {
    "black cloth": ("covered", lambda y, _: np.full_like(y, 20)),
    "paper": ("covered", lambda y, _: np.linspace(150, 220, y.shape[1]) + 0 * y),
    "out of focus": ("blurred", lambda y, _: cv2.GaussianBlur(y, (0, 0), y.shape[1] / 200)),
    "smeared": ("blurred", lambda y, _: cv2.blur(y, (y.shape[1] // 16,) * 2)),
    "nudged": ("moved", lambda y, _: moved(y, across=0.025)),
    "drooped": ("moved", lambda y, _: moved(y, down=-0.025)),
    "swung": ("moved", lambda y, _: moved(y, across=0.3)),
    "twisted": ("moved", lambda y, _: moved(y, degrees=8)),
    "zoomed": ("moved", lambda y, _: moved(y, zoom=1.2)),
}
HARMLESS = {
    "nothing": lambda y, _: y,
    "nightfall": lambda y, since: dimmed(y, 0.5 ** (since / 20)),
    "lights dimmed": lambda y, _: dimmed(y, 0.15),
    "other light": lambda y, _: 255 * (y / 255) ** 2 * np.linspace(0.3, 1.2, len(y))[:, None],
    "crowd": crowded,
    "slight shift": lambda y, _: moved(y, across=0.015),
    "wind": lambda y, since: moved(y, across=0.03 * np.sin(since)),
    "knocked and put back": lambda y, since: moved(y, across=0.1 * (since < 15)),
}


@pytest.mark.parametrize("video", VIDEOS)
@pytest.mark.parametrize("masks", ["", pytest.param("0,0,0.3,0.5", marks=pytest.mark.slow)])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_within_a_minute(video, fault, masks):
    word, spoil = FAULTS[fault]
    problem = findings(video, spoil, masks=masks)[-1] or ""
    assert word in problem
    assert "masks" in problem


@pytest.mark.slow
@pytest.mark.parametrize("video", VIDEOS)
@pytest.mark.parametrize("change", HARMLESS)
def test_light_crowds_and_wind_are_no_fault(video, change):
    assert set(findings(video, HARMLESS[change], 240)) == {None}


@pytest.mark.slow
@pytest.mark.parametrize("video", VIDEOS)
def test_a_view_that_creeps_is_noticed_and_a_wiped_lens_is_well_again(video):
    assert "moved" in findings(video, lambda y, since: moved(y, across=since / 10_000), 320)[-1]
    said = findings(video, lambda y, since: y * (since > 60), 90)
    assert any(said)
    assert said[-1] is None
