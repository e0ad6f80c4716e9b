import motmetrics
import numpy as np
import pytest

from sthog.learn.measures import identity_scores

FRAMES, SAME_BOX = 30, 0.3


def camera(rng):
    """Five walkers who cross, and a tracker that misses, strays, swaps and breaks up."""
    truth, output = [], []
    for person in range(1, 6):
        place, pace, number = rng.uniform(0, 60, 2), rng.normal(0, 1, 2), person
        for frame in range(rng.integers(1, 10), rng.integers(20, FRAMES)):
            truth.append((frame, person, *place + pace * frame, 20, 40))
            number = rng.integers(1, 9) if rng.random() < 0.08 else number
            if rng.random() < 0.9:
                output.append((frame, number, *rng.normal(truth[-1][2:], (6, 6, 2, 2))))
    output = np.array(output)
    return np.array(truth), output[np.unique(output[:, :2], axis=0, return_index=True)[1]]


def distances(truth, output):
    """1 less the overlap. The library's own function for this does not run on numpy 2."""
    union = motmetrics.distances.boxiou(truth[:, None, 2:], output[None, :, 2:])
    return np.where(union >= SAME_BOX, 1 - union, np.nan)


@pytest.mark.parametrize("seed", range(5))
def test_idf1_is_motmetrics_over_the_cameras_laid_end_to_end(seed):
    rng, theirs = np.random.default_rng(seed), motmetrics.MOTAccumulator(auto_id=True)
    cameras = [camera(rng), camera(rng)]
    for rows in cameras:
        for frame in range(FRAMES):
            truth, output = (own[own[:, 0] == frame] for own in rows)
            theirs.update(truth[:, 1].astype(int), output[:, 1].astype(int), distances(truth, output))
    wanted = motmetrics.metrics.create().compute(theirs, metrics=["idf1"])["idf1"].item()
    assert 0.2 < wanted < 0.9
    assert identity_scores(cameras)["idf1"] == pytest.approx(wanted)
