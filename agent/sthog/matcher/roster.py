"""What each camera last said of itself, and whether that still holds."""

import collections
import logging
import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from sthog.wire.link import Message
from sthog.wire.replies import HEALTH_S, CameraHealth, decode
from sthog.wire.topics import checked_name

log = logging.getLogger(__name__)
MOST_CAMERAS = 20_000
SILENT_S = 3.5 * HEALTH_S
Status = Literal["online", "stopped", "offline"]
STATUSES: dict[bytes, Status] = {b"online": "online", b"stopped": "stopped"}


class CameraState(Struct):
    name: str
    status: Status = "offline"
    health: CameraHealth | None = None
    last_heard: datetime | None = None  # a retained message does not count, since its age is unknown
    since: datetime | None = None  # of its status and state, unless it was found so

    @property
    def condition(self) -> tuple[Status, str | None]:
        return self.status, self.health.state if self.health and self.status == "online" else None

    @property
    def own_health(self) -> CameraHealth | None:
        """What the agent says of itself, while that still holds."""
        return self.health if self.status == "online" and self.health and not self.health.silent else None


@dataclass
class Vigil:
    """The wait for one camera's next health."""

    since: float  # on the monotonic clock
    told: bool = False  # the broker has been told that it was in vain


class Roster:
    """The site's cameras, by name."""

    def __init__(self) -> None:
        self.cameras: dict[str, CameraState] = {}
        self.ignored = 0  # messages that could not be used
        self._vigils: dict[str, Vigil] = {}
        self._connected_at = math.inf
        self._usual: dict[str, str] | None = {}

    def connected(self) -> None:
        """The broker may have lost what it was told, and the cameras need time to come back to it."""
        self._connected_at = time.monotonic()
        for vigil in self._vigils.values():
            vigil.told = False

    def hear(self, camera: str, leaf: str, message: Message) -> bool:
        """Says whether it was news."""
        if not message.payload:  # the retained message was cleared
            return self.retire(camera)
        try:
            health = decode(message.payload, CameraHealth) if leaf == "health" else None
            state = self.cameras.get(camera) or self._enrol(camera, message.arrived)
        except ValueError as error:
            log.warning("ignoring the %s of %r: %.120s", leaf, camera, error)
            self.ignored += 1
            return False
        before = state.condition
        news = self._take_health(state, health, message) if health else self._take_status(state, message)
        if state.condition != before and not message.retained:
            state.since = _time_of_day(message.arrived)
        return news

    def retire(self, camera: str) -> bool:
        self._vigils.pop(camera, None)
        self._usual = None
        return self.cameras.pop(camera, None) is not None

    def _enrol(self, camera: str, now: float) -> CameraState:
        if len(self.cameras) >= MOST_CAMERAS:
            raise ValueError(f"a site has at most {MOST_CAMERAS} cameras")
        state = self.cameras[camera] = CameraState(checked_name(camera))
        self._vigils[camera] = Vigil(now)
        return state

    def _take_status(self, state: CameraState, message: Message) -> bool:
        before, state.status = state.status, STATUSES.get(message.payload, "offline")
        if before == "stopped" != state.status:
            self._vigils[state.name] = Vigil(message.arrived)
        return before != state.status or not message.retained

    def _take_health(self, state: CameraState, health: CameraHealth, message: Message) -> bool:
        if health.silent:  # a matcher's word, perhaps our own
            if state.last_heard and self.quiet_s(state.name) < HEALTH_S:
                return False
            state.last_heard = state.last_heard or health.last_heard
        elif not message.retained:
            state.last_heard, self._vigils[state.name] = _time_of_day(message.arrived), Vigil(message.arrived)
        elif state.health and state.health.silent:
            return False
        self._set_health(state, health)
        return True

    def _set_health(self, state: CameraState, health: CameraHealth) -> None:
        if not state.health or state.health.fingerprints != health.fingerprints:
            self._usual = None
        state.health = health

    def quiet_s(self, camera: str) -> float:
        return time.monotonic() - self._vigils[camera].since

    def mark_silent(self) -> None:
        """Take each camera whose health is overdue to be down."""
        for name, state in self.cameras.items():
            if (
                self.quiet_s(name) > SILENT_S
                and state.status != "stopped"
                and not (state.health and state.health.silent)
            ):
                since = (state.last_heard or _time_of_day(self._vigils[name].since)).isoformat().replace("+00:00", "Z")
                problem = f"the agent has not been heard since {'' if state.last_heard else 'before '}{since}"
                log.warning("%r is down: %s", name, problem)
                self._set_health(
                    state,
                    CameraHealth(
                        state="down", problems=[problem], source="down", silent=True, last_heard=state.last_heard
                    ),
                )

    def untold(self, most: int) -> list[CameraState]:
        """Silent cameras, each once, for the broker to be told of."""
        if time.monotonic() - self._connected_at <= SILENT_S:
            return []
        silent = (state for name, state in self.cameras.items() if state.health and state.health.silent)
        states = [state for state in silent if not self._vigils[state.name].told][:most]
        for state in states:
            self._vigils[state.name].told = True
        return states

    @property
    def usual_fingerprints(self) -> dict[str, str]:
        if self._usual is None:
            marks = (
                mark for state in self.cameras.values() if state.health for mark in state.health.fingerprints.items()
            )
            self._usual = dict(mark for mark, _ in reversed(collections.Counter(marks).most_common()))
        return self._usual


def _time_of_day(monotonic: float) -> datetime:
    return datetime.fromtimestamp(round(time.time() - (time.monotonic() - monotonic)), UTC)
