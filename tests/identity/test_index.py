import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.arrays import unit
from sthog.identity.centres import Centres
from sthog.identity.index import Index, best, sketch
from sthog.identity.observation import Kind, Observation
from sthog.identity.sighting import Sighting
from sthog.learn.calibration import Calibration
from tools import crowd

PRIORS = Calibration.load().priors
REPORTS = [crowd.report(n // 2, n, 10 * n) for n in range(100)]  # more than the index begins with room for


def sightings():
    return [Sighting(f"0-{n}", f"camera {n % 3}", report) for n, report in enumerate(REPORTS)]


def indexed(group, centres=None):
    index = Index(centres or Centres(PRIORS))
    for sighting in group:
        index.add(sighting)
    return index


def similarities(index, probe):
    return dict(zip((sighting.id for sighting in index.sightings), index.similarity(probe).tolist(), strict=True))


def test_a_sketch_keeps_cosines_within_one_fingerprint_and_loses_them_between_two():
    a, noise = unit(np.random.default_rng(0).normal(size=(2, 2520)))
    kind, other = Kind("sthog", "one", 2520), Kind("sthog", "other", 2520)
    for b in (a, unit(a + noise), noise):
        assert unit(sketch(a, kind)) @ unit(sketch(b, kind)) == pytest.approx(a @ b, abs=0.15)
    assert abs(unit(sketch(a, kind)) @ unit(sketch(a, other))) < 0.2


def test_the_most_similar_row_is_the_same_persons_other_sighting():
    index = indexed(group := sightings())
    for n, probe in enumerate(group):
        assert [index.sightings[row] for row in best(index.similarity(probe), 2)] == [probe, group[n ^ 1]]


@given(st.lists(st.integers(1, 11), max_size=25))
def test_after_any_comings_and_goings_it_is_as_if_built_afresh(toggles):
    probe, *_ = group = sightings()[:12]
    index, inside = indexed(group[:6]), set(group[:6])
    for n in toggles:
        (index.remove if group[n] in inside else index.add)(group[n])
        inside ^= {group[n]}
        if n % 2:
            index.settle()
    assert similarities(index, probe) == pytest.approx(similarities(indexed(inside), probe), abs=1e-5)
    assert all(index.sightings[index.row(sighting)] is sighting for sighting in inside)
    near = {index.sightings[row] for row in index.near(group[8], ["camera 1", "unheard of"], 45)}
    assert near == {s for s in inside if s.camera == "camera 1" and s.end > 35}


def test_rows_are_centred_again_when_their_cameras_mean_has_moved():
    centres, group = Centres(PRIORS), sightings()[:30]
    index = indexed(group, centres)
    before = similarities(index, group[0])
    for take in range(20):
        centres.count(Observation("camera 0", crowd.report(500, take, 0)))
        index.mean_changed("camera 0", 1)
    assert similarities(index, group[0]) == pytest.approx(similarities(indexed(group, centres), group[0]), abs=1e-5)
    assert similarities(index, group[0]) != pytest.approx(before, abs=0.05)
