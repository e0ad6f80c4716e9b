"""What goes to the user's own broker, or to Home Assistant on the site's: events, health and discovery."""

from collections.abc import Iterable
from typing import Self

import msgspec

from sthog.matcher import home_assistant
from sthog.matcher.publisher import Publisher
from sthog.matcher.roster import Roster
from sthog.service import Every
from sthog.wire.broker import Broker
from sthog.wire.link import Connected, Delivered, Link
from sthog.wire.shapes import Shapes, by_camera
from sthog.wire.topics import Topics


class Relay:
    """The second connection. It never subscribes to packets, so no description can pass through it."""

    def __init__(self, broker: Broker, topics: Topics, *, separate: bool, discovery: bool, shapes: Shapes = ()) -> None:
        self._shapes, self._shapes_of = shapes, by_camera(shapes)
        self._topics, self._separate, self._discovery = topics, separate, discovery
        self.link = Link(
            broker, [home_assistant.BIRTH_TOPIC] if discovery else [], topics.matcher("status") if separate else None
        )
        self._announced: set[str] = set()
        self._told = False  # since the broker or Home Assistant last started

    def __enter__(self) -> Self:
        self.link.__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        self.link.__exit__(*failure)

    def messages(self, kind: str, body: str) -> list[tuple[str, bytes | str]]:
        """The topics and payloads for an event's type and JSON."""
        messages: list[tuple[str, bytes | str]] = [(self._topics.event(kind), body)] if self._separate else []
        if self._discovery:  # an event entity listens on one topic, and wants the type under its own key
            event = msgspec.json.decode(body)
            messages.append(
                (self._topics.camera(event["camera"], "event"), msgspec.json.encode({"event_type": kind, **event}))
            )
        return messages

    def forward(self, topic: str, payload: bytes) -> None:
        """A camera's status or health."""
        if self._separate:
            self.link.publish(topic, payload, retain=True)

    def turn(self, publisher: Publisher, roster: Roster, states: Iterable[Every]) -> None:
        """`states` are hurried whenever they have to be sent again."""
        for news in self.link.news():
            if isinstance(news, Delivered):
                publisher.delivered(news.mid)
            elif isinstance(news, Connected):
                publisher.connected()
                self._told = False
            elif (news.topic, news.payload) == (home_assistant.BIRTH_TOPIC, b"online"):
                self._told = False
        if not self.link.connected or (self._told and self._announced == roster.cameras.keys()):
            return
        if not self._told:
            self._announce(*home_assistant.site_device(self._topics, self._shapes))
            for due in states:
                due.hurry()
        for camera in self._announced - roster.cameras.keys():
            self._announce(home_assistant.camera_device(self._topics, camera)[0], None)
            for leaf in ("status", "health"):
                self.forward(self._topics.camera(camera, leaf), b"")
        for camera in roster.cameras.keys() - (self._announced if self._told else set()):
            state = roster.cameras[camera]
            self._announce(*home_assistant.camera_device(self._topics, camera, self._shapes_of.get(camera, ())))
            self.forward(self._topics.camera(camera, "status"), state.status.encode())
            if state.health:
                self.forward(self._topics.camera(camera, "health"), msgspec.json.encode(state.health))
        self._announced, self._told = set(roster.cameras), True

    def _announce(self, topic: str, config: object) -> None:
        if self._discovery:
            self.link.publish(topic, msgspec.json.encode(config) if config else b"", retain=True)
