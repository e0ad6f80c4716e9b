"""The site's zones file, for each command that reads it."""

from collections.abc import Mapping
from typing import Any

from sthog.cli.broker_options import credential
from sthog.cli.settings import FILE, checking, setting
from sthog.matcher.zones_file import read_zones
from sthog.wire.shapes import Shapes

zones_option = setting("--zones", type=FILE, help="A TOML file of lines and zones; or the bundle's zones.toml.")


def shapes_from(options: Mapping[str, Any]) -> Shapes:
    with checking("--zones"):
        if path := credential(options, "zones", "zones.toml"):
            return read_zones(path)
    return ()
