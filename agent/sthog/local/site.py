"""Agents, broker and matcher on one machine: the same loops as the daemons run."""

import contextlib
import logging
import math
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sthog.arrays import keep_large_blocks
from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.local.broker import embedded_broker
from sthog.local.cameras import Camera, LiveCamera, RecordedCamera
from sthog.local.exports import look_at, spans
from sthog.local.film import Reel
from sthog.local.forked import forked
from sthog.local.parts import Given, Part, Work, keep_parts, plan_work
from sthog.local.reading import Reading
from sthog.local.worker import Worker
from sthog.localtime import site_timezone
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.daemon import MatcherService
from sthog.matcher.intake import Files
from sthog.progress import Progress
from sthog.store.coverage import Span, add_spans
from sthog.store.opening import open_store
from sthog.store.site import Store
from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.view import View
from sthog.wire.events import Event
from sthog.wire.link import Link, Message
from sthog.wire.shapes import Shapes, by_camera
from sthog.wire.subscription import EventReader, Events
from sthog.wire.topics import Topics

log = logging.getLogger(__name__)
START = 946684800.0  # 2000-01-01: a fixed time, so that the same files give the same events
START_S, TURN_S, LAST_WORD_S = 30, 0.05, 10  # how long to wait for a connection, for news, and for the last events


