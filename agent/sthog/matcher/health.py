"""The matcher's health. It is told from outside the loop, so that it stays true when the loop hangs."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence

import msgspec

from sthog.service import Every
from sthog.wire.events import moment
from sthog.wire.link import Fault, Link
from sthog.wire.replies import HEALTH_S, MatcherHealth

STALL_S = 10.0
FIRST_TRY_S = 10.0  # to connect, before which it is no problem not to be
GLANCE_S = 0.2


class HealthReport:
    """What the loop last said of itself, with what it cannot say: that it has stalled, or has no broker to tell."""

    def __init__(self, links: Sequence[Link], topic: str) -> None:
        """The first link is to the site's broker."""
        self.from_loop = MatcherHealth(state="ok")
        self.due = Every(HEALTH_S)
        self._links, self._topic = links, topic
        self._started = time.monotonic()
        self.turned()

    def turned(self) -> None:
        self._turned, self._turned_wall = time.monotonic(), time.time()

    @property
    def _is_stalled(self) -> bool:
        return time.monotonic() - self._turned > STALL_S

    @property
    def _has_no_broker(self) -> bool:
        site = self._links[0]
        return not site.connected and (site.tried.is_set() or time.monotonic() - self._started > FIRST_TRY_S)

    @property
    def _stale_since(self) -> str | None:
        times = (self._is_stalled and self._turned_wall, self._has_no_broker and self._links[0].lost_at)
        return min(map(moment, filter(None, times)), default=None)

    @property
    def current(self) -> MatcherHealth:
        site, *others = self._links
        problems = []
        if self._is_stalled:
            problems.append(
                f"the matcher's loop has stalled, and nothing has been decided since {moment(self._turned_wall)}"
            )
        if (problem := site.problem) and self._has_no_broker:
            problems.append(problem if site.fault is Fault.LOST else f"the broker is lost: {problem}")
        problems += [*self.from_loop.problems, *filter(None, (link.problem for link in others))]
        state = "degraded" if problems else "ok"
        return msgspec.structs.replace(self.from_loop, state=state, problems=problems, stale_since=self._stale_since)

    @contextlib.contextmanager
    def publishing(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._publish, args=(stop,), name="health", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _publish(self, stop: threading.Event) -> None:
        said: object = None
        while not stop.wait(GLANCE_S):
            health = self.current
            if self.due() or said != (health.problems, health.people_present):
                said = health.problems, health.people_present
                for link in self._links:
                    link.publish(self._topic, msgspec.json.encode(health), retain=True)
