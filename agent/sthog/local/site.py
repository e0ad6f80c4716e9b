"""Agents, broker and matcher in one process: the same loops as the daemons run, each on a thread."""

import contextlib
import hashlib
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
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
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.daemon import MatcherService
from sthog.store.opening import open_database
from sthog.store.site import Store
from sthog.video.address import Address
from sthog.video.frame import Frame
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.broker import Broker
from sthog.wire.events import Event
from sthog.wire.link import Connected, Link, Message
from sthog.wire.topics import Topics

START = 946684800.0  # 2000-01-01: a fixed time, so that the same files give the same events


@dataclass
class Plan:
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


class Camera:
    def __init__(self, name: str, plan: Plan, *, live: bool) -> None:
        address, view = plan.sources[name], plan.views.get(name, View())
        self.name, self.done_s = name, 0.0
        self.source = (
            LiveSource(address, view, plan.capture) if live else Recording(Path(address.target), view, plan.capture.fps)
        )
        self.boot = (
            _boot_of(name, self.source, plan.start) if isinstance(self.source, Recording) else secrets.randbits(63)
        )
        self.boxes, self._keep_boxes = BoxLog(self.boot), plan.keep_boxes
        self.reel = Reel(plan.reel_folder / f"{self.boot:x}.mkv") if plan.reel_folder else None
        self._agent, self._topics = plan.make_agent(), Topics(plan.site)

    @property
    def faults(self) -> int:
        return self.source.decoder.faults if isinstance(self.source, Recording) else 0

    def start(self, pool: ThreadPoolExecutor, broker: Broker, stop: threading.Event) -> "Future[None]":
        """Returns once it is connected: amqtt drops a client that connects while another is subscribing."""
        recorded, outbox = isinstance(self.source, Recording), Outbox(retention_s=float("inf"))
        uplink = Uplink(broker, self._topics, self.name, self.boot, outbox, recorded=recorded)
        if isinstance(self.source, Recording):
            running = pool.submit(serve_recording, self.source, self._agent, uplink, stop, self._observe)
        else:
            running = pool.submit(serve_live, self.source, self._agent, uplink, stop, observe=self._observe)
        while not (uplink.link.connected or running.done() or stop.wait(0.002)):
            pass
        return running

    def _observe(self, frame: Frame) -> None:
        self.done_s = frame.time
        if self._keep_boxes:
            self.boxes.note(frame, self._agent.tracks)
        if self.reel:
            self.reel.add(frame, self._agent.figures())


def _boot_of(camera: str, recording: Recording, start: float) -> int:
    digest = hashlib.sha256(f"{camera}/{start}/{recording.seconds}".encode() + recording.first.y.tobytes()).digest()
    return int.from_bytes(digest[:8]) >> 1


def run_site(plan: Plan, on_event: Callable[[Event], None], stop: threading.Event | None = None) -> list[Camera]:
    """Runs until every source has ended, or `stop` is set."""
    live = plan.real_time or any(address.kind != "file" for address in plan.sources.values())
    keep_large_blocks()
    cameras = [Camera(name, plan, live=live) for name in plan.sources]
    stop, stop_matcher, topics = stop or threading.Event(), threading.Event(), Topics(plan.site)
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(_store_for(plan, cameras))
        broker = stack.enter_context(embedded_broker())
        listener = stack.enter_context(Link(broker, [topics.event("+"), topics.matcher("status")]))
        service = MatcherService(
            Matcher(store, plan.settings), broker, topics, files=() if live else plan.sources, start=plan.start
        )
        stack.enter_context(plan.beside(service))
        pool = stack.enter_context(ThreadPoolExecutor(len(cameras) + 1))
        stack.callback(stop_matcher.set)
        stack.callback(stop.set)
        subscribed = any(isinstance(news, Connected) for news in listener.news(30))
        matcher = pool.submit(service.serve, stop_matcher)
        if not subscribed or not service.ready.wait(30):
            raise UserError(f"the embedded broker does not answer: {listener.problem or service.link.problem}")
        agents = [camera.start(pool, broker, stop) for camera in cameras]
        total = sum(camera.source.seconds for camera in cameras if isinstance(camera.source, Recording))
        bar = stack.enter_context(tqdm(desc="video", total=round(total), unit="s", leave=False, disable=live or None))
        for event in _events(listener, matcher):
            if event:
                with tqdm.external_write_mode():
                    on_event(event)
            bar.update(min(round(sum(camera.done_s for camera in cameras)), bar.total or 0) - bar.n)
            if any(future.exception() for future in wait([matcher, *agents], 0, FIRST_EXCEPTION).done):
                stop.set()
            if all(agent.done() for agent in agents) and (stop.is_set() or not plan.real_time):
                stop_matcher.set()
        stop.set()
        for future in (matcher, *agents):
            future.result()
    return cameras


@contextlib.contextmanager
def _store_for(plan: Plan, cameras: list[Camera]) -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix="sthog-") as scratch,
        contextlib.closing(open_database(plan.store or f"{scratch}/site.db")) as database,
    ):
        store = Store(database)
        store.claim(plan.site)
        if any(isinstance(camera.source, Recording) for camera in cameras) and store.site.time > plan.start:
            raise UserError(f"the store {database.name} already holds later times: give a later --start")
        yield store


def _events(listener: Link, matcher: "Future[None]") -> Iterator[Event | None]:
    """Each event once, and None whenever there is a pause, until the matcher has said its last."""
    recent: dict[str, None] = {}
    deadline = float("inf")
    while time.monotonic() < deadline:
        for news in listener.news(0.05):
            if isinstance(news, Message) and news.payload in (b"stopped", b"offline"):
                return
            if isinstance(news, Message) and news.payload != b"online":
                event = msgspec.json.decode(news.payload, type=Event)
                if event.id not in recent:
                    recent[event.id] = None
                    if len(recent) > 10_000:
                        del recent[next(iter(recent))]
                    yield event
        yield None
        deadline = min(deadline, time.monotonic() + 10) if matcher.done() else deadline
