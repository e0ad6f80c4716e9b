"""The evaluation footage as packets, made once by the product's own agent, for fitting and for quick measuring."""

import collections
import contextlib
import hashlib
import itertools
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.evaluation.figures import track_truth
from sthog.identity.sighting import Decision, Sighting, Stage
from sthog.local.entries import describe_folder, entries_in
from sthog.local.labels import read_scene
from sthog.local.tracks import BoxLog
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.intake import Arrival
from sthog.store.database import IN_MEMORY
from sthog.store.opening import open_store
from sthog.tracking.detector import load_detector
from sthog.video.frame import Frame
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.events import Event
from sthog.wire.packet import Report
from sthog.wire.replies import boot_text
from tools.footage import SCENES, data

VARIANTS = [(skip, (skip + turn) % 2 == 1) for turn in (0, 1) for skip in range(6)]  # frames left out, and mirrored


@dataclass
class Scene:
    name: str
    arrivals: list[Arrival]
    cameras: list[tuple[np.ndarray, BoxLog]]  # the truth, and what was tracked
    in_view: dict[int, tuple[float, float]]  # when each labelled person is first and last seen

    @cached_property
    def truth(self) -> dict[str, int]:
        """The person whom each track mostly follows."""
        return track_truth(dict.fromkeys(map(track_of, self.arrivals)), self.cameras)


def track_of(arrival: Arrival) -> str:
    return f"{boot_text(arrival.boot)}-{arrival.report.track}"


def record_sets(
    describer: Describer, detector: Path | None = None, folders: tuple[str, ...] = ("rank",)
) -> dict[str, dict[str, dict[str, Report]]]:
    """By set, camera and entry."""
    finder = load_detector(detector)
    return {
        s.name: {c.name: describe_folder(c, finder, describer) for c in entries_in(s)}
        for folder in folders
        for s in entries_in(data() / folder)
    }


def _mirrored(frame: Frame) -> Frame:
    return replace(frame, y=cv2.flip(frame.y, 1), u=cv2.flip(frame.u, 1), v=cv2.flip(frame.v, 1))


def varied(video: Path, truth: np.ndarray, variant: int) -> tuple[Iterator[Frame], np.ndarray]:
    """A camera's frames and labels, shifted and perhaps mirrored."""
    recording, (skip, mirror) = Recording(video, View()), VARIANTS[variant]
    truth = truth[truth[:, 0] > skip]
    if mirror:
        truth[:, 2] = recording.first.size[0] - truth[:, 2] - truth[:, 4]
    return itertools.islice(map(_mirrored, recording) if mirror else recording, skip, None), truth


def record_scene(describer: Describer, name: str, variant: int = 0, detector: Path | None = None) -> Scene:
    scene, seen_at = Scene(name, [], [], {}), collections.defaultdict(list)
    for boot, (camera, (video, truth)) in enumerate(read_scene(data() / "scenes" / name).items(), 1):
        agent, boxes, reports = Agent(load_detector(detector), describer), BoxLog(boot), []
        frames, truth = varied(video, truth, variant)
        for frame in frames:
            reports += [(frame.time, report) for report in agent.feed(frame)]
            boxes.note(frame, agent.tracks)
        reports += [(frame.time, report) for report in agent.finish()]
        scene.arrivals += [Arrival(time, camera, n, boot, 0, report) for n, (time, report) in enumerate(reports, 1)]
        scene.cameras.append((truth, boxes))
        for number, person in truth[truth[:, 6:7].all(1), :2]:
            seen_at[int(person)].append((number - 1) * frame.time / (frame.number - 1))
    scene.arrivals.sort(key=lambda arrival: arrival[:3])
    scene.in_view = {person: (min(times), max(times)) for person, times in seen_at.items()}
    return scene


def recorded(cache: Path | None, record, describer: Describer, *arguments):
    """What `record` gives, kept in the folder `cache` if one is named. Empty it whenever the agent changes."""
    if cache is None:
        return record(describer, *arguments)
    cache.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(repr((describer.fingerprints, arguments)).encode()).hexdigest()[:12]
    if not (path := cache / f"{record.__name__}-{key}.pickle").exists():
        path.write_bytes(pickle.dumps(record(describer, *arguments)))
    return pickle.loads(path.read_bytes())


def recorded_scenes(cache: Path | None, describer: Describer, runs: int, detector: Path | None = None) -> list[Scene]:
    return [recorded(cache, record_scene, describer, name, n, detector) for n in range(runs) for name in SCENES]


@contextlib.contextmanager
def scratch_matcher(settings: Settings):
    with open_store(IN_MEMORY) as store:
        yield Matcher(store, settings)


def known(track: str, camera: str, report: Report, person: int) -> Sighting:
    """A finished track of a person, for filling a gallery without deciding anything."""
    return Sighting(track, camera, report, decision=Decision(person, "new"), stage=Stage.CLOSED)


def events_of(matcher: Matcher) -> list[Event]:
    return matcher.store.events_after(0)


def replay(arrivals: list[Arrival], settings: Settings) -> list[Event]:
    with scratch_matcher(settings) as matcher:
        for arrival in arrivals:
            matcher.process([arrival], arrival.time)
        return events_of(matcher)
