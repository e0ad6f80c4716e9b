"""The matcher's loop: MQTT on one side, the store on the other."""

import collections
import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import msgspec

from sthog.matcher.clock import SiteClock
from sthog.matcher.core import Matcher
from sthog.matcher.counts import Counter
from sthog.matcher.dispatch import Dispatch
from sthog.matcher.health import HealthReport
from sthog.matcher.intake import Files, Intake
from sthog.matcher.logbook import Logbook
from sthog.matcher.publisher import Publisher
from sthog.matcher.relay import Relay
from sthog.matcher.rivals import Rivals
from sthog.matcher.shares import CameraShares
from sthog.matcher.warden import Warden
from sthog.service import Every
from sthog.store.collect import collecting
from sthog.store.database import StoreError
from sthog.store.recordings import go_live
from sthog.wire.broker import Broker
from sthog.wire.certificates import expiry_problems
from sthog.wire.link import Connected, Delivered, Link, Message
from sthog.wire.packet import PROBE_BOOT, RefusedError, parse
from sthog.wire.replies import Ack, MatcherHealth, Ping, Reply, boot_text
from sthog.wire.topics import Topics

log = logging.getLogger(__name__)
BATCH = 16  # packets in one transaction
MOST_NEWS, IDLE_S = 5000, 0.1  # read from the link in one turn, and how long to wait for any
ANSWER_S = 30  # for a request from another thread
FAREWELL_S, FILES_FAREWELL_S = 2, 30  # for the last events to leave
CHORES_S, EXPIRY_S = 1, 10
MUSTER_S = 15  # after a start, by when every camera has spoken
TURN_S, PAUSE_S, RETRY_S = 0.035, 0.012, 1.0


