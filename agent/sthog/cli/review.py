from typing import Any

import click

from sthog.cli.matcher_options import web_from, web_options
from sthog.cli.settings import check_all
from sthog.errors import UserError
from sthog.local.broker import embedded_broker
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.matcher.daemon import MatcherService
from sthog.matcher.intake import Files
from sthog.service import stop_on_signals
from sthog.store.opening import open_store
from sthog.store.recordings import recordings_start
from sthog.wire.topics import Topics

PAGE = ("127.0.0.1", 8080)


@click.command()
@click.argument("store")
@web_options
def command(store: str, **options: Any) -> None:
    """Serve the page on a STORE that `sthog run` has made from recordings, until Ctrl-C. Nothing in it expires.

    The page is at 127.0.0.1:8080 unless --http says otherwise.
    """
    web = web_from(options | {"http": options["http"] or PAGE})
    check_all()
    with stop_on_signals() as stop, open_store(store, create=False) as case:
        if recordings_start(case) is None:
            raise UserError(
                f"the store {case.database.name} holds no results of recordings: use `sthog matcher --http`"
            )
        with embedded_broker() as broker:
            topics = Topics(case.site_name() or "site")
            service = MatcherService(Matcher(case, KEEP_ALL), broker, topics, files=Files((), {0: case.site.time}))
            with web(service):
                service.serve(stop)
