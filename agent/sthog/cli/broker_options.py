"""The settings of everything that connects to a site's broker."""

from collections.abc import Mapping
from typing import Any

from sthog.cli.settings import FILE, FOLDER, Parsed, checking, group, setting
from sthog.wire.broker import Broker
from sthog.wire.topics import checked_name

NAME = Parsed("name", checked_name)

broker_options = group(
    setting("--site", type=NAME, default="site", help="The site's name, as in its topics."),
    setting(
        "--broker",
        default="mqtt://127.0.0.1",
        metavar="URL",
        help="mqtts://[USER@]HOST[:PORT]; mqtt:// only on this machine.",
    ),
    setting(
        "--bundle", type=FOLDER, help="A folder with any of ca.pem, client.pem, broker-password and source-password."
    ),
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
