import contextlib

import click

from sthog.errors import UserError
from sthog.store.moving import move
from sthog.store.opening import open_database


@click.command()
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Copy the whole site in the SQLite file SOURCE to the empty store TARGET. Stop the matcher first."""
    if "://" in source:
        raise UserError("the source must be an SQLite file")
    with (
        contextlib.closing(open_database(source, create=False)) as old,
        contextlib.closing(open_database(target)) as new,
    ):
        counts = move(old, new)
    click.echo(f"Moved {counts['records']} records, {counts['events']} events and {counts['packets']} packet ids.")
    click.echo(f"{source} still holds personal data: delete it once the matcher runs on the new store.")
