"""How many people are on the site just now, by its entrances."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from sthog.store.site import Store

KEY = "occupancy"


class Move(NamedTuple):
    """Someone was seen from `start` to `end`, on the site's clock, and with that came in or went out, or neither."""

    start: float
    end: float
    step: int


def _read(store: Store) -> tuple[int, float]:
    """The count, and when anyone was last seen."""
    stored = store.get("setting", KEY)
    return msgspec.msgpack.decode(stored, type=tuple[int, float]) if stored else (0, -math.inf)


def add_moves(store: Store, moves: Iterable[Move], empty_s: float) -> None:
    people, last_seen = _read(store)
    for start, end, step in moves:
        people = max((people if start - last_seen <= empty_s else 0) + step, 0)
        last_seen = max(last_seen, end)
    store.put("setting", KEY, 0, (people, last_seen))


def occupancy(store: Store, now: float, empty_s: float) -> int:
    people, last_seen = _read(store)
    return people if now - last_seen <= empty_s else 0
