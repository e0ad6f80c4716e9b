"""Finds the cameras that have been revoked.

A revoked camera can say nothing more, not even its will. But Mosquitto stops handing out a retained message once its
sender has lost the right to it (`check_retain_source`), so a quiet camera's status is asked for again.
"""

import itertools
from collections.abc import Callable

from sthog.matcher.roster import Roster
from sthog.service import Every
from sthog.wire.link import Link
from sthog.wire.replies import HEALTH_S
from sthog.wire.topics import Topics

QUIET_S = 1.5 * HEALTH_S
ROUND_S = 3.0
ASKED_AT_ONCE = 50


class RollCall:
    """It asks in one round and closes the question in the next."""

    def __init__(self, link: Link, topics: Topics, roster: Roster) -> None:
        self._link, self._topics, self._roster, self._round = link, topics, roster, Every(ROUND_S)
        self._retained: dict[str, None] = {}  # those whose status this broker must have, least recently heard first
        self._before_connecting: dict[str, None] = {}
        self._asked: list[str] = []
        self._unanswered: set[str] = set()
        self._closing: int | None = None

    def connected(self) -> None:
        """The broker may have restarted with no memory, and then a missing status says nothing."""
        self._before_connecting, self._retained = self._before_connecting | self._retained, {}
        self._asked, self._unanswered, self._closing = [], set(), None

    def broker_remembers(self) -> None:
        self._retained, self._before_connecting = self._before_connecting | self._retained, {}

    def heard(self, camera: str, leaf: str) -> None:
        if camera in self._retained or (leaf == "status" and camera in self._roster.cameras):
            self._retained.pop(camera, None)
            self._retained[camera] = None
        if leaf == "status":
            self._unanswered.discard(camera)

    def tend(self, is_ours_and_idle: Callable[[str], bool]) -> None:
        if not self._link.connected or self._closing or not self._round():
            return
        if self._asked:
            self._closing = self._link.stop_asking(map(self._status_topic, self._asked))
            return
        self._retained = {camera: None for camera in self._retained if camera in self._roster.cameras}
        quiet = (camera for camera in self._retained if self._is_quiet(camera) and is_ours_and_idle(camera))
        self._asked = list(itertools.islice(quiet, ASKED_AT_ONCE))
        self._unanswered = set(self._asked)
        if self._asked:
            self._link.ask(map(self._status_topic, self._asked))

    def delivered(self, mid: int) -> list[str]:
        """The revoked cameras, if this closes the question."""
        if mid != self._closing:
            return []
        self._asked, self._closing = [], None
        return list(filter(self._is_quiet, self._unanswered))

    def _is_quiet(self, camera: str) -> bool:
        return camera in self._roster.cameras and self._roster.quiet_s(camera) > QUIET_S

    def _status_topic(self, camera: str) -> str:
        return self._topics.camera(camera, "status")
