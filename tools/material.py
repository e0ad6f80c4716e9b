"""The evaluation footage as packets, made once by the product's own agent, for fitting and for quick measuring."""

import contextlib
import itertools
import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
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
from tools.footage import SCENES, data


@dataclass
class Scene:
    arrivals: list[Arrival]
    cameras: list[tuple[np.ndarray, BoxLog]]  # the truth, and what was tracked


def record_sets(describer: Describer) -> dict[str, dict[str, dict[str, Report]]]:
    """By set, camera and entry."""
    detector = load_detector()
    return {
        s.name: {c.name: describe_folder(c, detector, describer) for c in entries_in(s)}
        for s in entries_in(data() / "rank")
    }


def _mirrored(frame: Frame) -> Frame:
    return replace(frame, y=cv2.flip(frame.y, 1), u=cv2.flip(frame.u, 1), v=cv2.flip(frame.v, 1))


def record_scenes(describer: Describer, skip: int = 0, *, mirror: bool = False) -> dict[str, Scene]:
    """`skip` leaves out that many frames at the start."""
    scenes = {name: Scene([], []) for name in SCENES}
    for name, scene in scenes.items():
        for boot, (camera, (video, truth)) in enumerate(read_scene(data() / "scenes" / name).items(), 1):
            agent, boxes, reports = Agent(load_detector(), describer), BoxLog(boot), []
            recording, truth = Recording(video, View()), truth[truth[:, 0] > skip]
            if mirror:
                truth[:, 2] = recording.first.size[0] - truth[:, 2] - truth[:, 4]
            for frame in itertools.islice(map(_mirrored, recording) if mirror else recording, skip, None):
                reports += [(frame.time, report) for report in agent.feed(frame)]
                boxes.note(frame, agent.tracks)
            reports += [(frame.time, report) for report in agent.finish()]
            scene.arrivals += [Arrival(time, camera, n, boot, 0, report) for n, (time, report) in enumerate(reports, 1)]
            scene.cameras.append((truth, boxes))
        scene.arrivals.sort(key=lambda arrival: arrival[:3])
    return scenes


def recorded(record, describer: Describer, cache: Path | None):
    """What `record` gives, kept in the folder `cache` if one is named. Empty it whenever the agent changes."""
    if cache is None:
        return record(describer)
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"{record.__name__}-{'-'.join(describer.fingerprints.values())}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(record(describer)))
    return pickle.loads(path.read_bytes())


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
