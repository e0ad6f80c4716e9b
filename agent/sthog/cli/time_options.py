"""The site's time zone, for each command that reads or shows a time of day."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from sthog.cli.settings import checking, setting
from sthog.localtime import site_timezone

timezone_option = setting("--timezone", metavar="NAME", help="The site's, such as Europe/Berlin; or the machine's.")


def timezone_from(options: Mapping[str, Any]) -> ZoneInfo:
    with checking("--timezone"):
        return site_timezone(options["timezone"])
    return ZoneInfo("UTC")  # the fault is noted, and `check_all` stops the command
