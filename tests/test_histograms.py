import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.histograms import FULL, LENGTH, sthog
from tools import golden
from tools.float_sthog import float_sthog


def textures(seed, size=(70, 50), blur=1.5, contrast=255):
    noise = np.random.default_rng(seed).uniform(0, 1, (3, *size))
    smooth = np.array([cv2.GaussianBlur(plane, (0, 0), blur) for plane in noise])
    return ((smooth - smooth.min()) / np.ptp(smooth) * contrast).astype(np.uint8)


@given(st.integers(0, 2**32), st.sampled_from([(70, 50), (140, 100)]), st.floats(0.3, 4), st.integers(40, 255))
def test_agrees_with_the_formulas(seed, size, blur, contrast):
    frames = textures(seed, size, blur, contrast)
    fixed, exact = sthog(*frames[:, None])[0] / FULL, float_sthog(*frames)
    assert fixed.size == LENGTH == 2520
    assert np.abs(fixed - exact)[:, :, 0].max() < 0.025
    # A rounded magnitude now and then tips a vote into the next elevation bin.
    assert np.linalg.norm(fixed - exact) / np.linalg.norm(exact) < 0.09


def test_extreme_gradients_do_not_overflow():
    frames = (np.random.default_rng(0).integers(0, 2, (3, 70, 50)) * 255).astype(np.uint8)
    assert np.abs(sthog(*frames[:, None])[0] / FULL - float_sthog(*frames)).max() < 0.005


def test_a_flat_still_window_gives_zeros():
    assert not sthog(*np.full((3, 1, 70, 50), 90, np.uint8)).any()


@pytest.mark.parametrize(("step", "elevation"), [(0, 0), (40, 8)])
def test_stillness_and_pure_change_fill_the_first_and_last_elevation_bins(step, elevation):
    now = np.tile(np.arange(50, dtype=np.uint8) * (step == 0), (1, 70, 1))
    assert set(np.nonzero(sthog(now, now, now + step)[0, :, :, 1])[2]) == {elevation}


def test_a_batch_equals_its_frames_one_by_one():
    frames = np.stack([textures(seed) for seed in range(20)], 1)
    assert np.array_equal(sthog(*frames), np.concatenate([sthog(*frames[:, n : n + 1]) for n in range(20)]))


def test_suppressed_pixels_do_not_vote():
    frames, keep = textures(1), np.zeros((1, 70, 50), np.uint8)
    keep[:, 20:50, 10:40] = 1
    fixed = sthog(*frames[:, None], keep)[0] / FULL
    assert not fixed[:4].any()
    assert np.abs(fixed - float_sthog(*frames, keep[0]))[:, :, 0].max() < 0.02


def test_fixed_frames_and_boxes_give_the_same_bytes_as_everywhere_else():
    assert golden.digest() == golden.EXPECTED
