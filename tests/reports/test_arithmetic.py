import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.reports import arithmetic

EDGES = np.array([10.0, 20, 30, 45])
PERIODS = list(itertools.pairwise(EDGES))
TIMES = st.integers(0, 55)


def columns(rows, count):
    return np.array(rows, np.int64).reshape(-1, count).T


@given(st.lists(st.tuples(st.integers(1, 4), TIMES, st.integers(0, 25)), max_size=9))
def test_each_person_counts_once_in_each_period_that_they_touch(tracks):
    person, began, lasted = columns(tracks, 3)
    expected = [len({p for p, start, s in tracks if start < b and start + s >= a}) for a, b in PERIODS]
    assert arithmetic.distinct(person, began, began + lasted, EDGES).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 99), st.integers(1, 4)), max_size=9))
def test_weighted_percentiles_are_those_of_the_repeated_values(rows):
    groups, values, weights = columns(rows, 3)
    found = np.transpose(arithmetic.percentiles(groups, values, weights, 3, (0.5, 0.9)))
    for group in range(3):
        own = np.repeat(values, weights * (groups == group))
        assert found[group] == pytest.approx(np.percentile(own, (50, 90)) if len(own) else [np.nan] * 2, nan_ok=True)


@given(st.dictionaries(TIMES, st.sampled_from([1, 1, -1, 0]), max_size=20))
def test_occupancy_is_that_of_counting_one_by_one(moves):
    level, levels = 0, []
    for time in range(56):
        if time in moves:
            level = max(level + moves[time], 0) if moves[time] else 0
        levels.append(level)
    times, steps = columns(list(moves.items()), 2)
    found = arithmetic.occupancy(times[steps != 0], steps[steps != 0], times[steps == 0], EDGES)
    assert found.tolist() == [max(levels[int(a) : int(b)]) for a, b in PERIODS]


@given(st.lists(st.tuples(TIMES, st.integers(0, 20)), max_size=6))
def test_spans_cover_and_overlap_as_their_seconds_do(rows):
    spans = sorted((start, start + seconds) for start, seconds in rows)
    at_once = [sum(a <= time < b for a, b in spans) for time in range(80)]
    assert arithmetic.covered(spans, EDGES).tolist() == [np.count_nonzero(at_once[int(a) : int(b)]) for a, b in PERIODS]
    found = arithmetic.most_at_once(*columns(spans, 2), EDGES)
    assert found.tolist() == [max(at_once[int(a) : int(b)]) for a, b in PERIODS]
