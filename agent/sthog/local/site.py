"""Agents, broker and matcher in one process: the same loops as the daemons run, each on a thread."""

import contextlib
import hashlib
import math
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sthog.arrays import keep_large_blocks
from sthog.edge.agent import Agent
from sthog.edge.daemon import serve_live, serve_recording
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.errors import UserError
from sthog.local.broker import embedded_broker
from sthog.local.film import Reel
from sthog.local.tracks import BoxLog
from sthog.local.worker import Worker
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.daemon import MatcherService
from sthog.store.coverage import Span, add_spans
from sthog.store.opening import open_store
from sthog.store.recordings import note_recordings
from sthog.store.site import Store
from sthog.video.address import Address
from sthog.video.frame import Frame
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.broker import Broker
from sthog.wire.events import Event
from sthog.wire.link import Link, Message
from sthog.wire.shapes import by_camera
from sthog.wire.subscription import EventReader, Events
from sthog.wire.topics import Topics

START = 946684800.0  # 2000-01-01: a fixed time, so that the same files give the same events
START_S, TURN_S, LAST_WORD_S = 30, 0.05, 10  # how long to wait for a connection, for news, and for the last events


@dataclass
class Plan:
    """All that a site on one machine is made of."""

    sources: Mapping[str, Address]
    make_agent: Callable[[], Agent]
    settings: Settings = field(default_factory=Settings)
    store: str | None = None  # otherwise a temporary one
    site: str = "site"
    start: float = START
    capture: Capture = field(default_factory=Capture)
    views: Mapping[str, View] = field(default_factory=dict)
    real_time: bool = False  # play files as if they were live, and stay up until stopped
    keep_boxes: bool = False
    reel_folder: Path | None = None
    beside: Callable[[MatcherService], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    progress_bar: bool = False

    @property
    def live(self) -> bool:
        return self.real_time or any(address.kind != "file" for address in self.sources.values())


class Camera:
    """One source with its agent, and what is kept of it for the outputs."""

    def __init__(self, name: str, plan: Plan) -> None:
        address, view = plan.sources[name], plan.views.get(name, View())
        self.name, self.done_s = name, 0.0
        self.source = (
            LiveSource(address, view, plan.capture)
            if plan.live
            else Recording(Path(address.target), view, plan.capture.fps)
        )
        self.boot = (
            _boot_of(name, self.source, plan.start) if isinstance(self.source, Recording) else secrets.randbits(63)
        )
        self.boxes, self._keep_boxes = BoxLog(self.boot), plan.keep_boxes
        self.reel = Reel(plan.reel_folder) if plan.reel_folder else None
        self._agent, self._topics = plan.make_agent(), Topics(plan.site)
        self.shapes = by_camera(plan.settings.shapes).get(name, ())
        self._agent.lookout.change(self.shapes)

    @property
    def faults(self) -> int:
        return self.source.decoder.faults if isinstance(self.source, Recording) else 0

    @contextlib.contextmanager
    def serving(self, broker: Broker) -> Iterator[Worker]:
        """Gives the worker once it is connected: amqtt drops a client that connects while another is subscribing."""
        source, outbox = self.source, Outbox(retention_s=math.inf)
        uplink = Uplink(broker, self._topics, self.name, self.boot, outbox, recorded=isinstance(source, Recording))

        def serve(stop: threading.Event) -> None:
            if isinstance(source, Recording):
                serve_recording(source, self._agent, uplink, stop, self._observe)
            else:
                serve_live(source, self._agent, uplink, stop, observe=self._observe)

        with Worker(serve) as worker:
            uplink.link.tried.wait(START_S)
            yield worker

    def _observe(self, frame: Frame) -> None:
        self.done_s = frame.time
        if self._keep_boxes:
            self.boxes.note(frame, self._agent.tracks)
        if self.reel:
            self.reel.add(frame, self._agent.figures())


def _boot_of(camera: str, recording: Recording, start: float) -> int:
    digest = hashlib.sha256(f"{camera}/{start}/{recording.seconds}".encode() + recording.first.y.tobytes()).digest()
    return int.from_bytes(digest[:8]) >> 1


class Run(Events):
    """A site that runs until every source has ended, `stop` is set, or its events are no longer read."""

    def __init__(self, plan: Plan, stop: threading.Event | None = None) -> None:
        keep_large_blocks()
        for named in plan.settings.named_cameras:
            named.check(plan.sources)
        self.cameras = [Camera(name, plan) for name in plan.sources]
        super().__init__(_run(plan, self.cameras, stop or threading.Event()))


def _run(plan: Plan, cameras: list[Camera], stop: threading.Event) -> Generator[Event | None, None, None]:
    topics, files = Topics(plan.site), () if plan.live else plan.sources
    with _store_for(plan) as store, embedded_broker() as broker, contextlib.ExitStack() as stack:
        if files:
            stack.callback(_note_coverage, store, cameras, plan.start)
        listener = stack.enter_context(Link(broker, [topics.event("+"), topics.matcher("status")]))
        service = MatcherService(Matcher(store, plan.settings), broker, topics, files=files, start=plan.start)
        stack.enter_context(plan.beside(service))
        listener.tried.wait(START_S)
        # The agents stop first, so that the matcher takes their last packets.
        matcher = stack.enter_context(Worker(service.serve))
        if not listener.connected or not service.ready.wait(START_S):
            raise UserError(f"the embedded broker does not answer: {listener.problem or service.link.problem}")
        agents = [stack.enter_context(camera.serving(broker)) for camera in cameras]
        stack.callback(_stop, agents)
        show_progress = stack.enter_context(_progress(plan, cameras))
        yield None
        for event in _events(listener, matcher):
            if event:
                yield event
            show_progress()
            if stop.is_set() or any(worker.failure for worker in (matcher, *agents)):
                _stop(agents)
            if all(agent.done and (agent.stop.is_set() or not plan.real_time) for agent in agents):
                matcher.stop.set()
    for worker in (matcher, *agents):
        if worker.failure:
            raise worker.failure


def _note_coverage(store: Store, cameras: list[Camera], start: float) -> None:
    with store.database.transaction():
        add_spans(store.database, [Span(c.name, start, start + c.done_s, c.shapes, final=True) for c in cameras])


def _stop(workers: list[Worker]) -> None:
    for worker in workers:
        worker.stop.set()


@contextlib.contextmanager
def _progress(plan: Plan, cameras: list[Camera]) -> Iterator[Callable[[], object]]:
    """Gives the function that brings the bar up to date."""
    if plan.live or not plan.progress_bar:
        yield lambda: None
        return
    total = round(sum(camera.source.seconds for camera in cameras if isinstance(camera.source, Recording)))
    with tqdm(desc="video", total=total, unit="s", leave=False, disable=None) as bar:
        yield lambda: bar.update(min(round(sum(camera.done_s for camera in cameras)), total) - bar.n)


@contextlib.contextmanager
def _store_for(plan: Plan) -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix="sthog-") as scratch,
        open_store(plan.store or f"{scratch}/site.db", plan.site) as store,
    ):
        if not plan.live and store.site.time > plan.start:
            raise UserError(f"the store {store.database.name} already holds later times: give a later --start")
        if not plan.live:
            note_recordings(store, plan.start)
        yield store


def _events(listener: Link, matcher: Worker) -> Iterator[Event | None]:
    """Each event once, and None whenever there is a pause, until the matcher has said its last."""
    reader, deadline = EventReader(), math.inf
    while (news := listener.news(TURN_S)) or time.monotonic() < deadline:
        for message in (item for item in news if isinstance(item, Message)):
            if message.payload in (b"stopped", b"offline"):
                return
            if message.payload != b"online":
                yield reader.read(message)
        yield None
        if matcher.done:
            deadline = min(deadline, time.monotonic() + LAST_WORD_S)
