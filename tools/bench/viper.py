"""Projection learning on VIPeR with the paper's feature: 200 people train, 432 test, 10 splits."""

import argparse
import json
import time

import cv2
import numpy as np

from sthog.learn.measures import ranking
from sthog.learn.projection import learn_projection
from tools.footage import archived_pictures

STRIPES, CHANNELS, BINS = 6, 28, 16
TEXTURE_WEIGHT = 0.4  # the 16 Gabor channels say much the same, and would drown the 12 of colour
FIRST_SEED = 100  # the constants here and in the learner were chosen on other splits
YIQ = np.array([[-0.322, -0.274, 0.596], [0.312, -0.523, 0.211]])  # I and Q from B, G and R


def gabor_bank() -> list[np.ndarray]:
    bank = []
    for wavelength in (4, 6, 8, 12):
        sigma = 0.56 * wavelength  # one octave
        for angle in np.arange(4) * np.pi / 4:
            even, odd = (cv2.getGaborKernel((0, 0), sigma, angle, wavelength, 0.5, phase) for phase in (0, np.pi / 2))
            bank.append(np.array([even - even.mean(), odd]) / np.abs(odd).sum())
    return bank


def histograms(stripe: np.ndarray) -> np.ndarray:
    """Each value, from 0 to 256, is shared between the two nearest bins."""
    places = (stripe * BINS / 256 - 0.5).clip(0, BINS - 1.0001)
    lower, share = (places.astype(int) + BINS * np.arange(CHANNELS)).ravel(), (places % 1).ravel()
    counts = np.bincount(lower, 1 - share, CHANNELS * BINS) + np.bincount(lower + 1, share, CHANNELS * BINS)
    return counts / stripe[..., 0].size


def feature(picture: np.ndarray, bank: list[np.ndarray]) -> np.ndarray:
    """6 stripes x 28 channels x 16 bins."""
    picture = cv2.resize(picture, (64, 128))
    luma = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    chroma = np.dstack(
        [luma[..., 1:] - 128.0, cv2.cvtColor(picture, cv2.COLOR_BGR2Lab)[..., 1:] - 128.0, picture @ YIQ.T]
    )
    texture = [np.hypot(*(cv2.filter2D(luma[..., 0], cv2.CV_32F, kernel) for kernel in pair)) for pair in bank]
    hue_and_saturation = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)[..., :2]
    # Most chroma and most texture is faint, so the bins are finest there.
    spread = 128 + 128 * np.tanh(chroma / 35), 60 * np.log1p(2 * np.dstack(texture))
    channels = np.dstack([picture, luma[..., :1], hue_and_saturation, *spread])
    return np.concatenate([histograms(stripe) for stripe in np.array_split(channels, STRIPES)])


def features() -> np.ndarray:
    """Camera x person x 2,688."""
    bank, pictures = gabor_bank(), sorted(archived_pictures("viper.tar.xz", "cam_"), key=lambda pair: pair[0])
    return np.array([feature(picture, bank) for _, picture in pictures]).reshape(2, -1, STRIPES * CHANNELS * BINS)


def conditioned(vectors: np.ndarray) -> np.ndarray:
    weights = np.where(np.arange(CHANNELS) < 12, 1, TEXTURE_WEIGHT)
    return np.sqrt(vectors) * np.tile(weights.repeat(BINS), STRIPES)


def trial(vectors: np.ndarray, seed: int, *, restrained: bool = True) -> list[float]:
    """Rank-1, 5, 10 and 20, and the seconds of training."""
    order = np.random.default_rng(seed).permutation(vectors.shape[1])
    train, test = vectors[:, order[:200]], vectors[:, order[200:]]
    if restrained:  # as the product does; the means are those of the training people
        train, test = (part - train.mean(1, keepdims=True) for part in (train, test))
    began = time.process_time()
    projection = learn_projection(np.concatenate(train), np.tile(np.arange(200), 2), restrained=restrained)
    took = time.process_time() - began
    probes, gallery = test @ projection
    cmc = ranking(2 * probes @ gallery.T - (gallery**2).sum(1), np.eye(len(probes))).cmc
    return [*(100 * cmc[[0, 4, 9, 19]]), took]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    args, vectors = parser.parse_args(), features()
    variants = {
        "a plain squared penalty": (vectors, False),
        "restrained": (vectors, True),
        "restrained, on square roots": (conditioned(vectors), True),
    }
    for name, (own, restrained) in variants.items():
        trials = [trial(own, FIRST_SEED + split, restrained=restrained) for split in range(args.splits)]
        figures = np.mean(trials, 0).round(1).tolist()
        print(
            f"{name:28}", json.dumps(dict(zip(("rank1", "rank5", "rank10", "rank20", "train_s"), figures, strict=True)))
        )


if __name__ == "__main__":
    main()
