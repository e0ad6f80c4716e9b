"""Draws a jointed figure of a given build and clothes, seen from any side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels

Colour = tuple[int, int, int]
# Points in metres: x to the figure's left, y up, z forward. Beside "head" and "neck", each of
# shoulder, elbow, wrist, hip, knee, ankle and toe is there as "left ..." and "right ...".
Joints = Mapping[str, Floats]
SIDES = {"left": 1, "right": -1}


@dataclass(frozen=True)
class Looks:
    girth: float
    skin: Colour
    hair: Colour
    top: Colour
    trousers: Colour
    shoes: Colour = (35, 35, 40)
    band: Colour | None = None  # across the chest
    bag: Colour | None = None
    long_sleeves: bool = True


@dataclass(frozen=True)
class Stride:
    height: float = 1.75
    period: float = 1.1  # of two steps
    reach: float = 0.42  # of the thigh, in radians
    arm_swing: float = 0.35
    lean: float = 0.03

    @property
    def speed(self) -> float:
        return float(4 * 0.48 * self.height * np.sin(self.reach) / self.period)


def walking(stride: Stride, time: float, effort: float = 1) -> dict[str, Floats]:
    """The joints at a moment of a walk. With `effort` 0 the figure stands."""

    def hanging(start: Floats, length: float, angle: float) -> Floats:
        end: Floats = start + length * np.array([0, -np.cos(angle), np.sin(angle)])
        return end

    joints: dict[str, Floats] = {
        "neck": np.array([0, 0.84, stride.lean]),
        "head": np.array([0, 0.935, 1.6 * stride.lean]),
    }
    for side, sign in SIDES.items():
        phase = 2 * np.pi * time / stride.period + (sign < 0) * np.pi
        thigh, arm = effort * (stride.reach * np.sin(phase) + 0.08), -effort * stride.arm_swing * np.sin(phase)
        hip, shoulder = np.array([0.05 * sign, 0.52, 0]), np.array([0.105 * sign, 0.8, stride.lean])
        knee, elbow = hanging(hip, 0.245, thigh), hanging(shoulder, 0.17, arm) + np.array([0.02 * sign, 0, 0])
        shin = thigh - effort * (0.1 + 0.95 * max(np.cos(phase + 0.6), 0) ** 2)
        ankle, wrist = hanging(knee, 0.245, shin), hanging(elbow, 0.17, arm + 0.3)
        parts = zip(
            ("hip", "knee", "ankle", "toe"), (hip, knee, ankle, hanging(ankle, 0.085, 1.4 + 0.6 * shin)), strict=True
        )
        joints |= {
            f"{side} {name}": point
            for name, point in (*parts, ("shoulder", shoulder), ("elbow", elbow), ("wrist", wrist))
        }
    floor = np.array([0, min(joints[f"{side} ankle"][1] for side in SIDES) - 0.03, 0])
    return {name: (point - floor) * stride.height for name, point in joints.items()}


def seen_from(turn: float, tilt: float, feet: tuple[float, float], pixels_a_metre: float) -> Callable[[Floats], Floats]:
    """To picture x, y and nearness. At `turn` 0 the figure faces us, at pi / 2 to the right; `tilt` looks down."""
    spin = np.array([[np.cos(turn), 0, np.sin(turn)], [0, 1, 0], [-np.sin(turn), 0, np.cos(turn)]])
    down = np.array([[1, 0, 0], [0, -np.cos(tilt), np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]])
    matrix = pixels_a_metre * down @ spin
    return lambda point: matrix @ point + (*feet, 0)


def _limbs(joints: Joints, looks: Looks) -> list[tuple[Floats, Floats, float, float, Colour]]:
    """Tapered rods: two ends, their radii in metres, and a colour."""
    neck, head, girth = joints["neck"], joints["head"], looks.girth
    pelvis = (joints["left hip"] + joints["right hip"]) / 2
    up, across = neck - pelvis, joints["left shoulder"] - joints["right shoulder"]
    back = np.cross(up, across) / np.linalg.norm(np.cross(up, across))
    rods = [
        (neck, head, 0.05, 0.05, looks.skin),
        (head - 0.06 * up - 0.015 * back, head + 0.02 * up, 0.07, 0.09, looks.skin),
        (head + 0.06 * up + 0.015 * back, head + 0.035 * back, 0.088, 0.075, looks.hair),
    ]
    if looks.bag:
        rods.append((pelvis + 0.7 * up + 0.18 * back, pelvis + 0.35 * up + 0.19 * back, 0.11, 0.13, looks.bag))
    for side, sign in SIDES.items():
        shoulder, elbow, wrist, hip, knee, ankle, toe = (
            joints[f"{side} {n}"] for n in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")
        )
        chest, waist = pelvis + 0.76 * up + 0.2 * sign * across, pelvis + 0.12 * up + 0.15 * sign * across
        rods += [
            (hip - 0.1 * up, knee, 0.09 * girth, 0.065 * girth, looks.trousers),
            (knee, ankle, 0.065 * girth, 0.048, looks.trousers),
            (ankle - 0.02 * up, toe, 0.048, 0.035, looks.shoes),
            (chest, waist, 0.115 * girth, 0.108 * girth, looks.top),
            (shoulder, elbow, 0.056 * girth, 0.046 * girth, looks.top),
            (elbow, wrist, 0.044 * girth, 0.034, looks.top if looks.long_sleeves else looks.skin),
            (wrist, wrist + 0.2 * (wrist - elbow), 0.034, 0.03, looks.skin),
        ]
    if looks.band:
        middle = pelvis + 0.55 * up
        corners = [middle + 0.3 * a * across + 0.07 * girth * b * back for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
        rods += [(a, b, 0.05, 0.05, looks.band) for a, b in zip(corners, [*corners[1:], corners[0]], strict=True)]
    return rods


def draw_figure(
    picture: Pixels, joints: Joints, looks: Looks, project: Callable[[Floats], Floats]
) -> tuple[float, ...]:
    """Returns the figure's box: left, top, right, bottom."""
    scale = float(np.linalg.norm(project(np.array([1.0, 0, 0])) - project(np.zeros(3))))
    rods = [(project(a), project(b), ra * scale, rb * scale, colour) for a, b, ra, rb, colour in _limbs(joints, looks)]
    for a, b, ra, rb, colour in sorted(rods, key=lambda rod: rod[0][2] + rod[1][2]):
        turn = np.arctan2(b[1] - a[1], b[0] - a[0]) + np.linspace(-np.pi / 2, np.pi / 2, 7)
        cap = np.column_stack([np.cos(turn), np.sin(turn)])
        for width, light in ((1, 0.78), (0.68, 1.0)):  # a lighter core makes a rod look round
            outline = np.vstack([b[:2] + width * rb * cap, a[:2] - width * ra * cap]) - (1 - width) * 0.4 * ra
            cv2.fillConvexPoly(picture, (outline * 16).astype(np.int32), [light * c for c in colour], cv2.LINE_AA, 4)
    ends = np.array([(*end[:2], radius) for a, b, ra, rb, _ in rods for end, radius in ((a, ra), (b, rb))])
    return (*(ends[:, :2] - ends[:, 2:]).min(0).tolist(), *(ends[:, :2] + ends[:, 2:]).max(0).tolist())
