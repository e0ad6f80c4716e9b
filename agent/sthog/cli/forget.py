import click

from sthog.cli.broker_options import NAME
from sthog.cli.store_options import store_option
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.store.erasure import forget
from sthog.store.opening import open_store


@click.command()
@store_option
@click.option("--person", type=click.IntRange(1, 2**62), help="Erase this person.")
@click.option("--camera", type=NAME, help="Erase all that this camera has seen.")
@click.option("--everything", is_flag=True)
def command(store: str, person: int | None, camera: str | None, everything: bool) -> None:
    """Erase descriptions, events, journeys and totals from the store, whether or not the matcher is running."""
    if sum(map(bool, (person, camera, everything))) != 1:
        raise click.UsageError("give one of --person, --camera and --everything")
    with open_store(store, create=False) as site:
        tracks = Matcher(site, KEEP_ALL).forget(person) if person else forget(site, camera=camera)
    click.echo(f"Erased {tracks} tracks.")
