"""The events of a running site, as `sthog watch` prints them."""

import threading
from collections.abc import Generator

from sthog.errors import UserError
from sthog.library.arguments import File, existing
from sthog.ops.bundle import Bundle
from sthog.wire.broker import Broker
from sthog.wire.events import Event
from sthog.wire.link import Link
from sthog.wire.subscription import Events, published
from sthog.wire.topics import Topics, checked_name

CONNECT_S = 10


def subscribe(
    broker: str | None = None,
    *,
    site: str | None = None,
    bundle: File | None = None,
    ca: File | None = None,
    certificate: File | None = None,
    password_file: File | None = None,
    stop: threading.Event | None = None,
) -> Events:
    """Every event from now on, each once. It reconnects by itself, but the first connection must succeed.

    `bundle` is a subscriber's folder from `sthog site add`, and gives whatever else is left out. Without one, the
    broker is mqtt://127.0.0.1 and the site is `site`.
    """
    folder, files = existing(bundle), [existing(file) for file in (password_file, ca, certificate)]
    settings: dict[str, str] = {}
    if folder:
        existing(folder / "site.env")
        given = Bundle(folder)
        settings, bundled = given.settings(), map(given.file, ("broker-password", "ca.pem", "client.pem"))
        files = [file or own for file, own in zip(files, bundled, strict=True)]
    try:
        address = Broker.parse(broker or settings.get("STHOG_BROKER") or "mqtt://127.0.0.1", *files)
    except UserError as error:
        raise UserError(f"broker: {error}") from None
    topics = Topics(checked_name(site or settings.get("STHOG_SITE") or "site"))
    return Events(_events(address, topics, stop or threading.Event()))


def _events(broker: Broker, topics: Topics, stop: threading.Event) -> Generator[Event | None, None, None]:
    with Link(broker, [topics.event("+")]) as link:
        link.tried.wait(CONNECT_S)
        if link.problem:
            raise UserError(link.problem)
        yield None
        yield from (event for event, _ in published(link, stop))
