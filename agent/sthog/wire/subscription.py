"""The subscriber's side: a broker's messages as events, each once."""

import collections
import logging
import threading
import weakref
from collections.abc import Generator, Iterator
from typing import Self

import msgspec

from sthog.wire.events import Event
from sthog.wire.link import Link, Message

log = logging.getLogger(__name__)
REMEMBERED_IDS = 100_000  # far more than a matcher sends again after any failure
TURN_S = 0.2


class EventReader:
    """Decodes events, and drops those that it has seen."""

    def __init__(self) -> None:
        self._recent: collections.OrderedDict[str, None] = collections.OrderedDict()

    def read(self, message: Message) -> Event | None:
        try:
            event = msgspec.json.decode(message.payload, type=Event)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            log.warning("passing over a message on %r that is no event: %s", message.topic, error)
            return None
        if event.id in self._recent:
            return None
        self._recent[event.id] = None
        if len(self._recent) > REMEMBERED_IDS:
            self._recent.popitem(last=False)
        return event


def published(link: Link, stop: threading.Event) -> Iterator[tuple[Event, bytes]]:
    """Each event that comes on the link, with its payload, until `stop` is set."""
    reader = EventReader()
    while not stop.is_set():
        for news in link.news(TURN_S):
            if isinstance(news, Message) and (event := reader.read(news)):
                yield event, news.payload


class Events:
    """Events as they come. Whatever makes them stops when a loop or a `with` over them is left, or at exit."""

    def __init__(self, source: Generator[Event | None, None, None]) -> None:
        """`source` yields None once it has started, so that its faults are raised here and nothing is missed."""
        self._source, self._close = source, weakref.finalize(self, source.close)
        next(source)

    def __iter__(self) -> Iterator[Event]:
        with self:
            yield from filter(None, self._source)

    def __next__(self) -> Event:
        return next(filter(None, self._source))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()
