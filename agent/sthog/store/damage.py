"""Reading records of which one may be damaged, as after a fault of the disk."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from sthog.store.database import Row

log = logging.getLogger(__name__)
T = TypeVar("T")
DAMAGE = (msgspec.DecodeError, ValueError, TypeError)  # the last, for a body that is no longer bytes


def readable(rows: Iterable[Row], decode: Callable[[bytes], T]) -> Iterator[tuple[str, T]]:
    """The keys with their decoded bodies. A damaged one is passed over, and expires as it would have."""
    for key, body in rows:
        try:
            value = decode(body)
        except DAMAGE as error:
            log.warning("passing over the store's damaged record %r: %s", key, error)
        else:
            yield key, value
