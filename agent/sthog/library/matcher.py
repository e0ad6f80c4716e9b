"""The matcher, for those who bring their own transport."""

import contextlib
import logging
import math
from typing import Self

from sthog.errors import UserError
from sthog.learn.calibration import Calibration
from sthog.library.arguments import File, existing
from sthog.localtime import site_timezone
from sthog.matcher import core
from sthog.matcher.intake import Arrival
from sthog.matcher.links import read_links
from sthog.matcher.zones_file import read_zones
from sthog.store.database import IN_MEMORY
from sthog.store.opening import open_store
from sthog.wire.events import Event
from sthog.wire.packet import LATEST_S, RefusedError, Tick, parse
from sthog.wire.topics import BadNameError, checked_name

log = logging.getLogger(__name__)
EXPIRY_S = 10


def settings_of(
    retention_s: float,
    gone_s: float,
    links: File | None,
    calibration: File | None,
    zones: File | None,
    timezone: str | None,
) -> core.Settings:
    for name, seconds in (("retention_s", retention_s), ("gone_s", gone_s)):
        if not 1 <= seconds <= LATEST_S:
            raise UserError(f"{name} must be from 1 to {LATEST_S:g} seconds, not {seconds}")
    links_file, calibration_file, zones_file = existing(links), existing(calibration), existing(zones)
    return core.Settings(
        retention_s=retention_s,
        gone_s=gone_s,
        links=read_links(links_file) if links_file else {},
        calibration=Calibration.load(calibration_file) if calibration_file else None,
        shapes=read_zones(zones_file) if zones_file else (),
        timezone=site_timezone(timezone),
    )


class Matcher:
    """Packets in, events out. Its time is that of the packets, and what `advance` is told."""

    def __init__(
        self,
        store: File | None = None,
        *,
        site: str = "site",
        retention_s: float = core.Settings.retention_s,
        gone_s: float = core.Settings.gone_s,
        links: File | None = None,
        calibration: File | None = None,
        zones: File | None = None,
        timezone: str | None = None,
    ) -> None:
        """`store` is an SQLite file or a PostgreSQL URL. Without one, nothing outlives the object."""
        settings = settings_of(retention_s, gone_s, links, calibration, zones, timezone)
        with contextlib.ExitStack() as stack:
            self._store = stack.enter_context(open_store(str(store or IN_MEMORY), checked_name(site)))
            self._core = core.Matcher(self._store, settings)
            self._resources = stack.pop_all()
        self._expired = -math.inf
        self._events: list[Event] = []
        self._cameras: set[str] = set()

    def feed(self, packet: bytes) -> list[Event]:
        """Decide and commit one packet. A repeat gives no events, and one that cannot be used raises RefusedError."""
        boot, sequence, _, body = parse(bytes(packet))
        if isinstance(body, Tick):
            return []
        try:
            camera = checked_name(body.camera)
        except BadNameError as error:
            raise RefusedError(str(error), (boot, sequence)) from None
        self._meet(camera)
        now = max(self._store.site.time, body.time)
        arrival = Arrival(body.time, camera, sequence, boot, 0, body.report, received=now)
        if refusal := self._process([arrival], now)[0]:
            raise RefusedError(refusal, (boot, sequence))
        return self._take_events()

    def advance(self, time: float) -> list[Event]:
        """Let time pass with no packet, so that silent tracks end, people go and descriptions expire."""
        if not 0 <= time <= LATEST_S:
            raise UserError(f"the time must be from 0 to {LATEST_S:g} s, not {time}")
        self._process([], float(time))
        return self._take_events()

    def _meet(self, camera: str) -> None:
        if camera not in self._cameras:
            self._cameras.add(camera)
            for named in self._core.settings.named_cameras:
                for name, meant in named.unknown(self._cameras).items():
                    if meant == camera:
                        log.warning("%s", named.problem(name, meant))

    def _process(self, arrivals: list[Arrival], now: float) -> list[str | None]:
        """Events wait in `_events`, so that those of a refused packet's time come with the next call."""
        refusals, settings = self._core.process(arrivals, now), self._core.settings
        self._events += self._store.committed_events
        if now - self._expired >= EXPIRY_S:
            self._store.expire(now - settings.retention_s, now - settings.event_retention_s, settings.keeping(now))
            self._expired = now
        return refusals

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
