"""The settings of the matcher, wherever it runs."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from sthog.cli.broker_options import credential
from sthog.cli.settings import FILE, Parsed, checking, duration, group, setting
from sthog.cli.time_options import timezone_from, timezone_option
from sthog.cli.zones_options import shapes_from, zones_option
from sthog.durations import LONGEST_S
from sthog.learn.calibration import Calibration
from sthog.matcher.core import Settings
from sthog.matcher.daemon import MatcherService
from sthog.matcher.links import read_links
from sthog.web.recorder import parse_recorder_links
from sthog.web.settings import Web, parse_listen

calibration_option = setting("--calibration", type=FILE, help="From `sthog calibrate --out`.")
deciding_options = group(
    setting("--retention", type=duration(), default="1h", help="How long a description is kept."),
    setting("--event-retention", type=duration(), default="7d", help="How long an event is kept."),
    setting("--gone-after", type=duration(), default="5m", help="Unseen for this long, a person is gone."),
    setting("--links", type=FILE, help="A TOML file of the walks between cameras."),
    calibration_option,
    zones_option,
    setting("--empty-after", type=duration(), default="30m", help="With nobody seen for this long, occupancy is 0."),
    setting("--totals-retention", type=duration(most=10 * LONGEST_S), default="400d", help="How long totals are kept."),
    timezone_option,
)
web_options = group(
    setting("--http", type=Parsed("host:port", parse_listen), help="Serve the site's page and API here."),
    setting("--http-password-file", type=FILE),
    setting("--http-certificate", type=FILE, help="The page's TLS certificate with its key."),
    setting(
        "--recorder-links", type=Parsed("links", parse_recorder_links), default="", help="CAMERA=URL, parted by spaces."
    ),
)


def calibration_from(options: Mapping[str, Any]) -> Calibration | None:
    with checking("--calibration"):
        return Calibration.load(options["calibration"]) if options["calibration"] else None
    return None


def settings_from(options: Mapping[str, Any]) -> Settings:
    links = {}
    with checking("--links"):
        links = read_links(options["links"]) if options["links"] else {}
    return Settings(
        retention_s=options["retention"],
        event_retention_s=options["event_retention"],
        gone_s=options["gone_after"],
        links=links,
        calibration=calibration_from(options),
        shapes=shapes_from(options),
        empty_s=options["empty_after"],
        totals_retention_s=options["totals_retention"],
        timezone=timezone_from(options),
    )


def web_from(options: Mapping[str, Any]) -> Callable[[MatcherService], contextlib.AbstractContextManager[Any]]:
    """What serves the page for as long as it is entered, if a page is wanted."""
    with checking("--http"):
        if options["http"]:
            from sthog.web.server import serving  # noqa: PLC0415 (its libraries take a second to load)

            files = (
                credential(options, "http_password_file", "http-password"),
                credential(options, "http_certificate", "http.pem"),
            )
            host, port = options["http"]
            web = Web.checked(host, port, *files, options["recorder_links"] or {})
            return lambda service: serving(service, web)
    return contextlib.nullcontext
