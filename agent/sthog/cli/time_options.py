"""The site's time zone, for each command that reads or shows a time of day."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from sthog.cli.settings import checking, setting
from sthog.localtime import site_timezone
from sthog.store.opening import zone_of_case

timezone_option = setting("--timezone", metavar="NAME", help="The site's, such as Europe/Berlin; or the machine's.")


def timezone_from(options: Mapping[str, Any], case: str | None = None) -> ZoneInfo:
    """A case keeps the zone that it was made in."""
    with checking("--timezone"):
        return site_timezone(options["timezone"] or zone_of_case(case))
    return ZoneInfo("UTC")  # the fault is noted, and `check_all` stops the command
