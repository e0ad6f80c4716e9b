"""What lines and zones cost an agent, and how soon a subscriber hears of them."""

import threading
import time
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

import numpy as np

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent, seen_in
from sthog.local.site import Plan, Run
from sthog.matcher.core import Settings
from sthog.tracking.detector import load_detector
from sthog.video.address import Address
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.events import ShapeEventType
from sthog.wire.shapes import MOST_POINTS, MOST_SHAPES, Line, Shapes, Zone
from sthog.zones.lookout import Lookout
from tools.footage import data

VIDEOS = ("pets-two-views/view1", "terrace/c0")
LIVE_CAMERAS, LIVE_S, TARGET_S = ("east", "west"), 60, 1.5


def usual_shapes(camera: str) -> Shapes:
    upright = (Line(name=f"{x}", camera=camera, points=((x, 1), (x, 0))) for x in (0.33, 0.67))
    return (
        *upright,
        Line(name="level", camera=camera, points=((0, 0.5), (1, 0.5))),
        Zone(name="middle", camera=camera, points=((0.3, 0), (0.7, 0), (0.7, 1), (0.3, 1)), loiter_s=3),
        Zone(name="near", camera=camera, points=((0, 0.5), (1, 0.5), (1, 1), (0, 1)), loiter_s=3),
    )


def most_shapes(camera: str) -> Shapes:
    """Circles all over the lower picture, half of them as lines."""
    angles, middles = (
        np.linspace(0, 6, MOST_POINTS),
        np.random.default_rng(0).uniform((0.1, 0.4), 0.9, (MOST_SHAPES, 2)),
    )
    rings = (tuple(map(tuple, (middle + 0.1 * np.c_[np.cos(angles), np.sin(angles)]).tolist())) for middle in middles)
    return tuple((Line, Zone)[n % 2](name=f"{n}", camera=camera, points=ring) for n, ring in enumerate(rings))


def zones_share(_args) -> Iterator[tuple[str, object]]:
    for name in VIDEOS:
        agent, lookouts = Agent(load_detector(), Describer()), [Lookout(usual_shapes("c")), Lookout(most_shapes("c"))]
        spent, began = [0.0, 0.0], time.thread_time()
        for frame in Recording(data() / f"scenes/{name}.mp4", View()):
            agent.feed(frame)
            for place, lookout in enumerate(lookouts):
                before = time.thread_time()
                lookout.watch(frame.time, seen_in(frame, agent.tracks), [track.number for track in agent.tracks])
                spent[place] += time.thread_time() - before
        rest = time.thread_time() - began - sum(spent)
        for what, seconds in zip(("3 lines and 2 zones", "32 shapes of 64 points"), spent, strict=True):
            yield f"{name}, {what}", f"{seconds / (seconds + rest):.1%} of the agent's time"


def zones_delay(_args) -> Iterator[tuple[str, object]]:
    sources = {name: Address.parse(str(data() / f"scenes/pets-halves/{name}.mp4")) for name in LIVE_CAMERAS}
    settings, stop = Settings(shapes=sum(map(usual_shapes, LIVE_CAMERAS), ())), threading.Event()
    threading.Timer(LIVE_S, stop.set).start()
    run = Run(Plan(sources, lambda: Agent(load_detector(), Describer()), settings, real_time=True), stop)
    heard = [(e.type, time.time() - datetime.fromisoformat(e.at).timestamp()) for e in run if not stop.is_set()]
    for kind in get_args(ShapeEventType):
        waits = np.array([wait for own, wait in heard if own == kind])
        timely = f"{(waits <= TARGET_S).sum()} of {len(waits)} within {TARGET_S} s"
        yield f"from `at` to hearing `{kind}`", f"median {np.median(waits):.2f} s, most {waits.max():.2f} s; {timely}"


BENCHMARKS = (zones_share, zones_delay)
