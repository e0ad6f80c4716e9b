"""Reads CMU motion capture (ASF skeletons and AMC takes) into the joints that the demo's renderer draws."""

import re
import tarfile
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tools.footage import data

RATE = 30  # of the takes as they are returned; they are stored at 120
METRES = 0.0254 / 0.45
# Each joint is the far end of a bone.
ENDS = {"neck": "lowerneck", "head": "head"} | {
    f"{side} {joint}": side[0] + bone
    for side in ("left", "right")
    for joint, bone in {
        "shoulder": "clavicle",
        "elbow": "humerus",
        "wrist": "wrist",
        "hip": "hipjoint",
        "knee": "femur",
        "ankle": "tibia",
        "toe": "toes",
    }.items()
}
JOINTS = list(ENDS)


def _channels(amc: str) -> dict[str, np.ndarray]:
    frames = re.split(r"^\d+\s*$", amc, flags=re.MULTILINE)[1 :: 120 // RATE]
    rows = [[line.split() for line in frame.strip().splitlines()] for frame in frames]
    return {cells[0]: np.array([row[place][1:] for row in rows], float) for place, cells in enumerate(rows[0])}


def joints_of(asf: str, amc: str) -> np.ndarray:
    """Frames x JOINTS x 3, in metres, with y up."""
    bone_data, hierarchy = asf.split(":bonedata")[1].split(":hierarchy")
    blocks = ([line.split() for line in block.strip().splitlines()] for block in bone_data.split("begin")[1:])
    bones = {bone["name"][0]: bone for bone in ({cells[0]: cells[1:] for cells in block} for block in blocks)}
    channels = _channels(amc)
    ends = {"root": channels["root"][:, :3]}
    turns = {"root": Rotation.from_euler("xyz", channels["root"][:, 3:], degrees=True)}
    for parent, *children in map(str.split, hierarchy.strip().splitlines()):
        for name in children:
            bone, angles = bones[name], np.zeros_like(ends["root"])
            for place, axis in enumerate(bone.get("dof", ())):
                angles[:, "xyz".index(axis[1])] = channels[name][:, place]
            rest = Rotation.from_euler("xyz", np.array(bone["axis"][:3], float), degrees=True)
            turns[name] = turns[parent] * rest * Rotation.from_euler("xyz", angles, degrees=True) * rest.inv()
            ends[name] = ends[parent] + turns[name].apply(np.array(bone["direction"], float) * float(bone["length"][0]))
    ends["head"] = (ends["head"] + ends["upperneck"]) / 2 + 0.4 * (ends["head"] - ends["upperneck"])
    return np.stack([ends[bone] for bone in ENDS.values()], 1) * METRES


@cache
def takes() -> dict[str, np.ndarray]:
    """By their names, such as 02_03: subject and take."""
    with tarfile.open(data() / "papers" / "cmu-mocap.tar.xz", "r|xz") as archive:
        texts = {
            Path(member.name).stem: archive.extractfile(member).read().decode("latin-1")
            for member in archive
            if member.name.endswith((".asf", ".amc"))
        }
    return {name: joints_of(texts[name[:2]], text) for name, text in sorted(texts.items()) if "_" in name}
