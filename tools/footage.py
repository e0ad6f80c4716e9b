"""Finds the evaluation data through STHOG_DATA."""

import io
import os
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sthog.arrays import Pixels

RANK_CASES = [  # set, probe camera, gallery camera
    ("kth", "indoor", "outdoor"),
    ("kth", "other-clothes", "outdoor"),
    ("kth", "oblique", "outdoor"),
    ("ward", "cam1", "cam2"),
    ("ward", "cam1", "cam3"),
    ("ward", "cam2", "cam3"),
]
STILLS_CASES = [("pku", "right", "back"), ("pku", "right", "left")]
SCENES = {  # each with its site: scenes of one site show the same people
    "pets-halves": "pets",
    "pets-two-views": "pets",
    "shopfront": "shopfront",
    "terrace": "terrace",
    "terrace-apart": "terrace",
}


def data() -> Path:
    if not (folder := os.environ.get("STHOG_DATA")):
        sys.exit("set STHOG_DATA to the folder of evaluation data")
    return Path(folder)


def archived_pictures(name: str, holding: str, flags: int = cv2.IMREAD_COLOR) -> Iterator[tuple[Path, Pixels]]:
    """The pictures in one of the papers' archives whose path holds the given text."""
    with tarfile.open(data() / "papers" / name, "r|xz") as archive:
        for member in archive:
            if holding in member.name and member.name.endswith((".png", ".bmp", ".jpg")):
                content = (archive.extractfile(member) or io.BytesIO()).read()
                yield Path(member.name), cv2.imdecode(np.frombuffer(content, np.uint8), flags)
