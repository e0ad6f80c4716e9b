import re
import shlex
from pathlib import Path

import click

from sthog.cli.broker_options import NAME
from sthog.cli.settings import OUTPUT, Parsed
from sthog.ops.site import Site


def _parse_host(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,62}(\.[\w-]{1,63})*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", text):
        raise ValueError(f"{text!r} must be a host's name or address, with no port")
    try:
        text.encode("idna")
    except UnicodeError:
        raise ValueError(f"{text!r} is not a name that can be looked up") from None
    return text


HOST = Parsed("host", _parse_host)
FOLDER = Path("/etc/sthog/site")
RELOAD = "Now run: systemctl reload mosquitto"
folder_option = click.option("--folder", type=OUTPUT, default=FOLDER, envvar="STHOG_SITE_FOLDER", show_default=True)


@click.group()
def command() -> None:
    """Make and keep a site's credentials, Mosquitto configuration and access rules."""


@command.command()
@click.argument("name", type=NAME)
@click.option(
    "--host",
    "hosts",
    type=HOST,
    multiple=True,
    required=True,
    help="The broker's name or address. Bundles use the first.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=8883, show_default=True)
@click.option("--bind", type=HOST, help="The one address to listen on, if not all.")
@folder_option
def init(name: str, hosts: tuple[str, ...], port: int, bind: str | None, folder: Path) -> None:
    """Make a site: its CA, the broker's files and the matcher's bundle."""
    site = Site.create(folder, name, list(hosts), port, bind or "")
    click.echo(f"The matcher's bundle is {site.folder / 'bundles/matcher'}")
    click.echo(f"Now run: ln -s {site.folder / 'broker/mosquitto.conf'} /etc/mosquitto/conf.d/sthog.conf")
    click.echo("And then: systemctl restart mosquitto")


@command.command()
@click.argument("role", type=click.Choice(["camera", "subscriber", "matcher"]))
@click.argument("name", type=NAME)
@folder_option
def add(role: str, name: str, folder: Path) -> None:
    """Add a member, and write the bundle to copy to its box."""
    with Site.open(folder) as site:
        click.echo(f"The bundle is {site.add(name, role)}\n{RELOAD}")  # type: ignore[arg-type]


@command.command()
@click.argument("name", type=NAME, required=False)
@click.option("--old", is_flag=True, help="Only the certificates that `renew` has replaced; with no NAME, everyone's.")
@folder_option
def revoke(name: str | None, old: bool, folder: Path) -> None:
    """Shut a member out for good."""
    with Site.open(folder) as site:
        if old:
            click.echo(f"Revoked {site.revoke_old(name)} old certificates.")
        elif name:
            site.revoke(name)
            click.echo(f"{name} is revoked.")
        else:
            raise click.UsageError("give a member's NAME, or --old")
    click.echo(RELOAD)


@command.command()
@click.argument("name", type=NAME, required=False)
@click.option(
    "--host", "hosts", type=HOST, multiple=True, help="New names or addresses for the broker, in place of the old."
)
@folder_option
def renew(name: str | None, hosts: tuple[str, ...], folder: Path) -> None:
    """Give one member a new certificate, or with no NAME the CA, the broker and every member."""
    with Site.open(folder) as site:
        for bundle in site.renew(name, list(hosts)):
            click.echo(f"The new bundle is {bundle}")
    words = ["revoke", *filter(None, [name]), "--old", *(["--folder", str(folder)] if folder != FOLDER else [])]
    click.echo(f"{RELOAD}\nOnce each new bundle is in place, run: sthog site {shlex.join(words)}")


@command.command()
@folder_option
def refresh(folder: Path) -> None:
    """Write the broker's configuration and access rules as this release wants them. No credential changes."""
    with Site.open(folder) as site:
        site.save()
    click.echo(RELOAD)


@command.command("list")
@folder_option
def members(folder: Path) -> None:
    """Show the site's members."""
    with Site.open(folder) as site:
        for name, member in site.register.members.items():
            click.echo(f"{member.role:<11}{name:<24} {site.folder / 'bundles' / member.folder}")
