"""The agent's loop, on a live source or as fast as a recording can be read."""

import math
import threading
import time
from collections.abc import Callable, Iterable

from sthog.edge.agent import Agent
from sthog.edge.health import Vitals
from sthog.edge.outbox import WINDOW
from sthog.edge.uplink import Uplink
from sthog.service import Every, boot_time
from sthog.video.frame import Frame
from sthog.video.live import LiveSource
from sthog.wire.packet import Report

Observer = Callable[[Frame], None]
BLIND_S = 3.0  # with no frames for this long, the tracks are over
PROMISE_S = 0.9
TURN_S = 0.5
FAREWELL_S = 2.0
IN_TRANSIT_S = 0.5  # how old a frame that has not yet arrived may turn out to be
STAND_BY_S = 0.25
EARLY_FRAMES = 0.1  # by which a frame may come before its time


def serve_live(
    source: LiveSource,
    agent: Agent,
    uplink: Uplink,
    stop: threading.Event,
    progress: Callable[[], None] = lambda: None,
    observe: Observer = lambda _: None,
) -> None:
    """The agent promises when its next packet will come at the earliest, so the matcher need not wait to hear."""
    vitals, seen = Vitals(agent, uplink, source), boot_time()
    held: list[Report] = []  # reports that came before the promised time
    promised, arrived = 0.0, seen
    source.doze_for(agent.pipeline)
    with source, uplink.link:
        try:
            while not stop.is_set() and source.state != "ended":
                if frame := source.get(0.1):
                    seen, arrived = frame.time, boot_time()
                    held += _take(frame, agent, vitals, observe)
                elif boot_time() - arrived > BLIND_S:
                    held += agent.finish()
                now = seen if frame else max(seen, boot_time() - IN_TRANSIT_S)
                if now >= promised:
                    _send(held, now, uplink)
                    held = []
                if not held:
                    promised = max(
                        promised, min(now + PROMISE_S, _frame_after(agent.next_report(now), now, vitals.step))
                    )
                uplink.exchange(promised)
                vitals.publish()
                if not source.stuck:
                    progress()
            _send(held + agent.finish(), boot_time(), uplink)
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
    vitals, latest, turn = Vitals(agent, uplink, None), 0.0, Every(TURN_S)
    with uplink.link:
        try:
            for frame in frames:
                if stop.is_set():
                    break
                latest = frame.time
                _send(_take(frame, agent, vitals, observe), latest, uplink)
                if len(uplink.outbox) >= WINDOW or turn():
                    vitals.publish()
                    _hand_over(uplink, latest, stop)
        finally:  # even when the file breaks off, what came before is delivered
            _send(agent.finish(), latest, uplink)
            vitals.publish(at_once=True)
            deadline = math.inf
            while (len(uplink.outbox) or not uplink.said_all) and time.monotonic() < deadline:
                uplink.exchange(math.inf, 0.02)
                deadline = min(deadline, time.monotonic() + FAREWELL_S) if stop.is_set() else deadline


def _frame_after(due: float, now: float, step: float) -> float:
    """A report can go out only with a frame, so the promise may reach almost to that frame."""
    return max(due, now + (math.ceil((due - now) / step) - EARLY_FRAMES) * step) if step and math.isfinite(due) else due


def _hand_over(uplink: Uplink, until: float, stop: threading.Event) -> None:
    """Send, and stand by while the matcher works: threads that run at once waste time on Python's lock."""
    uplink.exchange(until)
    quiet_until = time.monotonic() + STAND_BY_S
    while (
        (waiting := len(uplink.outbox)) and (waiting >= WINDOW or time.monotonic() < quiet_until) and not stop.is_set()
    ):
        uplink.exchange(until, 0.05)


def _take(frame: Frame, agent: Agent, vitals: Vitals, observe: Observer) -> list[Report]:
    began = time.perf_counter()
    reports = agent.feed(frame)
    observe(frame)
    vitals.frame_done(frame, time.perf_counter() - began)
    return reports


def _send(reports: list[Report], now: float, uplink: Uplink) -> None:
    for report in reports:
        uplink.put(max(now, report.path[-1].time), report)
