import cv2
import numpy as np
import pytest

from sthog.attributes import flow, keypoints

SIDE = 96


def texture(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(SIDE, SIDE)), (0, 0), 2.5)
    return (128 + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def sliding(seed, velocity, fps=12.5, degrees=0, *, panning=False):
    """A texture that moves by `velocity` pixels a second. A panning camera follows it."""
    glimpses, turn = [], np.vstack([cv2.getRotationMatrix2D((47.5, 47.5), degrees, 1), (0, 0, 1)])
    while not (glimpses and flow.is_whole(glimpses)):
        time = len(glimpses) / fps
        x, y = np.multiply(velocity, time)
        move = (turn @ [[1, 0, x], [0, 1, y], [0, 0, 1]])[:2]
        moved = cv2.warpAffine(texture(seed), move, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        glimpses.append(flow.Glimpse(time, texture(seed), (x, y)) if panning else flow.Glimpse(time, moved))
    return glimpses


@pytest.mark.parametrize("width", [1.3, 2.0, 3.2])
def test_a_blob_is_found_at_its_place_and_scale(width):
    y, x = np.mgrid[:48, :48]
    picture = (200 - 150 * np.exp(-((x - 20) ** 2 + (y - 27) ** 2) / 2 / width**2)).astype(np.uint8)
    places, scales = keypoints.detect(picture, np.ones_like(picture), 1)
    assert places.tolist() == [[20, 27]]
    assert scales[0] == pytest.approx(width, abs=0.15)


@pytest.mark.parametrize(("seed", "degrees"), [(0, 90), (1, 30), (2, 135), (3, 250)])
def test_rotating_a_video_leaves_the_features_nearly_unchanged(seed, degrees):
    plain, turned = (flow.follow(sliding(seed, (18, 7), degrees=angle), 80) for angle in (0, degrees))
    expected = cv2.transform(plain.places[None], cv2.getRotationMatrix2D((47.5, 47.5), degrees, 1))[0]
    gaps = np.linalg.norm(expected[:, None] - turned.places, axis=2)
    own = np.flatnonzero((gaps.min(1) < 1.2) & (np.hypot(*(plain.places - 47.5).T) < 36))
    twin = gaps.argmin(1)[own]

    def change(a, b):
        return np.median(np.linalg.norm(a[own] - b[twin], axis=1))

    assert len(own) >= 15
    assert change(plain.motion(), turned.motion()) < 0.35  # of a length of 1.4 to 2
    assert change(plain.looks, turned.looks) < 0.35 * change(plain.looks, np.roll(turned.looks, 1, 0))
    assert change(plain.motion(rotated=False), turned.motion(rotated=False)) > 0.6


@pytest.mark.parametrize("fps", [5, 7, 10, 12.5, 15])
@pytest.mark.parametrize("panning", [False, True])
def test_flow_is_the_scenes_own_at_any_rate_and_from_a_moving_window(fps, panning):
    moves = flow.follow(sliding(4, (20, -10), fps, panning=panning), 40)
    assert np.median(moves.flows, 0) == pytest.approx(np.tile([1.6, -0.8], (4, 1)), abs=0.12)
    assert moves.features().shape[1] == flow.LENGTH == 84
    assert moves.motion().reshape(-1, 5).sum(1) == pytest.approx(1, abs=1e-4)


def test_a_still_scene_gives_no_words():
    features = flow.follow(sliding(5, (0, 0)), 40).features()
    assert features.shape == (0, 84)
    assert not flow.words(features, np.ones((3, 84))).any()


def test_words_count_the_nearest():
    rng = np.random.default_rng(0)
    features, codebook = rng.normal(size=(200, 6)), rng.normal(size=(9, 6))
    nearest = np.linalg.norm(features[:, None] - codebook, axis=2).argmin(1)
    assert flow.words(features, codebook) == pytest.approx(np.bincount(nearest, minlength=9) / 200)
