"""One MQTT 3.1.1 connection that keeps itself up. Its callbacks only queue, so none can kill paho's thread."""

import contextlib
import enum
import logging
import queue
import secrets
import socket
import ssl
import sys
import threading
import time
from collections.abc import Container, Iterable
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from sthog.service import Every
from sthog.wire.broker import Broker

log = logging.getLogger(__name__)
KEEPALIVE_S = 10  # a silent broker is given up after twice this
ASK_AGAIN_S = 2  # for subscriptions that the broker has refused
MOST_WAITING = 20_000  # messages received and not yet handled; packets beyond it are resent by their agents


class Fault(enum.Enum):
    """Why there is no connection."""

    UNREACHABLE = enum.auto()
    LOST = enum.auto()
    REFUSED = enum.auto()  # the broker does not accept our user or password
    HANGS_UP = enum.auto()
    UNTRUSTED = enum.auto()  # this and the next two are faults of the broker's certificate
    EXPIRED = enum.auto()
    WRONG_NAME = enum.auto()


# By OpenSSL's X509_V_ERR codes: has expired, host name mismatch, IP address mismatch.
CERTIFICATE_FAULTS = {10: Fault.EXPIRED, 62: Fault.WRONG_NAME, 64: Fault.WRONG_NAME}


class Message(NamedTuple):
    topic: str
    payload: bytes
    arrived: float  # on the monotonic clock
    retained: bool = False


class Connected(NamedTuple):
    """The session is new and subscribed. Whatever was in flight before may be lost."""


class Delivered(NamedTuple):
    """The broker has the message with this id, or has dealt with the request."""

    mid: int


News = Message | Connected | Delivered


