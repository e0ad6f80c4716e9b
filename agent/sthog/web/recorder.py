"""Links that open the user's own recorder at a camera and a time."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from urllib.parse import quote
from zoneinfo import ZoneInfo

from sthog.errors import UserError
from sthog.localtime import site_timezone
from sthog.wire.topics import checked_name

PAIR = r"\s*([^=]+?)\s*=\s*(https?://(?:\{time[:@][^{}]*\}|\S)+)"  # a time's format may hold spaces
PLACEHOLDER = re.compile(r"\{(camera|unix|time)\}|\{time(?:@([^:{}]+))?(?::([^{}]+))?\}")
DIRECTIVES = "YymdjHIMSfpbzZ%"
LOCAL_FORMAT = "%Y-%m-%dT%H:%M:%S"
_named_zone = cache(site_timezone)


def parse_recorder_links(text: str) -> dict[str, str]:
    """`CAMERA=URL` pairs. `*` stands for every camera."""
    if re.sub(PAIR, "", text).strip():
        raise ValueError("each must look like door=https://recorder.example/play?at={unix}")
    for _, zone, layout in PLACEHOLDER.findall(text):
        if unknown := set(re.findall("%(.?)", layout)) - set(DIRECTIVES):
            raise ValueError(f"%{min(unknown)} is no part of a time: use any of %{', %'.join(DIRECTIVES)}")
        try:
            _named_zone(zone or "UTC")
        except UserError as error:
            raise ValueError(str(error)) from None
    return {name if name == "*" else checked_name(name): url for name, url in re.findall(PAIR, text)}


def recording_url(templates: Mapping[str, str], camera: str, at: str, site_zone: ZoneInfo) -> str | None:
    """Fills in {camera}, {unix}, {time} in UTC, {time:FORMAT} in the site's zone, and {time@ZONE:FORMAT}."""

    def value(found: re.Match[str]) -> str:
        (plain, zone, layout), time = found.groups(), datetime.fromisoformat(at)
        if plain:
            return {"camera": camera, "time": at, "unix": str(int(time.timestamp()))}[plain]
        return time.astimezone(_named_zone(zone) if zone else site_zone).strftime(layout or LOCAL_FORMAT)

    template = templates.get(camera) or templates.get("*")
    return PLACEHOLDER.sub(lambda found: quote(value(found), safe=""), template) if template else None
