"""How a person stands: 24 joint angles by linear regression on HOG, and the label and stick figure that they give.

The angles are in degrees, against the camera, and none of them wraps. A bone's `lift` runs from 0 (hanging) to 180
(straight up); its `side` from -90 to 90, towards the picture's right; its `depth` from -90 to 90, towards the camera.
"Left" is the limb that lies further left in the picture, since HOG can hardly tell a front from a back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels, unit
from sthog.attributes import hog, stored

LIMBS = ("upper_arm", "forearm", "thigh", "shin")
BONES = (*(f"{side}_{limb}" for limb in LIMBS for side in ("left", "right")), "trunk")
DEEP = 6  # the first bones also have a depth; that of the others follows from lift and side, but for its sign
ANGLES = (*(f"{bone}_{kind}" for kind in ("lift", "side") for bone in BONES), *(f"{b}_depth" for b in BONES[:DEEP]))
LENGTHS = np.array([0.17, 0.17, 0.17, 0.17, 0.245, 0.245, 0.245, 0.245, 0.3])  # in heights of the person
TALL, ABOVE = 1.3, 0.22  # the window's height and its room above the box, in heights of the box
HELD = 3  # looks in a row that must agree on the arms, since a passer-by behind can pass for one
CHANGED = 12  # grey levels
TRUNK = np.s_[15:80, 23:37]  # of a window, from head to feet
LEVEL, SPREAD, STRIDE = 0.05, 0.17, 0.19  # wrist above shoulder, wrist beside shoulder, between ankles; in heights


def describe(windows: Pixels) -> Floats:
    """HOG blocks of n x 2 windows: each picture and its background, whose edges would pass for arms.

    The trunk always votes, since the background holds whoever has stood there since the camera started.
    """
    pictures, backgrounds = (windows[:, part].reshape(-1, hog.WINDOW[0]) for part in (0, 1))
    changed = (cv2.absdiff(pictures, backgrounds) > CHANGED).view(np.uint8)
    keep = cv2.dilate(changed, np.ones((3, 3), np.uint8)).reshape(windows[:, 0].shape)
    keep[:, TRUNK[0], TRUNK[1]] = 1
    return hog.hog(windows[:, 0], keep)


def angles_of(joints: Mapping[str, Floats]) -> Floats:
    """From joints as the picture has them: x to the right, y down, z towards the camera."""
    bones = []
    for names in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")):
        limbs = (np.array([joints[f"{side} {name}"] for name in names]) for side in ("left", "right"))
        bones += list(np.diff(sorted(limbs, key=lambda limb: limb[1:, 0].sum()), axis=1).transpose(1, 0, 2))
    trunk = (joints["left hip"] + joints["right hip"]) / 2 - joints["neck"]
    x, y, z = unit(np.vstack([*bones, trunk])).T
    angles: Floats = np.degrees(np.concatenate([np.arccos(y), np.arcsin(x), np.arcsin(z[:DEEP])]))
    return angles


def _bones(angles: Floats) -> Floats:
    """... x BONES x 2: each bone in the picture, from its upper end, in heights of the person."""
    lift, side = np.radians(angles[..., : len(BONES)]), np.radians(angles[..., len(BONES) : 2 * len(BONES)])
    bones: Floats = np.stack([np.sin(side), np.cos(lift.clip(0, np.pi))], -1) * LENGTHS[:, None]
    return bones


def label_of(angles: Floats) -> str:
    """From the rows of the last second or so. The arms count as they are now; the legs pass each other in a stride."""
    bones = _bones(angles)
    wrists = bones[-HELD:, 0:2] + bones[-HELD:, 2:4]
    ankles = bones[:, 4:6, 0] + bones[:, 6:8, 0]
    up, out = -wrists[..., 1], (wrists[..., 0] * (-1, 1) > SPREAD).all(1, keepdims=True)
    raised = up > np.where(out, LEVEL, 0)  # arms that are stretched out may be a little above level
    if raised.all(0).any():
        return "arms raised"
    if (raised | out).all(0).any():
        return "arms spread"
    return "striding" if (ankles[:, 1] - ankles[:, 0]).max() > STRIDE else "standing"


def stick_figure(angles: Floats) -> Floats:
    """Segments, n x 2 x 2, in heights of the box and from its centre."""
    bones = _bones(angles)
    neck, apart = -bones[8], np.array([[-1.0, 0], [1, 0]])
    shoulders, hips = 0.9 * neck + 0.06 * apart, 0.03 * apart
    elbows, knees = shoulders + bones[0:2], hips + bones[4:6]
    starts = np.vstack([shoulders, elbows, hips, knees, shoulders[0], hips[0], np.zeros(2)])
    ends = np.vstack([elbows, elbows + bones[2:4], knees, knees + bones[6:8], shoulders[1], hips[1], 1.45 * neck])
    segments = np.stack([starts, ends], 1)
    soles = ends[6:8, 1].max()
    placed: Floats = (segments - (neck[0] / 2, soles)) * min(0.95 / max(soles - 1.45 * neck[1], 0.1), 1.5) + (0, 0.48)
    return placed


@dataclass(frozen=True)
class PostureModel:
    """Block PCA and regression are both linear, so they are kept as their product."""

    labels: Sequence[str]  # a user's own, each with a column after the angles; without any, the angles give the label
    weights: Floats  # HOG values x columns
    biases: Floats

    def estimate(self, windows: Pixels) -> Floats:
        rows: Floats = describe(windows).reshape(len(windows), -1) @ self.weights + self.biases
        return rows

    def label(self, rows: Floats) -> str:
        return self.labels[int(rows[-HELD:, len(ANGLES) :].mean(0).argmax())] if self.labels else label_of(rows)

    def save(self, path: Path) -> None:
        stored.write(path, "posture", **vars(self) | {"weights": self.weights.astype(np.float16)})

    @classmethod
    def load(cls, path: Path) -> "PostureModel":
        with stored.reading(path, "posture") as arrays:
            columns = len(ANGLES) + len(arrays["labels"])
            weights = arrays["weights"].reshape(hog.BLOCKS * hog.BLOCK, columns)
            return cls(arrays["labels"].tolist(), weights, arrays["biases"].reshape(columns))
