"""Sends each camera its lines and zones until its health says that it has them."""

import time
from collections.abc import Callable, Iterator

from sthog.matcher.roster import CameraState, Roster
from sthog.wire.link import Link
from sthog.wire.shapes import Shapes, by_camera, digest, encode_shapes
from sthog.wire.topics import Topics

RESEND_S = 3.0
PATIENCE_S = 15.0  # before a camera that has not taken its shapes is a problem
NO_SHAPES = digest(())


class Dispatch:
    def __init__(self, link: Link, topics: Topics, roster: Roster, shapes: Shapes) -> None:
        self._link, self._topics, self._roster, self._shapes = link, topics, roster, by_camera(shapes)
        self._digests = {camera: digest(own) for camera, own in self._shapes.items()}
        self._behind: dict[str, float] = {}  # since when
        self._sent: dict[str, float] = {}

    def judged_by(self, camera: CameraState) -> Shapes:
        return () if self._lacks_its_shapes(camera) else self._shapes.get(camera.name, ())

    def _lacks_its_shapes(self, camera: CameraState) -> bool:
        health = camera.own_health
        return health is not None and (health.shapes or NO_SHAPES) != self._digests.get(camera.name, NO_SHAPES)

    def tend(self, is_ours: Callable[[str], bool]) -> None:
        now, cameras = time.monotonic(), self._roster.cameras
        self._behind = {name: self._behind.get(name, now) for name in cameras if self._lacks_its_shapes(cameras[name])}
        self._sent = {name: sent for name, sent in self._sent.items() if now - sent < RESEND_S}
        for name in self._behind.keys() - self._sent.keys():
            if is_ours(name) and self._can_judge(name):
                self._link.publish(self._topics.camera(name, "acks"), encode_shapes(self._shapes.get(name, ())), qos=0)
                self._sent[name] = now

    def _can_judge(self, camera: str) -> bool:
        health = self._roster.cameras[camera].health
        return health is not None and health.shapes is not None

    def problems(self) -> Iterator[str]:
        for name in sorted(self._behind.keys() & self._roster.cameras.keys()):
            if not self._can_judge(name):
                yield f"the camera {name!r} cannot apply its lines and zones: upgrade its agent"
            elif time.monotonic() - self._behind[name] > PATIENCE_S:
                yield f"the camera {name!r} has not taken its lines and zones"
