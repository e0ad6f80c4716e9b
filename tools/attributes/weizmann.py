"""The Weizmann actions (Blank et al. 2005): silhouette sequences, and strips of small colour frames."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.io import loadmat

from sthog.arrays import Box, Pixels
from sthog.attributes.activity import Unit
from sthog.attributes.watcher import Bursts
from sthog.tracking.track import Detection, Track
from sthog.video.frame import Frame
from tools.footage import archived_pictures, data

FPS = 25
STRIP_ACTIONS = {"0": "wave1", "1": "wave2", "3": "jack", "4": "bend"}
# The strips are cut round the person, above the feet. One box serves all, so that it gives nothing away.
STRIP_BOX = (20.0, 14.0, 44.0, 76.0)


class Take(NamedTuple):
    person: str
    action: str
    frames: Pixels  # grey


@cache
def masks() -> list[Take]:
    stored = loadmat(data() / "papers" / "weizmann-masks.mat")["original_masks"][0, 0]
    takes = []
    for name in stored.dtype.names:
        person, action = name.split("_")
        frames = np.ascontiguousarray(stored[name].transpose(2, 0, 1) > 0).view(np.uint8) * np.uint8(255)
        takes.append(Take(person, action if action.startswith("wave") else action.rstrip("12"), frames))
    return takes


@cache
def strips() -> list[Take]:
    """The files are numbered eight to a person, mirror images included, in the reverse order of the masks."""
    people, takes = sorted({take.person for take in masks()}, reverse=True), []
    for path, strip in sorted(
        archived_pictures("weizmann-strips.tar.xz", "strips64", cv2.IMREAD_GRAYSCALE), key=lambda p: p[0]
    ):
        frames = np.stack(np.hsplit(strip, strip.shape[1] // 64))
        takes.append(Take(people[int(path.stem) // 8], STRIP_ACTIONS[path.parent.name], frames))
    return takes


def box_of(mask: Pixels) -> Box:
    left, top, width, height = cv2.boundingRect(mask)
    return left, top, left + width, top + height


def units_of(shots: Iterable[tuple[float, Pixels, Box]], look_s: float = 0) -> list[Unit]:
    """Times, grey pictures and detected boxes, through the agent's own filter and cutting."""
    bursts = Bursts(None)
    for frame, track in tracked(shots, look_s):
        bursts.observe(frame, track, clear=True)
    return bursts.units()


def tracked(shots: Iterable[tuple[float, Pixels, Box]], look_s: float) -> Iterator[tuple[Frame, Track]]:
    track = None
    for number, (time, picture, box) in enumerate(shots):
        detection = Detection(box, 1, np.zeros(1))
        track = track or Track(1, time, detection)
        track.filter.predict(time)
        if number and time - track.last_seen >= look_s / (1 + (track.hits < 6)):
            track.hit(detection)
        yield Frame(time, number, picture, picture, picture), track
