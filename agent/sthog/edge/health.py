"""How the agent is doing, and how much detection it can afford."""

import time
from pathlib import Path

import msgspec

from sthog.edge.agent import Agent
from sthog.edge.lens import LensWatch
from sthog.edge.uplink import Uplink
from sthog.service import Every, boot_time
from sthog.video.frame import Frame
from sthog.video.live import LiveSource
from sthog.wire.certificates import expiry_problems
from sthog.wire.replies import HEALTH_S, CameraHealth

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
LEAST_FPS = 4
MOST_THINNING = 5.0


class Vitals:
    def __init__(self, agent: Agent, uplink: Uplink, source: LiveSource | None) -> None:
        self._agent, self._uplink, self._source = agent, uplink, source
        self._load, self.step, self._previous = 0.0, 0.0, 0.0
        self._wall_offset = time.time() - boot_time()
        self._days = uplink.link.broker.certificate_days(time.time())
        self._check, self._repeat, self._daily = Every(0.5), Every(HEALTH_S), Every(3600)
        self._said: object = None
        self._lens = LensWatch()
        self._watch: tuple[str, str] | None = None  # the source's state and the shapes
        self._watch_began = 0.0
        self._dropped, self._dropped_at = 0, float("-inf")

    def frame_done(self, frame: Frame, took: float) -> None:
        if self._source:
            self._lens.observe(frame)
        step, self._previous = frame.time - self._previous, frame.time
        if 0 < step < 3 and not frame.is_glance:
            self.step += (step - self.step) * (0.1 if self.step else 1)
        if self._source and self.step:  # detection is shed first, since the cues need every frame
            self._load += 0.15 * (took / self.step - self._load)
            change = 1.25 if self._load > 0.8 else 0.99 if self._load < 0.5 else 1
            pipeline = self._agent.pipeline
            pipeline.thinning = min(max(pipeline.thinning * change, 1), MOST_THINNING)

    def publish(self, *, at_once: bool = False) -> None:
        if not self._check() and not at_once:
            return
        health, uplink = self._health(), self._uplink
        gist = (
            health.state,
            health.source,
            health.people,
            health.problems,
            health.shapes,
            health.inside,
            uplink.connections,
        )
        if self._repeat() or gist != self._said:
            self._said = gist
            uplink.link.publish(uplink.topics.camera(uplink.camera, "health"), msgspec.json.encode(health), retain=True)

    def _health(self) -> CameraHealth:
        source, uplink, outbox = self._source, self._uplink, self._uplink.outbox
        if self._daily():
            self._days = uplink.link.broker.certificate_days(time.time())
        broker_days = uplink.link.peer_expiry and int((uplink.link.peer_expiry - time.time()) // 86400)
        days = min((int(d) for d in (self._days, broker_days) if d is not None), default=None)
        if outbox.dropped + uplink.refused != self._dropped:
            self._dropped, self._dropped_at = outbox.dropped + uplink.refused, boot_time()
        state, skew = source.state if source else "up", time.time() - boot_time() - self._wall_offset
        lookout = self._agent.lookout
        if self._watch != (state, lookout.digest):
            self._watch, self._watch_began = (state, lookout.digest), boot_time()
        fps = 1 / self.step if self.step and state == "up" else 0
        problems = [
            source and state == "down" and f"the source is down: {source.problem or 'the camera sends nothing'}",
            0 < fps < LEAST_FPS and f"the source gives under {LEAST_FPS} frames a second",
            self._agent.pipeline.thinning > 1.2 and "the box is too slow: detection is thinned out",
            outbox.oldest_wait() > 10 and "the matcher is not acknowledging packets",
            boot_time() - self._dropped_at < 600 and "packets were dropped or refused in the last 10 minutes",
            self._lens.problem,
            *outbox.problems,
            uplink.last_ping and uplink.last_ping.problem,
            *expiry_problems(days),
        ]
        named = [problem for problem in problems if isinstance(problem, str)]
        return CameraHealth(
            state="down" if state == "down" else "degraded" if named else "ok",
            problems=named,
            source=state,
            fps=round(fps, 1),
            people=sum(track.confirmed for track in self._agent.tracks),
            source_faults=source.faults if source else 0,
            frames_dropped=source.dropped if source else 0,
            outbox_depth=len(outbox),
            packets_dropped=outbox.dropped,
            packets_refused=uplink.refused,
            temperature_c=_temperature(),
            clock="stepped" if abs(skew) > 5 else "steady",
            clock_skew_s=round(skew, 1),
            certificate_days=days,
            fingerprints=self._agent.fingerprints,
            shapes=lookout.digest,
            inside=lookout.inside(),
            up_s=round(boot_time() - self._watch_began) if state == "up" else 0,
        )


def _temperature() -> float | None:
    try:
        return int(THERMOMETER.read_text()) / 1000
    except (OSError, ValueError):
        return None
