"""The cameras of a run on one machine, live or recorded, with what is kept of each for the outputs."""

import contextlib
import math
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from sthog.arrays import Floats
from sthog.edge.agent import Agent
from sthog.edge.daemon import serve_live
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.local.film import Reel
from sthog.local.forked import Job
from sthog.local.parts import Part
from sthog.local.reading import CONNECT_S, Committed, Kept, News, Progress, Reading
from sthog.local.tracks import BoxLog
from sthog.local.worker import Worker
from sthog.video.frame import Frame
from sthog.video.live import LiveSource
from sthog.wire.broker import Broker
from sthog.wire.topics import Topics

WAIT_S = 0.02


class Camera:
    """Its boxes, reel and faults are whole once the run is over."""

    def __init__(self, name: str, reel: Reel | None) -> None:
        self.name, self.reel = name, reel
        self.logs: list[BoxLog] = []  # one for each boot
        self.seconds = self.done_s = 0.0
        self.faults = 0

    def rows(self, numbers: Mapping[str, int]) -> Floats:
        rows = np.concatenate([np.empty((0, 6)), *(log.rows(numbers) for log in self.logs)])
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def serving(self, broker: Broker) -> contextlib.AbstractContextManager[Worker]:
        """Gives the worker once it is connected: amqtt drops a client that connects while another is subscribing."""
        raise NotImplementedError


class LiveCamera(Camera):
    def __init__(
        self, name: str, source: LiveSource, agent: Agent, topics: Topics, reel: Reel | None, *, keep_boxes: bool
    ) -> None:
        super().__init__(name, reel)
        self.source, self.boot = source, secrets.randbits(63)
        self.logs = [BoxLog(self.boot)] if keep_boxes else []
        self._agent, self._topics = agent, topics

    @contextlib.contextmanager
    def serving(self, broker: Broker) -> Iterator[Worker]:
        uplink = Uplink(broker, self._topics, self.name, self.boot, Outbox(retention_s=math.inf))
        with Worker(lambda stop: serve_live(self.source, self._agent, uplink, stop, observe=self._observe)) as worker:
            uplink.link.tried.wait(CONNECT_S)
            yield worker

    def _observe(self, frame: Frame) -> None:
        self.done_s = frame.time
        for log in self.logs:
            log.note(frame, self._agent.tracks)
        if self.reel:
            self.reel.add(frame, self._agent.figures())


class RecordedCamera(Camera):
    """`job` does the reading, here or in another process."""

    def __init__(
        self, reading: Reading, job: Job, commit: Callable[[list[Part]], None], report: Callable[[str], None]
    ) -> None:
        super().__init__(reading.camera, reading.reel)
        self.seconds, self._job, self._commit, self._report = reading.seconds, job, commit, report
        self._connected = threading.Event()

    @contextlib.contextmanager
    def serving(self, broker: Broker) -> Iterator[Worker]:
        with Worker(lambda stop: self._job(broker, stop, self._hear)) as worker:
            while not self._connected.wait(WAIT_S) and not worker.done:
                pass
            yield worker

    def _hear(self, news: News) -> None:
        match news:
            case Progress(seconds):
                self.done_s = seconds
                self._connected.set()
            case Committed(parts):
                self._commit(parts)
            case Kept(logs, contents, faults):
                self.logs, self.faults, self.done_s = logs, faults, self.seconds
                if self.reel and contents:
                    self.reel.shots, self.reel.size = contents
            case str():
                self._report(news)
