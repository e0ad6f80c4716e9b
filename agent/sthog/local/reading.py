"""One camera's recordings through its agent, leg by leg.

A leg is one boot of the agent over parts that follow each other. It gives the same packets each time, and the matcher
passes over those that it knows, so an interrupted run carries on by reading its last leg again.
"""

import collections
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import msgspec

from sthog.edge.agent import Agent
from sthog.edge.daemon import deliver, play
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.errors import UserError
from sthog.local.film import Contents, Reel
from sthog.local.parts import SAME_TIME_S, Part, Work
from sthog.local.tracks import BoxLog
from sthog.service import Every
from sthog.video.frame import Frame
from sthog.wire.broker import Broker
from sthog.wire.topics import Topics

# Of video. After the first, a leg ends between two pieces with nobody in view; after the second, with anybody.
LEG_S = (300.0, 3600.0)
CUT_SHORT_S = 5.0  # a piece whose frames end this long before it says is damaged
CLOSEST_FRAMES_S = 0.03
IDLE_BOOT = 1  # of a camera that has nothing left to read, and only says so
PROGRESS_S, CONNECT_S = 0.2, 30


@dataclass
class Progress:
    """The first says that the agent is connected."""

    seconds: float


@dataclass
class Committed:
    """The matcher has all of a leg's packets."""

    parts: list[Part]


@dataclass
class Kept:
    """What the outputs need, once the reading is over."""

    logs: list[BoxLog] = field(default_factory=list)
    reel: Contents | None = None
    faults: int = 0


News = Progress | Committed | Kept | str  # the last is a problem


@dataclass
class Reading:
    """With `keep_boxes` or a reel, what is done is read again, for those alone."""

    camera: str
    work: Work
    make_agent: Callable[[], Agent]
    topics: Topics
    keep_boxes: bool
    reel: Reel | None
    shares_python: bool  # with the matcher, which it then takes turns with

    def __post_init__(self) -> None:
        self._again = self.work.done if self.keep_boxes or self.reel else []
        self._first = min([*self.work.done[:1], *self.work.due[:1]], key=lambda part: part.since, default=None)
        self._kept, self._read_s, self._is_due = Kept(), 0.0, Every(PROGRESS_S)
        self._failure: UserError | None = None

    @property
    def seconds(self) -> float:
        return sum(part.until - part.since for part in (*self._again, *self.work.due))

    def __call__(self, broker: Broker, stop: threading.Event, tell: Callable[[News], None]) -> None:
        self._tell, due = tell, collections.deque(self.work.due)
        uplink = Uplink(broker, self.topics, self.camera, IDLE_BOOT, Outbox(retention_s=math.inf), recorded=True)
        with uplink.link:
            uplink.link.tried.wait(CONNECT_S)
            tell(Progress(0))
            if not due:
                deliver(uplink, math.inf, stop)
            self._read_again(stop)
            while due and not stop.is_set():
                agent, first, read = self.make_agent(), due[0], list[Part]()
                uplink.start_boot(first.boot)
                frames = self._frames(_leg(due, agent), agent, first.since, read)
                play(frames, agent, uplink, stop, self._observer(agent, first), take_turns=self.shares_python)
                if deliver(uplink, due[0].since - first.since if due else math.inf, stop):
                    tell(Committed([msgspec.structs.replace(part, leg=first.boot) for part in read]))
        self._kept.reel = self.reel.finish() if self.reel else None
        tell(self._kept)
        if self._failure:
            raise self._failure

    def _read_again(self, stop: threading.Event) -> None:
        legs = sorted(self._again, key=lambda part: part.leg or 0)
        grouped = [list(parts) for _, parts in itertools.groupby(legs, lambda part: part.leg)]
        for parts in sorted(grouped, key=lambda parts: parts[0].since):
            agent = self.make_agent()
            observe = self._observer(agent, parts[0])
            for frame in self._frames(iter(parts), agent, parts[0].since, []):
                if stop.is_set():
                    return
                agent.feed(frame)
                observe(frame)

    def _observer(self, agent: Agent, first: Part) -> Callable[[Frame], None]:
        log = BoxLog(first.boot)
        if self.keep_boxes:
            self._kept.logs.append(log)

        def observe(frame: Frame) -> None:
            if self.keep_boxes:
                log.note(frame, agent.tracks)
            if self.reel:
                self.reel.add(replace(frame, time=first.since + frame.time), agent.figures())

        return observe

    def _frames(self, parts: Iterator[Part], agent: Agent, origin: float, read: list[Part]) -> Iterator[Frame]:
        """With times from `origin`. Each part is added to `read` at its end, shortened if it broke off."""
        latest = -math.inf
        for part in parts:
            reached = part.since
            try:
                for frame in self._within(part, agent):
                    reached, time = part.start + frame.time, part.start - origin + frame.time
                    if time - latest >= CLOSEST_FRAMES_S:
                        latest = time
                        yield replace(frame, time=time, number=self._number(part, frame))
                    if self._is_due():
                        self._tell(Progress(self._read_s + reached - part.since))
                if part.rate and part.until - reached > CUT_SHORT_S:
                    raise UserError(f"{part.path} breaks off after {reached - part.start:.0f} s")
                reached = part.until
            except (UserError, OSError) as error:
                if part.rate:
                    self._tell(f"damaged: {error}")
                else:
                    self._failure = UserError(str(error))
            self._read_s += part.until - part.since
            read.append(msgspec.structs.replace(part, until=min(reached, part.until)))

    def _within(self, part: Part, agent: Agent) -> Iterator[Frame]:
        recording = part.open()
        if not self.reel:
            recording.doze_for(agent.pipeline)
        until = part.until if part.until < part.end else math.inf
        try:
            for frame in recording:
                if part.start + frame.time >= until:
                    return
                if part.start + frame.time >= part.since - SAME_TIME_S:
                    yield frame
        finally:
            self._kept.faults += recording.decoder.faults

    def _number(self, part: Part, frame: Frame) -> int:
        first = self._first or part
        return round((part.start - first.start + frame.time) * first.rate) + 1 if first.rate else frame.number


def _leg(due: collections.deque[Part], agent: Agent) -> Iterator[Part]:
    """Takes parts for as long as the agent had better carry on."""
    least_s, most_s = LEG_S
    read_s = 0.0
    while True:
        yield (part := due.popleft())
        read_s += part.until - part.since
        is_busy = any(track.confirmed for track in agent.tracks)
        if not due or due[0].opens or read_s >= (most_s if is_busy else least_s):
            return