class MatcherService:
    """The daemon. With `files`, those cameras are recordings, and time is theirs."""

    def __init__(
        self,
        matcher: Matcher,
        broker: Broker,
        topics: Topics,
        relay: Relay | None = None,
        files: Files | None = None,
    ) -> None:
        self.matcher, self.store, self.topics = matcher, matcher.store, topics
        self.counts: collections.Counter[str] = collections.Counter()
        self.ready = threading.Event()
        self._intake, self._shares, self._files, self._relay = (
            Intake(files),
            CameraShares(self.store),
            files is not None,
            relay,
        )
        self._intake.stored_offsets = matcher.offsets
        self._clock, self._settled = SiteClock(self.store), min(files.starts.values(), default=0) if files else 0
        if not files:
            go_live(
                self.store, self.now() - matcher.settings.retention_s, self.now() - matcher.settings.event_retention_s
            )
        self._fixed = [topics.camera("+", "status"), topics.camera("+", "health"), topics.matcher("claim")]
        self._subscribed_for: object = None
        self.link = Link(broker, [*self._fixed, topics.camera("+", "packets")], topics.matcher("status"))
        unsent = self.store.unsent
        self._publishers = [Publisher("site", self.link, unsent, lambda kind, body: [(topics.event(kind), body)])]
        if relay:
            self._publishers.append(Publisher("relay", relay.link, unsent, relay.messages))
        self._warden = Warden(self.link, topics, relay)
        self.roster = self._warden.roster
        settings = matcher.settings
        self._dispatch = Dispatch(self.link, topics, self.roster, settings.shapes)
        self.counter = Counter(self.store, self.roster, self._dispatch, settings.shapes, settings.empty_s)
        expected = set() if files else {shape.camera for shape in settings.shapes}
        self._logbook = Logbook(self.store, self.roster, self._dispatch, expected, settings.retention_s)
        self._named_cameras = settings.named_cameras
        self._rivals = Rivals(self.link, topics.matcher("claim"), self.store.identity(), numbered=self._has_numbered)
        self._undecided: list[Message] = []  # packets that came while it was listening for rivals
        self._report = HealthReport([each.link for each in self._publishers], topics.matcher("health"))
        self._requests: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._store_problem: str | None = None
        self._days: int | None = None
        self._started = time.monotonic()
        self._retry_at, self._turned, self._collecting, self._backlog = 0.0, 0.0, False, False
        self._chores, self._expiry = Every(CHORES_S), Every(EXPIRY_S)

    @property
    def health(self) -> MatcherHealth:
        return self._report.current

    @property
    def _has_numbered(self) -> bool:
        return self.matcher.identifier.last_person > 0 or self.store.site.person > 0

    def now(self) -> float:
        return self._settled if self._files else self._clock.now()

    def skew(self) -> float:
        return 0 if self._files else self._clock.skew()

    def ask(self, work: Callable[[], Any]) -> Any:
        """From another thread: have the loop do this between two transactions."""
        self._requests.put((work, future := Future[Any]()))
        try:
            return future.result(ANSWER_S)
        except TimeoutError:
            future.cancel()
            raise StoreError(self._store_problem or "the matcher is too busy to answer") from None

    def serve(self, stop: threading.Event, progress: Callable[[], None] = lambda: None) -> None:
        with self.link, self._relay or contextlib.nullcontext(), self._report.publishing():
            while not stop.is_set():
                self._turn()
                progress()
            deadline = time.monotonic() + (FILES_FAREWELL_S if self._files else FAREWELL_S)
            while not all(p.idle for p in self._publishers) and self.link.connected and time.monotonic() < deadline:
                self._turn()
            with contextlib.suppress(StoreError):
                for publisher in self._publishers:
                    publisher.settle(0)
                self._logbook.write()
                self.store.end_lease()

    def _turn(self) -> None:
        # A pause lets paho's thread read undisturbed, and lets one commit serve several packets.
        if not self._backlog:
            time.sleep(max(self._turned + TURN_S - time.monotonic(), PAUSE_S))
        self._turned = time.monotonic()
        for news in self.link.news(0 if self._backlog or len(self._intake) else IDLE_S, MOST_NEWS):
            if isinstance(news, Message):
                self._read(news)
            elif isinstance(news, Delivered):
                self._publishers[0].delivered(news.mid)
                self._warden.delivered(news.mid)
            elif isinstance(news, Connected):
                self._publishers[0].connected()
                self._warden.connected()
                self._rivals.connected()
                self._report.due.hurry()
                self.ready.set()
        self._rivals.turn(numbered=self._has_numbered)
        if self._rivals.stage != "listening":
            waited, self._undecided = self._undecided, []
            for message in waited:
                self._read(message)
        if self._relay:
            self._relay.turn(self._publishers[1], self.roster, (self._report.due, self.counter.due))
        chores, self._backlog = self._chores(), False
        if time.monotonic() >= self._retry_at:
            try:
                self._use_store(chores=chores)
            except StoreError as error:  # nothing was acknowledged, so the agents still have it all
                log.error("%s", error)
                self._store_problem, self._retry_at = str(error), time.monotonic() + RETRY_S
        if chores and not self._files:
            self._warden.tend(self._shares.serves, lambda camera: self._intake.is_ticking(camera, self.now()))
        if chores and self._rivals.stage == "deciding":
            self._dispatch.tend(self._shares.serves)
        if chores:
            self._note_health()
        self._report.turned()

    def _read(self, message: Message) -> None:
        camera, leaf = Topics.camera_and_leaf(message.topic) or ("", "")
        if leaf == "packets":
            if self._rivals.stage == "deciding":
                self._read_packet(camera, message)
            elif self._rivals.stage == "listening":
                self._undecided.append(message)
        elif leaf:
            self._warden.hear(camera, leaf, message)
        elif message.topic == self.topics.matcher("claim"):
            try:
                self._rivals.hear(message)
            except ValueError:
                self.counts["ignored"] += 1
        elif message.retained:  # our own status, from before this connection
            self._warden.roll_call.broker_remembers()
        else:  # our own `online`, which the broker sends back after all that it had retained
            self._rivals.caught_up()

    def _read_packet(self, camera: str, message: Message) -> None:
        now = 0 if self._files else self.now() - (time.monotonic() - message.arrived)
        try:
            packet = parse(message.payload, camera)
            if packet.boot == PROBE_BOOT:
                self._ping(camera, PROBE_BOOT, None)
            elif self._intake.add(packet, now):
                twin = self._intake.is_twin(camera, packet.boot, now)
                self._ping(camera, packet.boot, Intake.twin_problem(camera) if twin else None)
        except RefusedError as refusal:
            self._acknowledge(camera, refusal.packet_id, str(refusal))

    def _acknowledge(self, camera: str, packet_id: tuple[int, int] | None, refusal: str | None) -> None:
        self.counts["refused" if refusal else "stored"] += 1
        if refusal:
            log.warning("refusing a packet from %r: %s", camera, refusal)
        boot, sequence = packet_id or (0, 0)
        self._reply(camera, Ack(boot_text(boot), sequence, refusal))

    def _ping(self, camera: str, boot: int, problem: str | None) -> None:
        self._reply(camera, Ping(boot_text(boot), self.now(), problem, time.time(), self.roster.usual_fingerprints))

    def _reply(self, camera: str, reply: Reply) -> None:
        # At QoS 0: if it is lost, it is asked for again.
        self.link.publish(self.topics.camera(camera, "acks"), msgspec.json.encode(reply), qos=0)

    def _use_store(self, *, chores: bool) -> None:
        if not self._files and self._clock.tend(alone=len(self._shares.members) == 1):
            self._intake = Intake()  # what it held is on the old clock, and the agents send it again
            self._intake.stored_offsets = self.matcher.offsets
            self.matcher.catch_up()
            self._expiry.hurry()
        deciding = self._rivals.stage == "deciding"
        arrivals, settled = self._intake.ready(self.now(), BATCH * deciding), self._intake.settled(self.now())
        if self._files:  # a recording's time stops with its last packet
            settled = self._settled = max([self._settled, *(arrival.time for arrival in arrivals)])
        if arrivals or (chores and deciding and (self._intake.measured or self.matcher.identifier.has_timers(settled))):
            refusals = self.matcher.process(arrivals, settled, self.skew(), self._intake.measured)
            self._intake.measured, self._store_problem, self._backlog = {}, None, len(arrivals) == BATCH
            self._wake_publishers()
            for arrival, refusal in zip(arrivals, refusals, strict=True):
                self._acknowledge(arrival.camera, (arrival.boot, arrival.sequence), refusal)
        while not self._requests.empty():
            work, future = self._requests.get()
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Exception as error:  # it is the asker's to report, and must not stop the site
                future.set_exception(error)
            self._wake_publishers()
            self.matcher.catch_up()
        for publisher in self._publishers if deciding else ():
            publisher.send()
        if chores:
            self._do_chores()
        if chores and deciding:
            links = [publisher.link for publisher in self._publishers]
            self.counter.publish(links, self.topics.matcher("counts"), self.now())
        if chores and deciding and not self._files:
            self._logbook.tend(self._shares.serves)

    def _wake_publishers(self) -> None:
        for publisher in self._publishers:
            publisher.wake()

    def _do_chores(self) -> None:
        self._shares.renew(able=self.link.connected and self._rivals.stage != "yielded")
        self.matcher.catch_up()
        for publisher in self._publishers:
            publisher.settle()
        if self.link.connected and self.store.unsent.adopt(self._shares.members):
            for publisher in self._publishers:
                publisher.rewind()
        if (
            sharing := (self._shares.members, len(self.roster.cameras), len(self.matcher.offsets))
        ) != self._subscribed_for:
            self._subscribed_for = sharing
            # A clustered broker can lose a camera's status on the way to us, so those in the store count too.
            known = self.roster.cameras.keys() | {key.rpartition("/")[0] for key in self.matcher.offsets}
            cameras = filter(self._shares.serves, known) if len(self._shares.members) > 1 else ["+"]
            # Agents resend what is lost, and a clustered broker pays dearly for each subscription at QoS 1.
            self.link.subscribe([*self._fixed, *(self.topics.camera(camera, "packets") for camera in cameras)], qos=0)
        if self._expiry():
            now, settings = self.now(), self.matcher.settings
            since = collecting(self.store, now)
            self._collecting = since is not None
            # What is known of recordings lasts until it is erased.
            events_before = -math.inf if self._files else now - settings.event_retention_s
            keeping = None if self._files else settings.keeping(now + self.skew())
            self.store.expire(min(now, since or math.inf) - settings.retention_s, events_before, keeping)
            self.matcher.recount_damage()
            self._days = self.link.broker.certificate_days(time.time())

    def _note_health(self) -> None:
        problems = [
            *self._rivals.problems,
            *filter(None, [self._store_problem]),
            *self._intake.problems(self.now()),
            *self._dispatch.problems(),
            *expiry_problems(self._days),
        ]
        if any(map(self.matcher.gallery.scorer.is_unlearned, self.matcher.gallery.kinds)):
            problems.append("the calibration was learned with another embedder: run `sthog calibrate` again")
        if not self._files and time.monotonic() - self._started > MUSTER_S:
            for named in self._named_cameras:
                problems += [named.problem(*names) for names in named.unknown(self.roster.cameras).items()]
        if damaged := len(self.matcher.damaged):
            problems.append(f"{damaged} of the store's records are damaged, and were set aside: check its disk")
        if self._collecting:
            problems.append("descriptions are kept past the retention time, for `sthog calibrate --collect`")
        self._report.from_loop = MatcherHealth(
            state="degraded" if problems else "ok",
            problems=problems,
            sightings=len(self.matcher.gallery.sightings),
            people_present=len(self.matcher.gallery.present),
            packets_stored=self.counts["stored"],
            packets_refused=self.counts["refused"],
            packets_late=self.matcher.late_packets,
            messages_ignored=self.roster.ignored + self.counts["ignored"],
            clock_skew_s=round(self.skew(), 1),
            certificate_days=self._days,
        )