class Link:
    def __init__(self, broker: Broker, subscriptions: Iterable[str] = (), status_topic: str | None = None) -> None:
        """Sessions are clean, so the broker queues nothing for us while we are away."""
        self.broker, self.connected = broker, False
        self.problem: str | None = f"not yet connected to the broker at {broker}"
        self.fault: Fault | None = Fault.UNREACHABLE
        self.tried = threading.Event()  # set once the first attempt to connect has ended, either way
        self.lost_at: float | None = time.time()  # the time of day since which there has been no connection
        self.peer_expiry: float | None = None
        self._status_topic, self._leaving = status_topic, False
        self._subscriptions = dict.fromkeys(self._with_status(subscriptions), 1)
        self._inbox: queue.SimpleQueue[News] = queue.SimpleQueue()
        self._first_subscription: int | None = None
        self._requested: dict[int, list[str]] = {}  # topics, by the id of the request
        self._refused: set[str] = set()
        self._requests_lock, self._ask_again = threading.Lock(), Every(ASK_AGAIN_S)
        self._status_lock = threading.Lock()  # so that no `online` follows the farewell
        client_id = f"sthog{secrets.token_hex(8)}"  # two clones must not throw each other off
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id)
        if broker.tls:
            client.tls_set_context(broker.tls_context())
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if status_topic:
            client.will_set(status_topic, "offline", qos=1, retain=True)
        client.suppress_exceptions = True  # a socket that closes under a callback must not end paho's thread
        client.reconnect_delay_set(1, 4)
        client.max_inflight_messages_set(200)
        client.max_queued_messages_set(5000)
        client.on_connect, client.on_subscribe, client.on_message = (
            self._on_connect,
            self._on_subscribe,
            self._on_message,
        )
        client.on_disconnect, client.on_connect_fail = self._on_disconnect, self._on_connect_fail
        client.on_publish = client.on_unsubscribe = lambda _client, _data, mid, *_: self._inbox.put(Delivered(mid))

    def _with_status(self, topics: Iterable[str]) -> list[str]:
        """We hear our own status, to put it right when a predecessor's will or a peer's farewell replaces it."""
        return [*topics, *filter(None, [self._status_topic])]

    def __enter__(self) -> Self:
        self._client.connect_async(self.broker.host, self.broker.port, keepalive=KEEPALIVE_S)
        self._client.loop_start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._status_lock:
            self._leaving = True
        if self._status_topic and self.connected:
            farewell = self._client.publish(self._status_topic, "offline" if failure else "stopped", 1, retain=True)
            with contextlib.suppress(RuntimeError, ValueError):  # the connection went meanwhile; the will speaks
                farewell.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False, qos: int = 1) -> int | None:
        """Returns the message's id, or None if it was not sent: paho would keep it for ever, out of our sight."""
        if not self.connected:
            return None
        sent = self._client.publish(topic, payload, qos, retain)
        return None if sent.rc else sent.mid

    def subscribe(self, wanted: Iterable[str], qos: int) -> None:
        """Replace the subscriptions. Those that are new get `qos`."""
        before = self._subscriptions
        self._subscriptions = {topic: before.get(topic, qos) for topic in self._with_status(wanted)}
        if added := self._subscriptions.keys() - before:
            self._request(added)
        if removed := before.keys() - self._subscriptions:
            self._client.unsubscribe(list(removed))

    def _request(self, topics: Container[str]) -> int | None:
        with self._requests_lock:  # or the answer could come before its id is noted
            wanted = {topic: qos for topic, qos in self._subscriptions.items() if topic in topics}
            mid = self._client.subscribe(list(wanted.items()))[1] if wanted else None
            if mid is not None:
                self._requested[mid] = list(wanted)
            return mid

    def ask(self, topics: Iterable[str]) -> None:
        """Have the broker send what it retains on these topics, which the subscriptions cover by a wildcard."""
        self._client.subscribe([(topic, 0) for topic in topics])

    def stop_asking(self, topics: Iterable[str]) -> int | None:
        """Returns an id that is `Delivered` after the last answer."""
        return self._client.unsubscribe(list(topics))[1]

    def news(self, timeout: float = 0, most: int = 1000) -> list[News]:
        """What has happened since the last call, waiting up to `timeout` for the first of it."""
        # A cluster refuses some subscriptions while one of its nodes is failing.
        if self._refused and self.connected and not self._requested and self._ask_again():
            self._request(self._refused)
        news: list[News] = []
        with contextlib.suppress(queue.Empty):
            while len(news) < most:
                news.append(self._inbox.get(timeout > 0 and not news, timeout))
        return news

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: ReasonCode, *_: object) -> None:
        if reason.is_failure:
            self._fail(Fault.REFUSED, f"the broker at {self.broker} refuses this client: {reason}")
            return
        connection: Any = client.socket()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an ack waits 40 ms behind a PUBACK
        if isinstance(connection, ssl.SSLSocket):
            self.peer_expiry = ssl.cert_time_to_seconds(str((connection.getpeercert() or {})["notAfter"]))
        self._requested = {}
        if self._subscriptions:
            self._first_subscription = self._request(self._subscriptions)
        else:
            self._ready()

    def _on_subscribe(self, _client: Client, _data: object, mid: int, answers: list[ReasonCode], *_: object) -> None:
        with self._requests_lock:
            topics = self._requested.pop(mid, [])
            refused = {topic for topic, answer in zip(topics, answers, strict=False) if answer.is_failure}
            if newly := refused - self._refused:
                log.warning("the broker at %s refuses a subscription to %r; asking again", self.broker, min(newly))
            self._refused = self._refused.difference(topics) | refused
        if mid == self._first_subscription:
            self._first_subscription = None
            self._ready()

    def _ready(self) -> None:
        self.connected, self.problem, self.fault, self.lost_at = True, None, None, None
        self._say_online()
        log.info("connected to the broker at %s", self.broker)
        self._inbox.put(Connected())
        self.tried.set()

    def _say_online(self) -> None:
        with self._status_lock:
            if self._status_topic and not self._leaving:
                self.publish(self._status_topic, "online", retain=True)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        with contextlib.suppress(UnicodeDecodeError):
            if message.topic == self._status_topic and message.payload != b"online" and not message.retain:
                self._say_online()
            # amqtt greets a new client with the retained messages that other clients subscribed to.
            stray = message.retain and not any(
                topic_matches_sub(wanted, message.topic) for wanted in self._subscriptions
            )
            if not stray and self._inbox.qsize() < MOST_WAITING:
                self._inbox.put(Message(message.topic, bytes(message.payload), time.monotonic(), message.retain))

    def _on_disconnect(self, _client: Client, _data: object, _flags: object, reason: ReasonCode, *_: object) -> None:
        was_connected, self.connected = self.connected, False
        if was_connected:
            self.lost_at = time.time() - KEEPALIVE_S * (reason == "Keep alive timeout")
        if was_connected and reason.is_failure:
            self._fail(Fault.LOST, f"lost the broker at {self.broker}")
        elif reason == "Keep alive timeout":
            self._fail(Fault.UNREACHABLE, f"the broker at {self.broker} does not answer")
        elif reason.is_failure and self.fault is not Fault.REFUSED:
            why = "it wants TLS, or does not accept our certificate"
            self._fail(Fault.HANGS_UP, f"the broker at {self.broker} hangs up: {why}")

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho calls this inside its `except` block
        if isinstance(error, ssl.SSLCertVerificationError):
            fault = CERTIFICATE_FAULTS.get(error.verify_code, Fault.UNTRUSTED)
            self._fail(fault, f"the certificate of the broker at {self.broker} is not trusted: {error.verify_message}")
        else:
            why = getattr(error, "strerror", None) or error
            self._fail(Fault.UNREACHABLE, f"cannot reach the broker at {self.broker}: {why}")

    def _fail(self, fault: Fault, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.fault, self.problem = fault, problem
        self.tried.set()
