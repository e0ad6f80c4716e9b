"""What each camera last said of itself."""

import collections
import contextlib
from typing import Literal

import msgspec
from msgspec import Struct

from sthog.wire.replies import CameraHealth
from sthog.wire.topics import checked_name

MOST_CAMERAS = 20_000
LONGEST_HEALTH_BYTES = 8192
Status = Literal["online", "stopped", "offline"]
STATUSES: dict[bytes, Status] = {b"online": "online", b"stopped": "stopped"}


class CameraState(Struct):
    name: str
    status: Status = "offline"
    health: CameraHealth | None = None


class Roster:
    """The site's cameras, by name."""

    def __init__(self) -> None:
        self.cameras: dict[str, CameraState] = {}
        self._usual: dict[str, str] | None = {}

    def hear(self, camera: str, leaf: str, payload: bytes) -> None:
        if not payload:  # the retained message was cleared: the camera has been retired
            self.cameras.pop(camera, None)
            return
        with contextlib.suppress(ValueError, msgspec.DecodeError):
            if len(self.cameras) < MOST_CAMERAS and len(payload) <= LONGEST_HEALTH_BYTES:
                state = self.cameras.get(camera) or self.cameras.setdefault(camera, CameraState(checked_name(camera)))
                if leaf == "status":
                    state.status = STATUSES.get(payload, "offline")
                else:
                    before, state.health = state.health, msgspec.json.decode(payload, type=CameraHealth)
                    if not before or before.fingerprints != state.health.fingerprints:
                        self._usual = None

    @property
    def usual_fingerprints(self) -> dict[str, str]:
        if self._usual is None:
            marks = (
                mark for state in self.cameras.values() if state.health for mark in state.health.fingerprints.items()
            )
            self._usual = dict(mark for mark, _ in reversed(collections.Counter(marks).most_common()))
        return self._usual
