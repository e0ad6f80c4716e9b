"""The whole system on this machine, as `sthog run` starts it."""

import os
import threading
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from sthog.cues.catalogue import DEFAULT
from sthog.errors import UserError
from sthog.library.agent import agent_maker, chosen_cues, view_of
from sthog.library.arguments import File, Names, existing
from sthog.library.matcher import settings_of
from sthog.local.site import START, Plan, Run
from sthog.localtime import instant, site_timezone
from sthog.matcher.core import Settings
from sthog.store.opening import zone_of_case
from sthog.video.address import Address
from sthog.video.picamera import VIEWS, Capture
from sthog.wire.subscription import Events
from sthog.wire.topics import checked_name

MOST_FPS = 60


def run(
    sources: Mapping[str, File],
    *,
    masks: Mapping[str, str] = {},
    rotate: Mapping[str, int] = {},
    fps: float | None = None,
    view: str | None = None,
    source_ca: File | None = None,
    start: datetime | Mapping[str, datetime] | None = None,
    cues: Names = DEFAULT,
    detector: File | None = None,
    embedder: File | None = None,
    attributes: Names = (),
    store: File | None = None,
    site: str = "site",
    retention_s: float | None = None,
    gone_s: float = Settings.gone_s,
    links: File | None = None,
    calibration: File | None = None,
    zones: File | None = None,
    timezone: str | None = None,
    stop: threading.Event | None = None,
) -> Events:
    """Follow people through the cameras, which are given by name, until every source ends or the loop is left.

    A source is a video file, a folder of exports or of frames, an RTSP or HTTP URL, /dev/videoN or picamera2.
    """
    if not sources:
        raise UserError("give at least one camera")
    if strangers := (masks.keys() | rotate.keys()) - sources.keys():
        raise UserError(f"a mask or rotation names the camera {min(strangers)!r}, which has no source")
    if fps is not None and not 1 <= fps <= MOST_FPS:
        raise UserError(f"fps must be from 1 to {MOST_FPS}, not {fps}")
    if view not in (None, *VIEWS):
        raise UserError(f"the view must be {' or '.join(VIEWS)}, not {view!r}")
    ca = existing(source_ca)
    chosen, kept_s = chosen_cues(cues), Settings.retention_s if retention_s is None else retention_s
    location = None if store is None else os.fspath(store)
    timezone = timezone or zone_of_case(location)
    settings = replace(settings_of(kept_s, gone_s, links, calibration, zones, timezone), cues=chosen)
    zone, starts = settings.timezone or site_timezone(), start if isinstance(start, Mapping) else {}
    if strangers := starts.keys() - sources.keys():
        raise UserError(f"a start names the camera {min(strangers)!r}, which has no source")
    plan = Plan(
        {checked_name(name): Address.parse(os.fspath(source), ca=ca) for name, source in sources.items()},
        agent_maker(chosen, detector, embedder, attributes),
        settings,
        store=location,
        site=checked_name(site),
        start=instant(start, zone) if isinstance(start, datetime) else START,
        starts={checked_name(name): instant(own, zone) for name, own in starts.items()},
        whole_span=retention_s is None,
        capture=Capture(fps=fps, view=view),
        views={checked_name(name): view_of(masks.get(name, ""), rotate.get(name, 0)) for name in sources},
    )
    return Run(plan, stop)
