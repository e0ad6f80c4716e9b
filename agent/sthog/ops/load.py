"""What one camera costs the agent, measured as the agent runs: a quiet stream is decoded only in part."""

import itertools
import time
from typing import NamedTuple

from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.ops.survey import frames_of
from sthog.progress import Progress
from sthog.video.address import Address
from sthog.video.picamera import Capture
from sthog.video.view import View

SETTLING_S = 7  # not counted: the agent learns the scene, and how far apart the key frames are
SETTLING_SHARE = 0.4  # at most, of a short measurement


class Load(NamedTuple):
    frames: int  # of the stream, whether decoded or not
    seconds: float
    processor_s: float
    idle_s: float  # with nobody in view and nothing moving
    tracks: int

    @property
    def cameras(self) -> float:
        """Like this one, that one core holds."""
        return self.seconds / self.processor_s


class Mark(NamedTuple):
    """How things stood after one frame."""

    time: float
    number: int
    processor_s: float
    idle: bool


def measure(camera: tuple[Address, View, Capture], agent: Agent, seconds: float) -> Load:
    tracks: set[int] = set()
    marks: list[Mark] = []
    with Progress(desc="watching", total=round(seconds), unit="s") as bar:
        for frame in frames_of(*camera, viewer=agent.pipeline):
            tracks.update(report.track for report in agent.feed(frame))
            marks.append(Mark(frame.time, frame.number, time.process_time(), agent.pipeline.is_idle))
            bar.update(int(watched_s := frame.time - marks[0].time) - bar.n)
            if watched_s >= seconds:
                break
    if len(marks) < 2:
        raise UserError(f"{camera[0].shown} gives too few frames to measure")
    tracks.update(report.track for report in agent.finish())
    settled_at = marks[0].time + min(SETTLING_S, SETTLING_SHARE * watched_s)
    counted = marks[sum(mark.time <= settled_at for mark in marks) - 1 :]
    first, last = counted[0], counted[-1]
    idle_s = sum(after.time - before.time for before, after in itertools.pairwise(counted) if after.idle)
    spent_s = last.processor_s - first.processor_s
    return Load(last.number - first.number, last.time - first.time, spent_s, idle_s, len(tracks))
