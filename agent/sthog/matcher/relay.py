"""What goes to the user's own broker, or to Home Assistant on the site's: events, health and discovery."""

from typing import Self

import msgspec

from sthog.matcher import home_assistant
from sthog.matcher.publisher import Publisher
from sthog.matcher.roster import Roster
from sthog.wire.broker import Broker
from sthog.wire.link import Connected, Delivered, Link, Message
from sthog.wire.replies import MatcherHealth
from sthog.wire.topics import Topics


class Relay:
    """The second connection. It never subscribes to packets, so no description can pass through it."""

    def __init__(self, broker: Broker, topics: Topics, *, separate: bool, discovery: bool) -> None:
        self._topics, self._separate, self._discovery = topics, separate, discovery
        self.link = Link(
            broker, [home_assistant.BIRTH_TOPIC] if discovery else [], topics.matcher("status") if separate else None
        )
        self._announced: set[str] | None = None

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

    def forward(self, message: Message) -> None:
        if self._separate:
            self.link.publish(message.topic, message.payload, retain=True)

    def turn(self, publisher: Publisher, roster: Roster, health: MatcherHealth) -> None:
        for news in self.link.news():
            if isinstance(news, Delivered):
                publisher.delivered(news.mid)
            elif isinstance(news, Connected):
                publisher.connected()
                self._announced = None
            elif news.payload == b"online":
                self._announced = None
        if not self.link.connected or self._announced == roster.cameras.keys():
            return
        if self._announced is None:
            self._announce(*home_assistant.site_device(self._topics))
            self.link.publish(self._topics.matcher("health"), msgspec.json.encode(health), retain=True)
        for camera in (self._announced or set()) - roster.cameras.keys():
            self._announce(home_assistant.camera_device(self._topics, camera)[0], None)
        for camera in roster.cameras.keys() - (self._announced or set()):
            state = roster.cameras[camera]
            self._announce(*home_assistant.camera_device(self._topics, camera))
            self.forward(Message(self._topics.camera(camera, "status"), state.status.encode(), 0))
            if state.health:
                self.forward(Message(self._topics.camera(camera, "health"), msgspec.json.encode(state.health), 0))
        self._announced = set(roster.cameras)

    def _announce(self, topic: str, config: object) -> None:
        if self._discovery:
            self.link.publish(topic, msgspec.json.encode(config) if config else b"", retain=True)
