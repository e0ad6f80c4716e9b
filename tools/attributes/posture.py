"""Trains the built-in posture model on figures rendered from motion capture."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from sthog.arrays import Floats, Pixels
from sthog.attributes.posture import PostureModel, angles_of, describe
from sthog.attributes.watcher import posture_window
from sthog.demo.figure import SIDES
from sthog.learn.posture import fit
from tools.attributes import studio
from tools.attributes.mocap import JOINTS, takes
from tools.attributes.motions import faced_forward, pose_arm

SUBJECTS = ("02", "07", "08", "13", "16", "35", "39", "86")
VARIED = ("02", "13", "86")  # the others only walk, and are drawn a third as often
FIGURES = 30_000
BLIND = 0.2  # the share whose background is not known, as after a change of light
POSED = 0.45  # the share whose arms are posed, since the capture seldom raises or spreads them


class Sample(NamedTuple):
    window: Pixels
    background: Pixels
    mask: Pixels  # the renderer's own
    angles: Floats


def _posed(pose: Floats, rng: Generator) -> Floats:
    motion, alike = pose[None].copy(), rng.random() < 0.45
    lift, elbow, forward = rng.uniform((0, 0, 0), (1, 1, 0.6), (2, 3)).T
    lift = 3 * lift**0.6
    for arm, side in enumerate(rng.permutation(list(SIDES))):
        if alike or not arm or rng.random() < 0.2:
            pick = 0 if alike else arm
            bend = elbow[pick] * min(0.7 * lift[pick], 4.2 - lift[pick])
            pose_arm(motion, side, lift[pick, None], np.array([bend]), forward[pick])
    return motion[0]


def samples(subjects: Sequence[str], count: int, posed: float, seed: int) -> Iterator[Sample]:
    rng, odds = np.random.default_rng(seed), np.array([3 if subject in VARIED else 1 for subject in subjects])
    poses = [np.vstack([take for name, take in takes().items() if name[:2] == subject]) for subject in subjects]
    for _ in tqdm(range(count), "rendering", leave=False, disable=None):
        some = poses[rng.choice(len(subjects), p=odds / odds.sum())]
        pose = faced_forward(some[rng.integers(len(some)), None])[0] * rng.uniform(0.92, 1.08, 3)
        turn = rng.uniform(0, 2 * np.pi)
        if rng.random() < posed:
            pose, turn = _posed(pose, rng), rng.normal(0, 0.6) + np.pi * rng.integers(2)
        scene, project = studio.Set(rng), studio.camera(rng, turn)
        picture, mask, box = scene.figure(pose, scene.looks(), project)
        if rng.random() < 0.25:  # someone else, beside and behind
            aside = rng.uniform((0.25, -0.9, 0), (0.6, 0.2, 0)) * (box[3] - box[1]) * (rng.choice([-1, 1]), 1, 0)
            other = faced_forward(some[rng.integers(len(some)), None])[0]
            both = scene.figure(other, scene.looks(), lambda p, see=project, aside=aside: see(p) + aside)[0]
            picture = np.where(mask > 100, picture, both)
        box = studio.detected(box, studio.crown_of(pose, project), rng.random(), rng, 0.03)
        empty = scene.shoot(np.zeros(mask.shape, np.float32), 0 * mask, (0, 0))
        if rng.random() < 0.2:  # the feet are out of the picture
            rows = round(box[3] - rng.uniform(0, 0.25) * (box[3] - box[1]))
            picture, empty = picture[:rows], empty[:rows]
        angles = angles_of(dict(zip(JOINTS, map(project, pose), strict=True)))
        window = posture_window(picture, empty if rng.random() > BLIND else None, box)
        yield Sample(window, posture_window(empty, None, box)[0], posture_window(mask, None, box)[0], angles)


def blocks_of(some: Sequence[Sample]) -> Floats:
    return np.vstack([describe(sample.window[None]) for sample in some])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="such as models/posture.npz")
    out, some = parser.parse_args().out, list(samples(SUBJECTS, FIGURES, POSED, 0))
    PostureModel([], *fit(blocks_of(some), np.array([sample.angles for sample in some]))).save(out)


if __name__ == "__main__":
    main()
