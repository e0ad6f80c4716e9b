"""The agent's half of the conversation with the matcher: packets out, acknowledgements in, ticks."""

import logging
import math
from collections.abc import Callable

from sthog.edge.outbox import Outbox
from sthog.service import boot_time
from sthog.wire import packet
from sthog.wire.broker import Broker
from sthog.wire.link import Connected, Link, Message
from sthog.wire.repeats import Repeats
from sthog.wire.replies import Ack, Ping, Reply, boot_text, decode
from sthog.wire.shapes import MAGIC, Shapes, decode_shapes
from sthog.wire.topics import Topics

log = logging.getLogger(__name__)
TICK_S, NOTICE_S = 0.05, 0.3  # the least time between ticks, and how long before a promise ends it is renewed
LONGEST_SILENCE_S = 1.0


class Uplink:
    """One camera's connection to the matcher."""

    def __init__(
        self,
        broker: Broker,
        topics: Topics,
        camera: str,
        boot: int,
        outbox: Outbox,
        clock: Callable[[], float] = boot_time,
        *,
        recorded: bool = False,
    ) -> None:
        self.topics, self.camera, self.boot, self.outbox = topics, camera, boot, outbox
        self.link = Link(
            broker, [topics.camera(camera, "acks"), topics.matcher("status")], topics.camera(camera, "status")
        )
        self._recorded = recorded  # its times are a file's, and have nothing to do with the clock
        self.refused = 0
        self.connections = 0
        self.last_ping: Ping | None = None
        self.shapes: Shapes | None = None  # as the matcher last sent them
        self._clock, self._packets = clock, topics.camera(camera, "packets")
        self._sequence, self._ticked, self._promised = 0, -math.inf, -math.inf
        self._repeats = Repeats()
        self._matcher_online = True  # until we hear otherwise: a broker may have lost the retained status

    @property
    def said_all(self) -> bool:
        return self._promised == math.inf

    def start_boot(self, boot: int) -> None:
        """With the outbox empty: what follows is another run of the agent, with its own numbers and clock."""
        self.boot, self._sequence, self._repeats = boot, 0, Repeats()
        self._start_over()

    def put(self, time: float, report: packet.Report | packet.Note) -> None:
        self._sequence += 1
        if isinstance(report, packet.Report):
            report = self._repeats.left_out(report)
        body = packet.body_of(self.camera, time, report)
        self.outbox.put(self.boot, self._sequence, body.time, packet.encode_body(body))

    def exchange(self, until: float, wait: float = 0) -> None:
        """Read replies for up to `wait`, send what is due, and say that nothing before `until` is still to come."""
        echo = None
        for news in self.link.news(wait):
            if isinstance(news, Connected):
                self.connections, self._matcher_online = self.connections + 1, True
                self._start_over()
            elif isinstance(news, Message) and news.topic == self.topics.matcher("status"):
                self._matcher_online = news.payload == b"online"
                self._start_over()
            elif isinstance(news, Message) and news.topic == self.topics.camera(self.camera, "acks"):
                echo = self._read_reply(news.payload) or echo
        self.outbox.tend()
        if not self.link.connected:
            return
        # With the matcher away only ticks go out; its first ping shows that it, or another, is back.
        for payload in self.outbox.due() if self._matcher_online else ():
            self.link.publish(self._packets, payload)
        sequence, first_unsent = self.outbox.progress(self.boot)
        until, now = min(until, first_unsent), self._clock()
        running_out = now - self._ticked >= TICK_S and (self._recorded or self._promised <= now + NOTICE_S)
        if (
            echo
            or ((running_out or until == math.inf) and until > self._promised)
            or now - self._ticked >= LONGEST_SILENCE_S
        ):
            body = packet.encode_body(packet.Tick(self.camera, now, until, echo.clock if echo else None))
            self.link.publish(self._packets, packet.seal(self.boot, sequence, 0, body), qos=0)  # soon replaced
            self._ticked, self._promised = now, until

    def _start_over(self) -> None:
        self.outbox.send_again()
        self._ticked = self._promised = -math.inf

    def _read_reply(self, payload: bytes) -> Ping | None:
        try:
            if payload.startswith(MAGIC):
                self.shapes = decode_shapes(payload)
                return None
            reply: Reply = decode(payload, Reply)
            boot = int(reply.boot, 16)
        except ValueError:
            log.warning("ignoring a reply that this release cannot read")
            return None
        self._matcher_online = True
        if isinstance(reply, Ack):
            if self.outbox.remove((boot, reply.sequence)) and reply.refused:
                self.refused += 1
                log.warning("the matcher refuses a packet: %s", reply.refused)
        elif reply.boot == boot_text(self.boot):
            self.last_ping = reply
            return reply
        return None
