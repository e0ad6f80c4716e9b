"""Puts the cameras' packets on one clock and in capture order."""

import heapq
import logging
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sthog.wire.packet import Note, Packet, RefusedError, Report, Tick
from sthog.wire.replies import boot_text
from sthog.wire.topics import checked_name

log = logging.getLogger(__name__)
LONGEST_WAIT_S = 1.0
SILENT_S = 3.0  # a camera that has not ticked for this long is not waited for
PING_S, URGENT_PING_S = 20.0, 1.0
ROUND_TRIP_SLACK_S = 0.2  # a round trip counts if it takes at most this more than twice the last
LONGEST_RETURN_S = 0.05  # of a round trip, that the tick's way back is taken to be
STORED_DRIFT_S = 0.25  # an offset is stored again once it is this far off
TWIN_OVERLAP_S = 0.5
MOST_HELD = 20_000
MOST_BOOTS = 64  # of one camera, in memory


class Arrival(NamedTuple):
    """A report on the site's clock. Arrivals sort into capture order."""

    time: float
    camera: str
    sequence: int
    boot: int
    offset: float  # from the boot's clock to the site's
    report: Report | Note
    received: float = 0

    @property
    def track(self) -> str:
        return f"{boot_text(self.boot)}-{self.report.track}"


class Files(NamedTuple):
    """Cameras that are recordings, and the site's time at the start of each of their agents' boots."""

    cameras: Collection[str]
    starts: Mapping[int, float]


@dataclass
class Boot:
    """One run of a camera's agent, and how its clock stands to the site's."""

    offset: float
    round_trip: float = math.inf  # of the measurement that gave the offset
    first_tick: float | None = None
    last_tick: float = -math.inf
    pinged: float = -math.inf
    highest: int = 0  # sequence number
    twin_until: float = -math.inf


@dataclass
class Camera:
    """A camera's boots, and how far its packets have come."""

    boots: dict[int, Boot] = field(default_factory=dict)
    until: float = -math.inf  # nothing captured before this is still to come
    heard: float = -math.inf


