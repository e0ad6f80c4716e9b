"""Sends the store's events to one broker, at least once and in order."""

import time
from collections.abc import Callable, Sequence

from sthog.store.unsent import Unsent
from sthog.wire.link import Link

PROOF_S = 1.0  # a broker that dies sooner after its PUBACK may not have passed the event on
GRACE_S = 5.0  # after a broker's restart, for subscribers to come back first
WINDOW_EVENTS = 2000  # on their way at once

Messages = Callable[[str, str], Sequence[tuple[str, bytes | str]]]


class Publisher:
    """It holds only what is on its way. All else that the broker is owed waits in the store, under `broker`."""

    def __init__(self, broker: str, link: Link, unsent: Unsent, messages: Messages) -> None:
        """`messages` gives the topics and payloads for an event's type and JSON."""
        self.link, self._broker, self._unsent, self._messages = link, broker, unsent, messages
        unsent.serve(broker)
        self._behind = True  # the store may hold events that have not been sent
        self._cursor, self._quiet_until, self._connections = 0, 0.0, 0
        self._flying: dict[int, int] = {}  # event numbers by message id
        self._landed: dict[int, float] = {}  # when the broker took each

    @property
    def idle(self) -> bool:
        return not self._behind and not self._flying

    def connected(self) -> None:
        self._quiet_until = time.monotonic() + (GRACE_S if self._connections else 0)
        self._flying, self._landed, self._connections = {}, {}, self._connections + 1
        self.rewind()

    def wake(self) -> None:
        """There may be new events."""
        self._behind = True

    def rewind(self) -> None:
        """There may be unsent events among the earlier ones."""
        self._cursor, self._behind = 0, True

    def delivered(self, mid: int) -> None:
        if (number := self._flying.pop(mid, None)) is not None:
            self._landed[number] = time.monotonic()

    def send(self) -> None:
        room = WINDOW_EVENTS - len(self._flying)
        if not self._behind or not self.link.connected or time.monotonic() < self._quiet_until or room <= 0:
            return
        rows = self._unsent.after(self._broker, self._cursor, room)
        for number, kind, body in rows:
            if number not in self._landed:
                mids = [self.link.publish(*message) for message in self._messages(kind, body)]
                if mids[-1] is None or None in mids:
                    return
                self._flying[mids[-1]] = number
            self._cursor = number
        self._behind = len(rows) == room

    def settle(self, after_s: float = PROOF_S) -> None:
        """Mark as sent what the broker has had for that long."""
        if self.link.connected:
            now = time.monotonic()
            proven = [number for number, landed in self._landed.items() if now - landed >= after_s]
            self._unsent.mark_sent(self._broker, proven)
            for number in proven:
                del self._landed[number]
