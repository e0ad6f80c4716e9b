"""Posture: RMS error on motion-capture subjects held out, and raised against lowered arms on Weizmann's strips."""

import argparse
import collections
import json

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels
from sthog.attributes.flow import words
from sthog.attributes.posture import ANGLES, PostureModel
from sthog.attributes.watcher import posture_window
from sthog.cues.base import Clip
from sthog.learn.activity import fit_codebook
from sthog.learn.posture import block_axes, fit, regress
from sthog.models import builtin
from tools.attributes import weizmann
from tools.attributes.posture import POSED, Sample, blocks_of, samples

HALVES = (("02", "07", "16", "39"), ("08", "13", "35", "86"))
POINTS = 60
PARTS = {"arms": ("arm",), "legs": ("thigh", "shin"), "body": ("",)}


def subtracted(some: list[Sample]) -> list[Pixels]:
    """By the gait cue's own rule, against the true background."""
    clips = (Clip(np.zeros(1), s.window[:1], s.background[None].copy, [], np.empty(0), colour=False) for s in some)
    return [cv2.morphologyEx(clip.foreground[0], cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) for clip in clips]


SILHOUETTES = {
    "shape contexts": subtracted,
    "shape contexts, perfect masks": lambda some: [(sample.mask > 127).view(np.uint8) for sample in some],
}


def shape_contexts(mask: Pixels) -> Floats:
    """For points along the outline: where the others lie, in 12 directions by 5 distances."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if sum(map(len, outlines)) < 2:
        return np.empty((0, 60), np.float32)
    outline = np.vstack(outlines)[:, 0] @ (1, 1j)
    points = outline[np.arange(POINTS) * len(outline) // POINTS]
    gaps = points - points[:, None]
    rings = np.searchsorted([0.125, 0.25, 0.5, 1], np.abs(gaps) / np.abs(gaps).mean())
    bins = 60 * np.arange(POINTS)[:, None] + 12 * rings + (np.angle(gaps) * 6 / np.pi // 1).astype(int) % 12
    return np.bincount(bins[gaps != 0], minlength=60 * POINTS).reshape(POINTS, 60).astype(np.float32)


def held_out(figures: int = 16_000, *, plain: bool = True) -> dict[str, object]:
    """Each half of the subjects trains for the other. The poses that are tested are as captured."""
    errors, kept = collections.defaultdict(list), []
    for seed, (known, unseen) in enumerate((HALVES, HALVES[::-1])):
        train, test = list(samples(known, figures, POSED, seed)), list(samples(unseen, figures // 8, 0, seed + 2))
        (targets, truth), (blocks, asked) = zip(
            *((np.array([sample.angles for sample in some]), blocks_of(some)) for some in (train, test)), strict=True
        )
        asked = asked.reshape(len(test), -1)
        fitted = {"block PCA": (asked, *fit(blocks, targets))}
        for name, masks_of in SILHOUETTES.items():
            known_masks, asked_masks = masks_of(train), masks_of(test)
            codebook = fit_codebook(np.vstack([shape_contexts(mask) for mask in known_masks[:500]]), 100)
            bags = [
                np.array([words(shape_contexts(mask), codebook) for mask in some])
                for some in (known_masks, asked_masks)
            ]
            fitted[name] = (bags[1], *regress(bags[0], targets, 0.1))
        if plain:
            fitted["plain HOG"] = (asked, *regress(blocks.reshape(figures, -1), targets))
        for name, (features, weights, biases) in fitted.items():
            errors[name].append(features @ weights + biases - truth)
        errors["the mean pose"].append(targets.mean(0) - truth)
        kept += [axes.shape[1] for axes in block_axes(blocks)]
    columns = {part: [any(word in angle for word in some) for angle in ANGLES] for part, some in PARTS.items()}
    return {
        name: {part: round(float(np.sqrt((np.vstack(some)[:, used] ** 2).mean())), 2) for part, used in columns.items()}
        for name, some in errors.items()
    } | {"axes a block": {"least": min(kept), "median": int(np.median(kept)), "most": max(kept)}}


def arm_truth(masks: Pixels) -> list[str | None]:
    """From the published silhouettes. Raised: a hand is at eye level or higher. Lowered: both are below the chest."""
    shapes = []
    for mask in masks > 0:
        up, across = np.nonzero(mask[::-1])
        up -= up[0]
        shapes.append((up, np.abs(across - across[(up > 15) & (up < 30)].mean())))
    # The crown is plain to see when the arms are stretched out.
    widest = sorted(shapes, key=lambda shape: shape[1].max())[-len(shapes) // 6 :]
    tall = np.median([up[out < 3].max() for up, out in widest])

    def truth(up: Floats, out: Floats) -> str | None:
        if up.max() > 1.08 or (out[up > 0.94] > 0.17).any():
            return "raised"
        bare_head = up.max() < 1.03 and (out[up > up.max() - 0.12] < 0.09).all()
        return "lowered" if bare_head and (out[up > 0.65] < 0.27).all() else None

    return [truth(up / tall, out / tall) for up, out in shapes]


def arms_on_strips(model: PostureModel) -> dict[str, dict[str, float]]:
    """Frame by frame. Arms that are neither clearly up nor clearly down are left out, and so is bending."""
    truths = {
        (t.person, t.action): arm_truth(t.frames) for t in weizmann.masks() if t.action in ("wave1", "wave2", "jack")
    }
    right = collections.defaultdict(list)
    for take in (take for take in weizmann.strips() if take[:2] in truths):
        rows = model.estimate(np.stack([posture_window(frame, None, weizmann.STRIP_BOX) for frame in take.frames]))
        for row, truth in zip(rows, truths[take[:2]], strict=True):
            if truth:
                right[truth].append((model.label(row[None]) == "arms raised") == (truth == "raised"))
    return {
        truth: {"frames": len(some), "right": round(100 * float(np.mean(some)), 1)} for truth, some in right.items()
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(json.dumps(arms_on_strips(PostureModel.load(builtin("posture.npz")))), flush=True)
    print(json.dumps(held_out()))


if __name__ == "__main__":
    main()
