"""Keeps what the brokers hold of each camera true when the camera no longer can."""

import logging
from collections.abc import Callable

import msgspec

from sthog.matcher.relay import Relay
from sthog.matcher.roll_call import RollCall
from sthog.matcher.roster import Roster
from sthog.wire.link import Link, Message
from sthog.wire.topics import Topics

log = logging.getLogger(__name__)
TOLD_AT_ONCE = 50  # silent cameras


class Warden:
    """Takes the cameras' status and health into the roster, speaks for silent cameras, and clears revoked ones."""

    def __init__(self, link: Link, topics: Topics, relay: Relay | None) -> None:
        self.roster = Roster()
        self.roll_call = RollCall(link, topics, self.roster)
        self._link, self._topics, self._relay = link, topics, relay

    def connected(self) -> None:
        self.roster.connected()
        self.roll_call.connected()

    def hear(self, camera: str, leaf: str, message: Message) -> None:
        if self.roster.hear(camera, leaf, message) and self._relay:
            self._relay.forward(message.topic, message.payload)
        self.roll_call.heard(camera, leaf)

    def delivered(self, mid: int) -> None:
        for camera in self.roll_call.delivered(mid):
            log.info("%r has been revoked, and leaves the site", camera)
            self.roster.retire(camera)
            self._link.publish(self._topics.camera(camera, "health"), b"", retain=True)

    def tend(self, is_ours: Callable[[str], bool], is_ticking: Callable[[str], bool]) -> None:
        self.roster.mark_silent()
        for camera in self.roster.untold(TOLD_AT_ONCE) if self._link.connected else ():
            topic, payload = self._topics.camera(camera.name, "health"), msgspec.json.encode(camera.health)
            if is_ours(camera.name):
                self._link.publish(topic, payload, retain=True)
            if self._relay:  # the site's broker may not let us write there, and then we never hear it back
                self._relay.forward(topic, payload)
        self.roll_call.tend(lambda camera: is_ours(camera) and not is_ticking(camera))
