"""Trains the built-in activity model on rendered motion capture and Weizmann."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from sthog.arrays import Box, Pixels
from sthog.attributes.activity import Unit
from sthog.attributes.stored import UNKNOWN
from sthog.attributes.watcher import UNITS
from sthog.learn.activity import Example, fit
from tools.attributes import studio, weizmann
from tools.attributes.mocap import RATE
from tools.attributes.motions import HIPS, motion_of

CLIPS = {"walking": 460, "running": 200, "standing": 100, "waving": 130, "bending": 110, "jumping": 50, UNKNOWN: 130}
WEIZMANN = {"walk": "walking", "run": "running", "bend": "bending", "wave1": "waving", "wave2": "waving"}
WEIZMANN |= {"jack": "jumping", "jump": "jumping", "pjump": "jumping"}  # skipping and galloping sideways are left out
PAINTINGS = 3  # of each silhouette sequence
LOOK_S = 0.22  # how often the agent detects someone who is alone
STAGE = 2400  # pixels each way; room for a sprint
Shots = Iterator[tuple[float, Pixels, Box]]


def rendered(label: str, rng: Generator) -> Shots:
    motion, scene = motion_of(label, rng) * rng.uniform(0.92, 1.08, 3), studio.Set(rng)
    # A wave is meant for the camera; the rest is seen from anywhere.
    turn = rng.normal(0, 0.6) + np.pi * rng.integers(2) if label == "waving" else rng.uniform(0, 2 * np.pi)
    project, looks = studio.camera(rng, turn), scene.looks()
    arms, jitter, every = rng.random(), rng.uniform(0.005, 0.025), rng.choice([2, 2, 2, 3, 3, 4, 6])
    stage = np.zeros((STAGE, STAGE), np.uint8)
    for number in range(0, len(motion), every):
        # The picture pans by whole pixels, and is then put in its place on a stage too large to paint.
        ground = motion[number, HIPS].mean(0) * (1, 0, 1)
        pan = np.rint(project(ground) - project(np.zeros(3))) * (1, 1, 0)
        picture, _, box = scene.figure(motion[number], looks, lambda p, pan=pan: project(p) - pan, tuple(pan[:2]))
        left, top = (pan[:2] + STAGE / 2).astype(int)
        stage[top : top + len(picture), left : left + picture.shape[1]] = picture
        crown = studio.crown_of(motion[number], project) - pan[1]
        yield number / RATE, stage, tuple(np.add(studio.detected(box, crown, arms, rng, jitter), (left, top) * 2))


def painted(take: weizmann.Take, rng: Generator) -> Shots:
    """A silhouette sequence in plain clothes, before a random background."""
    scene, every, mirror = studio.Set(rng), rng.choice([2, 2, 3, 5]), rng.choice([-1, 1])
    above, below, jitter = scene.shade(), scene.shade(), rng.uniform(0.005, 0.025)
    for number in range(rng.integers(every), len(take.frames), every):
        mask = np.ascontiguousarray(take.frames[number, :, ::mirror])
        box = weizmann.box_of(mask)
        shades = np.where(np.arange(len(mask)) < (box[1] + box[3]) / 2, above, below).astype(np.float32)
        picture = scene.shoot(shades[:, None] * (mask > 0), mask, ((box[0] + box[2]) / 2, box[1]))
        yield number / weizmann.FPS, picture, studio.detected(box, 0, 1, rng, jitter)


def filmed(take: weizmann.Take, rng: Generator) -> Shots:
    every, wider = rng.choice([2, 2, 3]), rng.uniform(0, 8)
    for number in range(rng.integers(every), len(take.frames), every):
        box = tuple(np.add(weizmann.STRIP_BOX, (-wider, 0, wider, 0)))
        yield number / weizmann.FPS, take.frames[number], studio.detected(box, 0, 1, rng, 0.015)


def _windows(label: str, person: str, units: list[Unit], rng: Generator) -> Iterator[Example]:
    """A full memory, and a short one: a runner can be gone in half a second."""
    for length in (UNITS, rng.integers(1, 4) if label in ("walking", "running", "standing") else 3):
        first = rng.integers(max(len(units) - length, 0) + 1)
        if units:
            yield Example(label, person, units[first : first + length])


def material(seed: int = 0, share: float = 1) -> list[Example]:
    rng = np.random.default_rng(seed)
    clips = [
        (label, f"figure {n}", rendered(label, rng)) for label in CLIPS for n in range(round(share * CLIPS[label]))
    ]
    for takes, film in ((weizmann.masks() * PAINTINGS, painted), (weizmann.strips(), filmed)):
        clips += [(WEIZMANN[take.action], take.person, film(take, rng)) for take in takes if take.action in WEIZMANN]
    return [
        example
        for label, person, shots in tqdm(clips, "filming", disable=None)
        for example in _windows(label, person, weizmann.units_of(shots, LOOK_S), rng)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="such as models/activity.npz")
    out = parser.parse_args().out
    fit(material()).save(out)


if __name__ == "__main__":
    main()
