import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.video.timestamps import Clock

EVEN = np.arange(200) / 10


def repaired(stamps, stated_step_s=0.1):
    times, numbers = zip(*Clock(stated_step_s).times(zip(stamps, range(len(stamps)), strict=True)), strict=True)
    assert numbers == tuple(range(len(stamps)))
    return np.array(times)


def test_good_stamps_are_kept_and_none_is_held_back():
    stamps, read = 5000 + EVEN + np.random.default_rng(0).uniform(-0.02, 0.02, len(EVEN)), []
    for time, number in Clock(0.1).times((read.append(stamp) or stamp, n) for n, stamp in enumerate(stamps)):
        assert time == pytest.approx(stamps[number] - stamps[0])
        assert len(read) == number + 1


@pytest.mark.parametrize("gap_s", [0.3, 2, 60, 86_400])
def test_a_gap_in_true_stamps_stays(gap_s):
    stamps = EVEN + gap_s * (EVEN >= 8)
    assert repaired(stamps) == pytest.approx(stamps)


@pytest.mark.parametrize(("period_s", "stall_s"), [(3, 1), (1, 0.5), (8, 4), (2, 1.9)])
def test_frames_stamped_on_arrival_after_stalls_are_spread_out_again(period_s, stall_s):
    phase = EVEN % period_s - (period_s - stall_s)
    stamps = np.where(phase < 0.01, EVEN, EVEN - phase + stall_s - 0.05 + phase / 100)
    assert np.abs(repaired(stamps) - EVEN)[:-40].max() < 0.2
    assert np.median(np.abs(np.diff(repaired(stamps)) - 0.1)) < 0.01


@pytest.mark.parametrize("error_s", [-0.2, -0.1, -4000, 4000])
def test_a_stray_stamp_is_put_back_in_line(error_s):
    assert repaired(EVEN + error_s * (np.arange(200) % 17 == 5)) == pytest.approx(EVEN)


def test_stamps_that_step_back_for_good_are_followed_without_a_jolt():
    stamps = EVEN - 0.2 * (np.arange(200) // 45)
    times = repaired(stamps)
    assert np.diff(times) == pytest.approx(0.085, abs=0.03)
    assert times[-1] == pytest.approx(stamps[-1], abs=0.05)


def test_a_clock_that_is_reset_carries_on():
    assert repaired(5000 + EVEN - 5000 * (EVEN >= 8)) == pytest.approx(EVEN)


@pytest.mark.parametrize("stated_step_s", [1 / 120, 1])
def test_a_wrong_stated_rate_does_no_lasting_harm(stated_step_s):
    assert repaired(EVEN, stated_step_s)[100:] == pytest.approx(EVEN[100:], abs=0.01)


def test_a_recorder_that_speeds_up_on_motion_is_believed():
    stamps = np.r_[np.arange(70.0), 70 + np.arange(200) / 25]
    assert np.abs(repaired(stamps, 0.04) - stamps).max() <= 0.6


@pytest.mark.parametrize("stamp", [None, 7.0])
def test_without_useful_stamps_the_stated_rate_is_used(stamp):
    assert repaired([stamp] * 200) == pytest.approx(EVEN)


@given(st.lists(st.none() | st.floats(-1e6, 1e6) | st.floats(0, 2), min_size=2, max_size=80))
def test_time_starts_at_zero_and_only_ever_advances(stamps):
    times = repaired(stamps)
    assert times[0] == pytest.approx(0, abs=1e-6)
    assert (np.diff(times) > 0).all()
