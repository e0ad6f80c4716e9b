"""Stretches of motion with their activity: frames x JOINTS x 3 in metres, facing along z, at the capture's RATE.

The capture has no waving and little plain bending, so these are posed on top of its standing figures.
"""

import numpy as np
from numpy.random import Generator
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from sthog.attributes.stored import UNKNOWN
from sthog.demo import figure
from tools.attributes.mocap import JOINTS, RATE, takes

SECONDS = 2.6
TIMES = np.arange(round(SECONDS * RATE)) / RATE
WALKERS = ("07", "08", "16", "35", "39")  # every take of these subjects is a walk
RUN, RUN_CYCLE_S = "02_03", (20 / RATE, 43 / RATE)
# Model-labelled from rendered frames: take, first and last second.
SPANS = {
    "standing": [("02_04", 2.7, 4), ("02_06", 17.3, 18.5), ("86_09", 25.5, 30), ("02_10", 21.3, 22)],
    "bending": [
        *(("02_06", start, start + 2) for start in (0.2, 2.9, 5.6, 8.4, 11.2, 13.9)),
        ("02_10", 0.3, 8),
        ("13_29", 16, 22),
        ("13_29", 31.5, 37),
    ],
    "jumping": [("02_04", 0.2, 2.3), ("13_29", 0, 3.8), ("86_01", 4.6, 9.2)],
    UNKNOWN: [  # punching, swordplay, washing, twisting, kicking
        ("02_05", 1, 13),
        ("02_07", 2, 18),
        ("02_08", 1, 12),
        ("02_10", 9, 20),
        ("13_29", 4.5, 9.5),
        ("86_01", 16.5, 20.4),
        ("86_01", 27, 38),
    ],
}
HIPS = [JOINTS.index("left hip"), JOINTS.index("right hip")]
UPPER = [place for place, name in enumerate(JOINTS) if not name.endswith(("hip", "knee", "ankle", "toe"))]


