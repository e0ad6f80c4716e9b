"""How long a subscriber waits for word of someone who has come into clear view, with the scene played live."""

import threading
from collections.abc import Iterator

import numpy as np

from sthog.arrays import Floats, overlap
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.evaluation.figures import track_truth
from sthog.local.labels import read_scene
from sthog.local.site import Plan, Run
from sthog.service import boot_time
from sthog.tracking.detector import load_detector
from sthog.video.address import Address
from sthog.video.recording import Recording
from sthog.video.view import View
from tools.footage import data

SCENE, FPS, FRAMES = "scenes/pets-halves", 7, 795
CLEAR_S = 1  # a shorter glimpse is no clear view
TARGET_S = 3


def visits(truth: Floats, size: tuple[int, int]) -> Iterator[tuple[int, int, int, int]]:
    """For each stay of a labelled person: who, and the frames at which it begins, becomes clear, and ends.

    A view is clear while the box is wholly in the picture and no other covers a fifth of it.
    """
    boxes = np.hstack([truth[:, 2:4], truth[:, 2:4] + truth[:, 4:6]])
    clear = (boxes[:, :2] > 1).all(1) & (boxes[:, 2:] < np.subtract(size, 1)).all(1)
    for frame in np.unique(truth[:, 0]):
        now = truth[:, 0] == frame
        clear[now] &= (overlap(boxes[now], boxes[now])[1] - np.eye(now.sum())).max(1) < 0.2
    for person in np.unique(truth[:, 1]):
        rows = np.flatnonzero(truth[:, 1] == person)
        rows = rows[truth[rows, 0].argsort()]
        for stay in np.split(rows, np.flatnonzero(np.diff(truth[rows, 0]) > 1) + 1):
            starts = [n for n in range(len(stay)) if clear[stay[n : n + CLEAR_S * FPS]].sum() == CLEAR_S * FPS]
            if starts:
                yield int(person), *truth[stay[[0, starts[0], -1]], 0].astype(int)


def first_decision(_args) -> Iterator[tuple[str, object]]:
    scene, stop = read_scene(data() / SCENE), threading.Event()
    sources = {name: Address.parse(str(video)) for name, (video, _) in scene.items()}
    plan = Plan(sources, lambda: Agent(load_detector(), Describer()), real_time=True, keep_boxes=True)
    threading.Timer(FRAMES / FPS + 6, stop.set).start()
    run = Run(plan, stop)
    heard = [(boot_time(), event) for event in run]
    waits = []
    for camera in run.cameras:
        video, truth = scene[camera.name]
        own = [(FRAMES + (time - camera.done_s) * FPS, event) for time, event in heard if event.camera == camera.name]
        people = track_truth({event.track for _, event in own}, [(truth, camera.logs[0])])
        for person, first, clear, last in visits(truth[truth[:, 6] == 1], Recording(video, View()).first.size):
            # The `left` of an earlier stay is no word of this one.
            before = {event.track for frame, event in own if frame < first}
            theirs = [
                ((frame - clear) / FPS, event)
                for frame, event in own
                if people.get(event.track) == person and event.track not in before and frame < last + TARGET_S * FPS
            ]
            waits.append([min((s for s, e in theirs if e.person or not named), default=np.inf) for named in (0, 1)])
    for what, seconds in zip(("first event", "first event with a number"), np.array(waits).T, strict=True):
        told = seconds[np.isfinite(seconds)]
        yield (
            f"from a clear view to its {what}",
            f"median {np.median(seconds):.1f} s, most {told.max():.1f} s; of {len(seconds)} visits, "
            f"{(seconds <= TARGET_S).sum()} within {TARGET_S} s and {len(seconds) - len(told)} with none",
        )


BENCHMARKS = [first_decision]
