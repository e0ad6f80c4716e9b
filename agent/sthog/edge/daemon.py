"""The agent's loop, on a live source or as fast as a recording can be read."""

import math
import threading
import time
from collections.abc import Callable, Iterable

from sthog.edge.agent import Agent
from sthog.edge.frame import Frame
from sthog.edge.health import Vitals
from sthog.edge.live import LiveSource
from sthog.edge.outbox import WINDOW
from sthog.edge.uplink import Uplink
from sthog.service import boot_time

Observer = Callable[[Frame], None]
BLIND_S = 3.0  # with no frames for this long, the tracks are over
QUIET_S = 0.9  # with no track in sight, no packet can come sooner
FAREWELL_S = 2.0


def serve_live(
    source: LiveSource,
    agent: Agent,
    uplink: Uplink,
    stop: threading.Event,
    progress: Callable[[], None] = lambda: None,
    observe: Observer = lambda _: None,
) -> None:
    vitals, latest = Vitals(agent, uplink, source), boot_time()
    with source, uplink.link:
        try:
            while not stop.is_set() and source.state != "ended":
                if frame := source.get(0.1):
                    latest = frame.time
                    _take(frame, agent, uplink, vitals, observe)
                elif boot_time() - latest > BLIND_S:
                    _finish(latest := boot_time() - 1, agent, uplink)
                uplink.exchange(latest if agent.follower.tracker.tracks else max(latest, boot_time() - 0.2) + QUIET_S)
                vitals.publish()
                if not source.stuck:
                    progress()
            _finish(latest, agent, uplink)
            vitals.publish(at_once=True)
            deadline = time.monotonic() + FAREWELL_S
            while len(uplink.outbox) and time.monotonic() < deadline:
                uplink.exchange(math.inf, 0.05)
        finally:
            uplink.outbox.close()


def serve_recording(
    frames: Iterable[Frame], agent: Agent, uplink: Uplink, stop: threading.Event, observe: Observer
) -> None:
    """Nothing is dropped here: the agent waits whenever the matcher is waiting for a slower camera."""
    vitals, latest = Vitals(agent, uplink, None), 0.0
    with uplink.link:
        try:
            for frame in frames:
                if stop.is_set():
                    break
                latest = frame.time
                _take(frame, agent, uplink, vitals, observe)
                uplink.exchange(latest)
                vitals.publish()
                while len(uplink.outbox) > WINDOW and not stop.is_set():
                    uplink.exchange(latest, 0.05)
        finally:  # even when the file breaks off, what came before is delivered
            _finish(latest, agent, uplink)
            vitals.publish(at_once=True)
            deadline = math.inf
            while (len(uplink.outbox) or not uplink.said_all) and time.monotonic() < deadline:
                uplink.exchange(math.inf, 0.02)
                deadline = min(deadline, time.monotonic() + FAREWELL_S) if stop.is_set() else deadline


def _take(frame: Frame, agent: Agent, uplink: Uplink, vitals: Vitals, observe: Observer) -> None:
    began = time.perf_counter()
    for report in agent.feed(frame):
        uplink.put(frame.time, report)
    observe(frame)
    vitals.frame_done(frame.time, time.perf_counter() - began)


def _finish(now: float, agent: Agent, uplink: Uplink) -> None:
    for report in agent.finish():
        uplink.put(max(now, report.path[-1].time), report)
