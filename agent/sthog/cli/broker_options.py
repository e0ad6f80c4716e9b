"""The settings of everything that connects to a site's broker."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sthog.cli.settings import FILE, FOLDER, BadSettings, Parsed, checking, group, setting
from sthog.ops.bundle import Bundle, BundleError
from sthog.wire.broker import Broker
from sthog.wire.topics import checked_name

NAME = Parsed("name", checked_name)


def _read_bundle(_ctx: object, _param: object, folder: Path | None) -> Bundle | None:
    """The environment comes first, unless it is only systemd's reading of the same files, which skips bad lines."""
    if not folder:
        return None
    bundle = Bundle(folder)
    try:
        settings = bundle.settings()
    except BundleError as error:
        raise BadSettings(error.faults) from None
    os.environ.update(
        {name: value for name, value in settings.items() if bundle.from_systemd or name not in os.environ}
    )
    return bundle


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
    """The file given by its own option, or else the bundle's."""
    return options.get(option) or (options["bundle"].file(name) if options.get("bundle") else None)


def broker_from(options: Mapping[str, Any]) -> Broker:
    """On a fault it gives a stand-in, and `check_all` will stop the command."""
    files = (("broker_password_file", "broker-password"), ("ca", "ca.pem"), ("certificate", "client.pem"))
    with checking("--broker"):
        return Broker.parse(options["broker"], *(credential(options, *file) for file in files))
    return Broker("", 0)