def _at(take: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return make_interp_spline(np.arange(len(take)) / RATE, take, 1)(seconds.clip(0, (len(take) - 1) / RATE))


def faced_forward(motion: np.ndarray) -> np.ndarray:
    x, _, z = (motion[:, HIPS[0]] - motion[:, HIPS[1]]).mean(0)
    centred = motion - motion[0, HIPS].mean(0) * (1, 0, 1)
    return centred @ Rotation.from_euler("y", np.arctan2(z, x)).as_matrix().T


def _span(label: str, rng: Generator) -> np.ndarray:
    name, first, last = SPANS[label][rng.integers(len(SPANS[label]))]
    length, tempo = last - first, rng.uniform(0.75, 1.25)
    played = rng.uniform(0, max(length - SECONDS * tempo, 0)) + tempo * TIMES
    return faced_forward(_at(takes()[name], last - np.abs(played % (2 * length) - length)))  # to and fro


def _walking(rng: Generator) -> np.ndarray:
    if rng.random() < 0.3:  # the demo's own walk, which can also stroll
        stride = figure.Stride(1.75, rng.uniform(0.95, 1.4), rng.uniform(0.22, 0.5), rng.uniform(0.05, 0.55))
        poses = np.array([[figure.walking(stride, time)[name] for name in JOINTS] for time in TIMES])
        return poses + np.outer(TIMES, (0, 0, stride.speed))[:, None]
    subject = rng.choice(WALKERS)
    take = takes()[rng.choice([name for name in takes() if name.startswith(subject)])]
    played = rng.uniform(0.7, 1.1) * TIMES
    played += rng.uniform(0, max(len(take) / RATE - played[-1], 0))
    return faced_forward(_at(take, played[played < (len(take) - 1) / RATE]))


def _running(rng: Generator) -> np.ndarray:
    """The one captured jog, looped, and made slower or faster by its tempo and the length of its stride."""
    (first, last), reach = RUN_CYCLE_S, rng.uniform(0.8, 1.45)
    cycles, phase = np.divmod(rng.random() + rng.uniform(0.9, 1.3) * TIMES / (last - first), 1)
    take = faced_forward(takes()[RUN])
    gained = np.diff(_at(take, np.array(RUN_CYCLE_S)), axis=0)[0]
    poses = _at(take, first + phase * (last - first)) - phase[:, None, None] * gained
    motion = poses + (cycles + phase)[:, None, None] * gained.mean(0) * (0, 0, 1)
    motion[..., 2] *= reach
    return motion


def _standing(rng: Generator) -> np.ndarray:
    motion = _span("standing", rng)
    motion = motion[0] + (motion - motion[0]) * rng.uniform(0, 1)
    feet = rng.uniform(-0.02, 0.12) * (motion[..., 1] < 0.6) * [1 if "left" in name else -1 for name in JOINTS]
    motion[..., 0] += feet * (1 - motion[..., 1])
    return motion


def pose_arm(motion: np.ndarray, side: str, lift: np.ndarray, elbow: np.ndarray, forward: float) -> None:
    """Swing an arm up by `lift` and its forearm by `elbow` more, in a plane turned `forward` from the side; radians."""
    out = np.array([figure.SIDES[side] * np.cos(forward), 0, np.sin(forward)])
    end = motion[:, JOINTS.index(f"{side} shoulder")]
    for joint, angle in (("elbow", lift), ("wrist", lift + elbow)):
        end = end + 0.29 * (np.outer(np.sin(angle), out) - np.outer(np.cos(angle), (0, 1, 0)))
        motion[:, JOINTS.index(f"{side} {joint}")] = end


def _swing(rng: Generator, slowest: float, fastest: float) -> np.ndarray:
    return 0.5 + 0.5 * np.sin(2 * np.pi * (rng.uniform(slowest, fastest) * TIMES + rng.random()))


def _waving(rng: Generator) -> np.ndarray:
    motion = _standing(rng)
    if rng.random() < 0.7:  # the whole arm
        swing, low = _swing(rng, 0.45, 1.3), rng.uniform(0.6, 1.9)
        lift, elbow = low + (rng.uniform(2.4, 2.9) - low) * swing, 0.1 + rng.uniform(0.1, 1.2) * swing
    else:
        lift, elbow = np.full(len(TIMES), rng.uniform(1.2, 2.3)), 0.4 + rng.uniform(0.8, 1.3) * _swing(rng, 1, 2)
    for side in rng.permutation(list(figure.SIDES))[: rng.integers(1, 3)]:
        pose_arm(motion, side, lift, elbow, rng.uniform(0, 0.5))
    return motion


def _bending(rng: Generator) -> np.ndarray:
    if rng.random() < 0.5:
        return _span("bending", rng)
    motion, pitch = _standing(rng), rng.uniform(1.1, 1.8) * _swing(rng, 0.28, 0.5)
    pelvis = motion[:, HIPS].mean(1, keepdims=True)
    turns = Rotation.from_euler("x", pitch[:, None]).as_matrix()
    motion[:, UPPER] = pelvis + (motion[:, UPPER] - pelvis) @ turns.transpose(0, 2, 1)
    motion[..., 2] -= 0.15 * np.outer(pitch, motion[0, :, 1].clip(0, 1))  # the hips go back, for balance
    for side in figure.SIDES:
        pose_arm(motion, side, 0.1 + 0.2 * pitch, np.full(len(pitch), 0.2), 1.3)
    return motion


def motion_of(label: str, rng: Generator) -> np.ndarray:
    made = {"walking": _walking, "running": _running, "standing": _standing, "waving": _waving, "bending": _bending}
    motion = made[label](rng) if label in made else _span(label, rng)
    if rng.random() < 0.5:
        other = {"left": "right", "right": "left"}
        swapped = [JOINTS.index(" ".join(other.get(word, word) for word in name.split())) for name in JOINTS]
        motion = motion[:, swapped] * (-1, 1, 1)
    return motion