@dataclass
class Plan:
    """All that a site on one machine is made of. With no sources, it finishes what its store has left to read."""

    sources: Mapping[str, Address]
    make_agent: Callable[[], Agent]
    settings: Settings = field(default_factory=Settings)
    store: str | None = None  # otherwise a temporary one
    site: str = "site"
    start: float = START  # of the single files
    starts: Mapping[str, float] = field(default_factory=dict)  # of single cameras
    capture: Capture = field(default_factory=Capture)
    views: Mapping[str, View] = field(default_factory=dict)
    real_time: bool = False  # play files as if they were live, and stay up until stopped
    whole_span: bool = True  # on recordings, keep descriptions past the retention time
    may_fork: bool = False  # give each camera's recordings a process; not for a program with threads of its own
    keep_boxes: bool = False
    reel_folder: Path | None = None
    beside: Callable[[MatcherService], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    progress_bar: bool = False
    report_span: Callable[[str], None] = log.info
    report_problem: Callable[[str], None] = log.warning

    @property
    def live(self) -> bool:
        return self.real_time or any(address.kind != "file" for address in self.sources.values())

    def shapes_of(self, camera: str) -> Shapes:
        return by_camera(self.settings.shapes).get(camera, ())

    def agent_for(self, camera: str) -> Agent:
        agent = self.make_agent()
        agent.lookout.change(self.shapes_of(camera))
        return agent

    def new_reel(self, camera: str) -> Reel | None:
        return Reel(self.reel_folder, self.shapes_of(camera)) if self.reel_folder else None


class Run(Events):
    """A site that runs until every source has ended, `stop` is set, or its events are no longer read."""

    def __init__(self, plan: Plan, stop: threading.Event | None = None) -> None:
        keep_large_blocks()
        for named in plan.settings.named_cameras if plan.sources else ():
            named.check(plan.sources)
        self.cameras: list[Camera] = []
        self.zone: tzinfo = UTC  # in which its times were told, and had better be shown
        self.earlier: list[Event] = []  # of the runs that this one carries on, if its boxes are kept
        super().__init__(self._run(plan, stop or threading.Event()))

    def _run(self, plan: Plan, stop: threading.Event) -> Generator[Event | None, None, None]:
        with contextlib.ExitStack() as stack:
            # A bad source fails before a store is made.
            self.cameras += [_live_camera(name, plan) for name in plan.sources if plan.live]
            given = {name: _given(name, plan) for name in plan.sources if not plan.live}
            store, settings, files = stack.enter_context(_store_for(plan)), plan.settings, None

            def commit(parts: list[Part]) -> None:
                service.ask(lambda: _keep_read(store, parts, plan))

            if not plan.live:
                work = _work_for(plan, store, given)
                if _has_own_times(plan, given, work):
                    self.zone = _tell_spans(plan, work)
                self.cameras += [stack.enter_context(_recorded_camera(*each, plan, commit)) for each in work.items()]
                self.earlier = store.events_after(0) if plan.keep_boxes else []
                files = Files(work, {part.boot: part.since for each in work.values() for part in each.due})
                retention_s = math.inf if plan.whole_span else settings.retention_s
                settings = replace(settings, retention_s=retention_s, whole_paths=bool(plan.store))
            broker = stack.enter_context(embedded_broker())
            service = MatcherService(Matcher(store, settings), broker, Topics(plan.site), files=files)
            yield from _serve(plan, self.cameras, service, stop)


def _live_camera(name: str, plan: Plan) -> Camera:
    source = LiveSource(plan.sources[name], plan.views.get(name, View()), plan.capture)
    return LiveCamera(
        name, source, plan.agent_for(name), Topics(plan.site), plan.new_reel(name), keep_boxes=plan.keep_boxes
    )


def _given(name: str, plan: Plan) -> Given:
    path, view, zone = Path(plan.sources[name].target), plan.views.get(name, View()), plan.settings.timezone
    starts = plan.starts.get(name), plan.start
    return look_at(
        path,
        view,
        plan.capture.fps,
        zone or site_timezone(),
        starts,
        plan.report_problem,
        progress_bar=plan.progress_bar,
    )


def _work_for(plan: Plan, store: Store, given: Mapping[str, Given]) -> dict[str, Work]:
    if not (work := plan_work(store, given, plan.report_problem)):
        raise UserError(f"the store {store.database.name} has nothing left to read: give CAMERA=SOURCE")
    return work


def _has_own_times(plan: Plan, given: Mapping[str, Given], work: Mapping[str, Work]) -> bool:
    """False for new files that simply start together."""
    return bool(plan.starts) or any(name not in given or not given[name].alone or work[name].done for name in work)


def _tell_spans(plan: Plan, work: Mapping[str, Work]) -> ZoneInfo:
    parts = {name: sorted([*own.done, *own.due], key=lambda part: part.since) for name, own in work.items()}
    zone = plan.settings.timezone or site_timezone()
    for name, own in parts.items():
        for line in spans(name, own, zone):
            plan.report_span(line)
    return zone


@contextlib.contextmanager
def _recorded_camera(name: str, work: Work, plan: Plan, commit: Callable[[list[Part]], None]) -> Iterator[Camera]:
    make_agent, topics = partial(plan.agent_for, name), Topics(plan.site)
    reading = Reading(
        name, work, make_agent, topics, plan.keep_boxes, plan.new_reel(name), shares_python=not plan.may_fork
    )
    with forked(reading, name) if plan.may_fork else contextlib.nullcontext(reading) as job:
        yield RecordedCamera(reading, job, commit, plan.report_problem)


def _keep_read(store: Store, parts: list[Part], plan: Plan) -> None:
    with store.transaction():
        keep_parts(store, parts)
        add_spans(
            store.database, [Span(p.camera, p.since, p.until, plan.shapes_of(p.camera), final=True) for p in parts]
        )


def _serve(
    plan: Plan, cameras: list[Camera], service: MatcherService, stop: threading.Event
) -> Generator[Event | None, None, None]:
    broker, topics = service.link.broker, service.topics
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(Link(broker, [topics.event("+"), topics.matcher("status")]))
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


def _stop(workers: list[Worker]) -> None:
    for worker in workers:
        worker.stop.set()


@contextlib.contextmanager
def _progress(plan: Plan, cameras: list[Camera]) -> Iterator[Callable[[], object]]:
    """Gives the function that brings the bar up to date."""
    if plan.live or not plan.progress_bar:
        yield lambda: None
        return
    total = round(sum(camera.seconds for camera in cameras))
    with Progress(desc="video", total=total, unit="s") as bar:
        yield lambda: bar.update(min(round(sum(camera.done_s for camera in cameras)), total) - bar.n)


@contextlib.contextmanager
def _store_for(plan: Plan) -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix="sthog-") as scratch,
        open_store(plan.store or f"{scratch}/site.db", plan.site, create=bool(plan.sources)) as store,
    ):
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