class Intake:
    """Holds packets back. With `files`, the cameras are recordings, and are waited for without limit."""

    def __init__(self, files: Files | None = None) -> None:
        self.cameras = {name: Camera() for name in (files.cameras if files else ())}
        self._waited_for = dict(self.cameras)
        self.measured: dict[str, float] = {}  # offsets worth storing, by camera/boot
        self.stored_offsets: dict[str, float] = {}
        self._files = files
        self._held: list[Arrival] = []
        self._ids: set[tuple[int, int]] = set()

    def __len__(self) -> int:
        return len(self._held)

    def add(self, packet: Packet, now: float) -> bool:
        """Returns whether the sender is due a ping."""
        body = packet.body
        if body.camera not in self.cameras:
            try:
                checked_name(body.camera)
            except ValueError as error:
                raise RefusedError(str(error), (packet.boot, packet.sequence)) from None
            self.cameras[body.camera] = Camera()
        camera = self.cameras[body.camera]
        boot = self._boot(camera, packet, now)
        if isinstance(body, Tick):
            return self._tick(camera, boot, packet, now)
        if now < boot.twin_until:
            raise RefusedError(self.twin_problem(body.camera), (packet.boot, packet.sequence))
        # Nothing can have been captured after it arrived.
        offset = boot.offset if self._files else min(boot.offset, now - body.time)
        boot.highest, camera.until = max(boot.highest, packet.sequence), max(camera.until, body.time + offset)
        if (packet.boot, packet.sequence) not in self._ids and len(self._held) < MOST_HELD:
            self._ids.add((packet.boot, packet.sequence))
            heapq.heappush(
                self._held,
                Arrival(body.time + offset, body.camera, packet.sequence, packet.boot, offset, body.report, now),
            )
        return False

    def _boot(self, camera: Camera, packet: Packet, now: float) -> Boot:
        if packet.boot not in camera.boots:
            key = f"{packet.body.camera}/{boot_text(packet.boot)}"
            one_way = now - packet.age - packet.body.time
            # A stored offset outlives the box's reboot, which its packets' ages may not.
            stored = one_way if isinstance(packet.body, Tick) else self.stored_offsets.get(key, one_way)
            offset = min(stored, one_way)  # no packet is younger than it says
            camera.boots[packet.boot] = Boot(self._files.starts.get(packet.boot, 0) if self._files else offset)
            if len(camera.boots) > MOST_BOOTS:
                del camera.boots[next(iter(camera.boots))]
        return camera.boots[packet.boot]

    def _tick(self, camera: Camera, boot: Boot, packet: Packet, now: float) -> bool:
        tick = packet.body
        assert isinstance(tick, Tick)
        if not self._files:
            if tick.echo is not None and 0 <= now - tick.echo <= 2 * boot.round_trip + ROUND_TRIP_SLACK_S:
                first, boot.round_trip = math.isinf(boot.round_trip), now - tick.echo
                # The agent stamps the tick as it sends it, but may have left the ping waiting for a frame.
                offset = now - min(boot.round_trip / 2, LONGEST_RETURN_S) - tick.time
                key = f"{tick.camera}/{boot_text(packet.boot)}"
                if first or abs(offset - self.stored_offsets.get(key, offset)) > STORED_DRIFT_S:
                    self.measured[key] = self.stored_offsets[key] = offset
                boot.offset = offset
            elif tick.echo is not None:
                boot.round_trip *= 2  # the link may have become slower for good
            self._look_for_twin(camera, boot, tick.camera, now)
        if packet.sequence <= boot.highest and now >= boot.twin_until:
            camera.until, camera.heard, self._waited_for[tick.camera] = tick.until + boot.offset, now, camera
        due = now - boot.pinged >= (URGENT_PING_S if math.isinf(boot.round_trip) or now < boot.twin_until else PING_S)
        if due and not self._files:
            boot.pinged = now
        return due and not self._files

    def _look_for_twin(self, camera: Camera, boot: Boot, name: str, now: float) -> None:
        """An older boot that still ticks well after a newer one began is another box with the same name."""
        boot.first_tick, boot.last_tick = boot.first_tick or now, now
        for other in camera.boots.values():
            if (
                other.first_tick
                and boot.first_tick < other.first_tick < now - TWIN_OVERLAP_S
                and now - other.last_tick < SILENT_S
            ):
                if now >= other.twin_until:
                    log.error("%s", self.twin_problem(name))
                other.twin_until = now + SILENT_S

    @staticmethod
    def twin_problem(camera: str) -> str:
        return f"duplicate camera: two agents are both called {camera!r}; give the newer one its own name"

    def is_ticking(self, camera: str, now: float) -> bool:
        return camera in self.cameras and now - self.cameras[camera].heard < SILENT_S

    def is_twin(self, camera: str, boot: int, now: float) -> bool:
        return now < self.cameras[camera].boots[boot].twin_until

    def problems(self, now: float) -> list[str]:
        twins = [
            name for name, camera in self.cameras.items() if any(now < b.twin_until for b in camera.boots.values())
        ]
        return list(map(self.twin_problem, twins))

    def _slowest(self, now: float) -> list[tuple[float, str]]:
        if not self._held:
            return []
        if not self._files:
            self._waited_for = {name: c for name, c in self._waited_for.items() if now - c.heard < SILENT_S}
        return heapq.nsmallest(2, [(camera.until, name) for name, camera in self._waited_for.items()])

    def _first_may_go(self, now: float, slowest: list[tuple[float, str]]) -> bool:
        if not self._held:
            return False
        first = self._held[0]
        bound = next((other for other in slowest if other[1] != first.camera), (math.inf, ""))
        return first[:2] < bound or (not self._files and now - first.time >= LONGEST_WAIT_S)

    def ready(self, now: float, most: int) -> list[Arrival]:
        """The packets that nothing earlier can still precede, or that have waited long enough."""
        ready: list[Arrival] = []
        slowest = self._slowest(now)
        while len(ready) < most and self._first_may_go(now, slowest):
            ready.append(heapq.heappop(self._held))
            self._ids.remove((ready[-1].boot, ready[-1].sequence))
        return ready

    def settled(self, now: float) -> float:
        """The time up to which all is decided on a live site, and so up to which timers may fire."""
        return min([now - LONGEST_WAIT_S, *(first.time for first in self._held[:1])])
