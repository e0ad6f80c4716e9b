import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.identity.assignment import Assignment

OPTIONS = st.dictionaries(st.integers(1, 4), st.floats(-30, 30), max_size=3).map(lambda own: own | {None: 0.0})


def by_counting(options, track):
    odds = dict.fromkeys(options[track], 0.0)
    for way in itertools.product(*options):
        numbers = [person for person in way if person]
        if len(set(numbers)) == len(numbers):
            odds[way[track]] += math.exp(sum(own[person] for own, person in zip(options, way, strict=True)))
    return {person: own / sum(odds.values()) for person, own in odds.items()}


@given(st.lists(OPTIONS, min_size=1, max_size=5))
def test_chances_are_those_of_counting_every_way(options):
    assignment = Assignment(options)
    for track in range(len(options)):
        assert assignment.chances(track) == pytest.approx(by_counting(options, track), abs=1e-9)


def test_a_number_that_is_fixed_is_lost_to_the_others():
    assignment = Assignment([{1: 2, None: 0}, {1: 9, 2: 0, None: 0}])
    assert assignment.chances(1)[1] > 0.99
    assignment.fix(0, 1)
    assert assignment.chances(1) == {1: 0, 2: 0.5, None: 0.5}
