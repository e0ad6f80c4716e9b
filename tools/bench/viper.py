"""Projection learning on VIPeR with the paper's feature: 200 people train, 432 test, 10 splits."""

import argparse
import json
import time

import cv2
import numpy as np

from sthog.learn.measures import ranking
from sthog.learn.projection import learn_projection
from tools.footage import archived_pictures

STRIPES, BINS = 6, 16
YIQ = np.array([[-0.322, -0.274, 0.596], [0.312, -0.523, 0.211]])  # I and Q from B, G and R


def gabor_bank() -> list[np.ndarray]:
    bank = []
    for wavelength in (4, 6, 8, 12):
        sigma = 0.56 * wavelength  # one octave
        for angle in np.arange(4) * np.pi / 4:
            even, odd = (cv2.getGaborKernel((0, 0), sigma, angle, wavelength, 0.5, phase) for phase in (0, np.pi / 2))
            bank.append(np.array([even - even.mean(), odd]) / np.abs(odd).sum())
    return bank


def feature(picture: np.ndarray, bank: list[np.ndarray]) -> np.ndarray:
    """6 stripes x 28 channels x 16 bins."""
    picture = cv2.resize(picture, (64, 128))
    luma = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
    chroma = np.dstack(
        [luma[..., 1:] - 128.0, cv2.cvtColor(picture, cv2.COLOR_BGR2Lab)[..., 1:] - 128.0, picture @ YIQ.T]
    )
    texture = [np.hypot(*(cv2.filter2D(luma[..., 0], cv2.CV_32F, kernel) for kernel in pair)) for pair in bank]
    hue_and_saturation = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)[..., :2]
    channels = np.dstack([picture, luma[..., :1], hue_and_saturation, 128 + 2.5 * chroma, 10 * np.dstack(texture)])
    bins = (channels.clip(0, 255) * BINS / 256).astype(int) + BINS * np.arange(28)
    return np.concatenate(
        [np.bincount(s.ravel(), minlength=28 * BINS) / s[..., 0].size for s in np.array_split(bins, STRIPES)]
    )


def features() -> np.ndarray:
    """Camera x person x 2,688."""
    bank, pictures = gabor_bank(), sorted(archived_pictures("viper.tar.xz", "cam_"), key=lambda pair: pair[0])
    return np.array([feature(picture, bank) for _, picture in pictures]).reshape(2, -1, STRIPES * 28 * BINS)


def trial(vectors: np.ndarray, seed: int, axes: int) -> list[float]:
    order = np.random.default_rng(seed).permutation(vectors.shape[1])
    train, test = vectors[:, order[:200]], vectors[:, order[200:]]
    began = time.process_time()
    projection = learn_projection(np.concatenate(train), np.tile(np.arange(200), 2), most_axes=axes)
    took = time.process_time() - began
    probes, gallery = test @ projection
    cmc = ranking(2 * probes @ gallery.T - (gallery**2).sum(1), np.eye(len(probes))).cmc
    return [*(100 * cmc[[0, 4, 9, 19]]), took]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    args, vectors = parser.parse_args(), features()
    variants = {
        "as published": (vectors, 400),
        "within 50 principal axes": (vectors, 50),
        "the same, on square roots": (np.sqrt(vectors), 50),
    }
    for name, (own, axes) in variants.items():
        figures = np.mean([trial(own, seed, axes) for seed in range(args.splits)], 0).round(1).tolist()
        print(
            f"{name:28}", json.dumps(dict(zip(("rank1", "rank5", "rank10", "rank20", "train_s"), figures, strict=True)))
        )


if __name__ == "__main__":
    main()
