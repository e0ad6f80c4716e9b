"""The settings of everything that connects to a site's broker."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from dotenv import dotenv_values

from sthog.cli.settings import FILE, FOLDER, Parsed, checking, group, setting
from sthog.wire.broker import Broker
from sthog.wire.topics import checked_name

NAME = Parsed("name", checked_name)


def _read_bundle(_ctx: object, _param: object, folder: Path | None) -> Path | None:
    """So that a command run by hand has the same settings as the unit. The environment still comes first."""
    for path in (folder / "settings.env", folder / "site.env") if folder else ():
        try:
            values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
        except UnicodeError:
            raise click.BadParameter(f"{path} is not UTF-8 text") from None
        for name, value in values.items():
            if name.upper().startswith("STHOG_"):
                os.environ.setdefault(name, value or "")
    return folder


bundle_option = setting(
    "--bundle",
    type=FOLDER,
    is_eager=True,
    callback=_read_bundle,
    help="A folder from `sthog site`: its credentials, and the settings in its site.env and settings.env.",
)
broker_options = group(
    setting("--site", type=NAME, default="site", help="The site's name, as in its topics."),
    setting(
        "--broker",
        default="mqtt://127.0.0.1",
        metavar="URL",
        help="mqtts://[USER@]HOST[:PORT]; mqtt:// only on this machine.",
    ),
    bundle_option,
    setting("--ca", type=FILE, help="The CA that signed the broker's certificate."),
    setting("--certificate", type=FILE, help="Our certificate with its key."),
    setting("--broker-password-file", type=FILE),
)


def credential(options: Mapping[str, Any], option: str, name: str) -> Any:
    """The file given by its own option, or else the bundle's. systemd puts `bundle_` before the names."""
    bundled = [options["bundle"] / f"{prefix}{name}" for prefix in ("", "bundle_")] if options.get("bundle") else []
    return options.get(option) or next((path for path in bundled if path.exists()), None)


def broker_from(options: Mapping[str, Any]) -> Broker:
    """On a fault it gives a stand-in, and `check_all` will stop the command."""
    files = (("broker_password_file", "broker-password"), ("ca", "ca.pem"), ("certificate", "client.pem"))
    with checking("--broker"):
        return Broker.parse(options["broker"], *(credential(options, *file) for file in files))
    return Broker("", 0)
