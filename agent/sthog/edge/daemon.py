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
from sthog.wire.packet import Note, Report
from sthog.wire.shapes import Shapes

Observer = Callable[[Frame], None]
BLIND_S = 3.0  # with no frames for this long, the tracks are over
PROMISE_S = 0.9
TURN_S, OWN_TURN_S = 0.5, 0.1  # between sendings from a recording: in the matcher's process, and in one of its own
AHEAD_PACKETS = 1000  # that may then wait for a slower camera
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
    keep_shapes: Callable[[Shapes], None] = lambda _: None,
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
                _send(agent.lookout.take_notes(), now, uplink)  # no decision depends on their order
                if now >= promised:
                    _send(held, now, uplink)
                    held = []
                if not held:
                    promised = max(
                        promised, min(now + PROMISE_S, _frame_after(agent.next_report(now), now, vitals.step))
                    )
                uplink.exchange(promised)
                if uplink.shapes is not None and uplink.shapes != agent.lookout.shapes:
                    agent.lookout.change(uplink.shapes)
                    keep_shapes(uplink.shapes)
                vitals.publish()
                if not source.stuck:
                    progress()
            _send(agent.with_notes(held + agent.finish()), boot_time(), uplink)
            vitals.publish(at_once=True)
            deadline = time.monotonic() + FAREWELL_S
            while len(uplink.outbox) and time.monotonic() < deadline:
                uplink.exchange(math.inf, 0.05)
        finally:
            uplink.outbox.close()


def play(
    frames: Iterable[Frame],
    agent: Agent,
    uplink: Uplink,
    stop: threading.Event,
    observe: Observer,
    *,
    take_turns: bool = True,
) -> None:
    """Nothing is dropped here. On `stop` the tracks stay open, so that playing it again gives the same packets.

    `take_turns` is for an agent in the matcher's own process.
    """
    vitals, latest, turn = Vitals(agent, uplink, None), 0.0, Every(TURN_S if take_turns else OWN_TURN_S)
    most = WINDOW if take_turns else AHEAD_PACKETS
    for frame in frames:
        if stop.is_set():
            return
        if frame.time - latest > BLIND_S:  # they end where the gap begins, and not hours later
            _send(agent.with_notes(agent.finish()), latest, uplink)
        latest = frame.time
        _send(agent.with_notes(_take(frame, agent, vitals, observe)), latest, uplink)
        if len(uplink.outbox) >= most or turn():
            vitals.publish()
            _hand_over(uplink, latest, stop, most, STAND_BY_S * take_turns)
    _send(agent.with_notes(agent.finish()), latest, uplink)
    vitals.publish(at_once=True)


def deliver(uplink: Uplink, until: float, stop: threading.Event) -> bool:
    """Promise that nothing more comes before `until`, and wait for the matcher to have it all. False on `stop`."""
    while not stop.is_set():
        uplink.exchange(until, 0.02)
        if not len(uplink.outbox) and (uplink.said_all or until < math.inf):
            return True
    return False


def _frame_after(due: float, now: float, step: float) -> float:
    """A report can go out only with a frame, so the promise may reach almost to that frame."""
    return max(due, now + (math.ceil((due - now) / step) - EARLY_FRAMES) * step) if step and math.isfinite(due) else due


def _hand_over(uplink: Uplink, until: float, stop: threading.Event, most: int, stand_by_s: float) -> None:
    """Send, and stand by while the matcher works: threads that run at once waste time on Python's lock."""
    uplink.exchange(until)
    quiet_until = time.monotonic() + stand_by_s
    while (waiting := len(uplink.outbox)) and (waiting >= most or time.monotonic() < quiet_until) and not stop.is_set():
        uplink.exchange(until, 0.05)


def _take(frame: Frame, agent: Agent, vitals: Vitals, observe: Observer) -> list[Report]:
    began = time.perf_counter()
    reports = agent.feed(frame)
    observe(frame)
    vitals.frame_done(frame, time.perf_counter() - began)
    return reports


def _send(reports: Iterable[Note | Report], now: float, uplink: Uplink) -> None:
    for report in reports:
        uplink.put(now, report)
