"""Hundreds of simulated cameras on one connection. They tick, promise and resend as agents do."""

import heapq
import json
import secrets
import threading
import time
from functools import lru_cache

import numpy as np

from sthog.wire import packet
from sthog.wire.broker import Broker
from sthog.wire.link import Connected, Link, Message
from sthog.wire.topics import Topics
from tools import crowd

TOPICS = Topics("site")
TICK_S, PROMISE_S, LAG_S, RESEND_S, HEALTH_S = 0.6, 0.9, 0.05, 3.0, 10.0
cues_of = lru_cache(None)(crowd.cues_of)


class Swarm:
    """Each person is seen four times, at random cameras. The packets are spread at random over `seconds`."""

    def __init__(self, broker: Broker, cameras: range, packets: int, seconds: float) -> None:
        rng = np.random.default_rng(cameras.start)
        self.boots = {f"camera-{n}": secrets.randbits(63) for n in cameras}
        self.waits: dict[tuple[int, int], float] = {}  # from capture to acknowledgement
        self.acknowledged: list[tuple[float, float, str]] = []  # capture, acknowledgement, camera
        self.refused, self.total = 0, packets
        self._plan: dict[str, list] = {camera: [] for camera in self.boots}
        people = 1_000_000 * cameras.start + rng.permutation(packets) // 4
        for take, (at, person) in enumerate(
            zip(np.sort(rng.uniform(2, 2 + seconds, packets)), people.tolist(), strict=True)
        ):
            self._plan[f"camera-{rng.choice(cameras)}"].insert(0, (float(at), take + 1, cues_of(person, take)))
        self._waiting: dict[tuple[int, int], list] = {}
        self._unheard = set(self.boots)
        self._link = Link(broker, [TOPICS.camera("+", "acks")])
        self._stop, self._rng = threading.Event(), rng
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._link.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *failure) -> None:
        self._stop.set()
        self._thread.join()
        self._link.__exit__(*failure)

    @property
    def done(self) -> bool:
        return len(self.waits) == self.total

    def _send(self, camera: str, sequence: int, body, age: float = 0) -> None:
        payload = packet.seal(self.boots[camera], sequence, age, packet.encode_body(body))
        self._link.publish(TOPICS.camera(camera, "packets"), payload, qos=int(sequence > 0))

    def _tick(self, camera: str, echo: float | None = None) -> None:
        now, plan = time.monotonic(), self._plan[camera]
        self._send(
            camera, 0, packet.Tick(camera, now, min(now + PROMISE_S, self._began + plan[-1][0] if plan else 1e10), echo)
        )

    def _announce(self, cameras) -> None:
        for camera in cameras:
            self._link.publish(TOPICS.camera(camera, "status"), "online", retain=True)

    def _run(self) -> None:
        self._began = swept = announced = time.monotonic()
        due = [(self._began + self._rng.uniform(0, TICK_S), camera, False) for camera in self.boots]
        # A report goes out a little after the promised time, when its frame has been worked through.
        due += [
            (self._began + at + self._rng.uniform(0, LAG_S), camera, True)
            for camera, plan in self._plan.items()
            for at, *_ in plan
        ]
        heapq.heapify(due)
        while not self._stop.is_set():
            for news in self._link.news(0.003):
                if isinstance(news, Message):
                    self._hear(news)
                elif isinstance(news, Connected):
                    self._announce(self.boots)
            now = time.monotonic()
            if now - announced > HEALTH_S:  # an agent's health would remind the matchers of it
                announced = now
                self._announce(self._unheard)
            while due[0][0] <= now:
                _, camera, is_report = heapq.heappop(due)
                if is_report:
                    _, number, cues = self._plan[camera].pop()
                    body = packet.Sighted(camera, now, crowd.report(0, number, now - 2.5, 2, cues=cues))
                    self._waiting[self.boots[camera], number] = [now, body]
                    self._send(camera, number, body)
                else:
                    heapq.heappush(due, (now + TICK_S, camera, False))
                self._tick(camera)
            if now - swept > 0.2:
                swept = now
                for (_, number), entry in self._waiting.items():
                    if now - entry[0] > RESEND_S:
                        entry[0] = now
                        self._send(entry[1].camera, number, entry[1], now - entry[1].time)

    def _hear(self, message: Message) -> None:
        reply, camera = json.loads(message.payload), message.topic.split("/")[3]
        if reply["type"] == "ping" and camera in self.boots:
            self._unheard.discard(camera)
            self._tick(camera, reply["clock"])
        elif entry := self._waiting.pop(key := (int(reply["boot"], 16), reply.get("sequence")), None):
            self.waits[key] = message.arrived - entry[1].time
            self.acknowledged.append((entry[1].time, message.arrived, camera))
            self.refused += "refused" in reply
