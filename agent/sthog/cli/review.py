from dataclasses import replace
from typing import Any

import click

from sthog.case.review import Desk, review_routes
from sthog.cli.settings import FILE, Parsed, check_all
from sthog.cli.time_options import timezone_from, timezone_option
from sthog.errors import UserError
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.service import stop_on_signals
from sthog.store.opening import open_store
from sthog.store.recordings import is_case
from sthog.web.server import serving
from sthog.web.settings import Web, parse_listen
from sthog.wire.broker import is_loopback

WAIT_S = 0.2


@click.command()
@click.argument("case")
@click.option("--http", type=Parsed("host:port", parse_listen), default="127.0.0.1:8080", show_default=True)
@click.option("--http-password-file", type=FILE, help="Keeps this machine's other users out.")
@timezone_option
def command(case: str, http: tuple[str, int], **options: Any) -> None:
    """Serve a page with each visit's picture and clip, and with corrections, until Ctrl-C.

    CASE is the --store of `sthog run` on recordings. Nothing in it expires.
    """
    zone = timezone_from(options, case)
    check_all()
    if not is_loopback(http[0]):
        raise UserError(f"a review shows pictures, so it is served only on the loopback, and not on {http[0]}")
    web = Web.checked(*http, options["http_password_file"], None, {})
    with stop_on_signals() as stop, open_store(case, create=False) as store:
        if not is_case(store):
            raise UserError(f"the store {store.database.name} is no case of recordings: use `sthog matcher --http`")
        desk = Desk(Matcher(store, replace(KEEP_ALL, timezone=zone)))
        for problem in desk.problems():
            click.echo(problem, err=True)
        with serving(desk, web, [review_routes(desk)]):
            while not stop.wait(WAIT_S):
                pass
