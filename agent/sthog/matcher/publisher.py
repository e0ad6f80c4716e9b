"""Sends the store's events to the brokers, at least once and in order."""

import time
from collections.abc import Callable, Sequence

from sthog.store.site import Store
from sthog.wire.link import Link

PROOF_S = 1.0  # a broker that dies sooner after its PUBACK may not have passed the event on
GRACE_S = 5.0  # after a broker's restart, for subscribers to come back first
WINDOW = 2000


class Publisher:
    """One broker's share of the work. The store forgets that an event is unsent only when every broker has it."""

    def __init__(self, link: Link, messages: Callable[[str, str], Sequence[tuple[str, bytes | str]]]) -> None:
        """`messages` gives the topics and payloads for an event's type and JSON."""
        self.link, self._messages = link, messages
        self.behind = True  # the store may hold events that have not been sent
        self.proven: set[int] = set()
        self._cursor, self._from, self._connections = 0, 0.0, 0
        self._flying: dict[int, int] = {}  # event numbers by message id
        self._landed: dict[int, float] = {}

    @property
    def idle(self) -> bool:
        return not self.behind and not self._flying

    def connected(self) -> None:
        self._from, self._connections = time.monotonic() + GRACE_S * bool(self._connections), self._connections + 1
        self._flying, self._landed = {}, {}
        self.rewind()

    def rewind(self) -> None:
        self._cursor, self.behind = 0, True

    def delivered(self, mid: int) -> None:
        if (number := self._flying.pop(mid, None)) is not None:
            self._landed[number] = time.monotonic()

    def send(self, store: Store) -> None:
        room = WINDOW - len(self._flying)
        if not self.behind or not self.link.connected or time.monotonic() < self._from or room <= 0:
            return
        rows = store.unsent_events(self._cursor, room)
        for number, kind, body in rows:
            if number not in self.proven and number not in self._landed:
                mids = [self.link.publish(*message) for message in self._messages(kind, body)]
                if mids[-1] is None or None in mids:
                    return
                self._flying[mids[-1]] = number
            self._cursor = number
        self.behind = len(rows) == room

    def prove(self, after_s: float = PROOF_S) -> None:
        if self.link.connected:
            now = time.monotonic()
            self.proven.update(number for number, landed in self._landed.items() if now - landed >= after_s)
            self._landed = {number: landed for number, landed in self._landed.items() if number not in self.proven}


def settle(store: Store, publishers: list[Publisher], after_s: float = PROOF_S) -> None:
    for publisher in publishers:
        publisher.prove(after_s)
    done = sorted(set.intersection(*(publisher.proven for publisher in publishers)))[:5000]
    store.mark_sent(done)
    for publisher in publishers:
        publisher.proven.difference_update(done)
