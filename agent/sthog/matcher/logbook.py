"""Writes down when each camera of a live site was up, for the reports."""

import time
from collections.abc import Callable

from sthog.matcher.dispatch import Dispatch
from sthog.matcher.roster import Roster
from sthog.service import Every
from sthog.store.coverage import Span, add_spans, expect, retire
from sthog.store.site import Store

ENTRY_S = 60.0


class Logbook:
    def __init__(self, store: Store, roster: Roster, dispatch: Dispatch, expected: set[str], backlog_s: float) -> None:
        """`backlog_s` is how far back a camera's outbox can make up for the time in which it was not heard."""
        self._store, self._roster, self._dispatch = store, roster, dispatch
        self._expected, self._backlog_s = expected, backlog_s
        self._due = Every(ENTRY_S)
        self._open: dict[str, Span] = {}
        self._closed: list[Span] = []
        self._known: set[str] = set()

    def tend(self, is_ours: Callable[[str], bool]) -> None:
        """Call it every second or so. It writes once a minute, and when a camera comes up."""
        now, before, self._open = time.time(), self._open, {}
        were_up = set(before)
        for name, camera in self._roster.cameras.items():
            health, shapes = camera.own_health, self._dispatch.judged_by(camera)
            if health and health.source == "up" and camera.last_heard and is_ours(name):
                goes_on = name in before and before[name].shapes == shapes
                began = camera.last_heard.timestamp() - min(health.up_s, self._backlog_s)
                self._open[name] = Span(name, before.pop(name).began if goes_on else min(began, now), now, shapes)
        self._closed += before.values()
        if self._due() or self._open.keys() - were_up:
            self.write()

    def write(self) -> None:
        database, retired = self._store.database, self._known - self._roster.cameras.keys()
        if self._open or self._closed or self._expected or retired:
            with database.transaction():
                add_spans(database, [*self._closed, *self._open.values()])
                expect(database, self._expected, time.time())
                for camera in retired:
                    retire(database, camera)
        # What is written is not written again, or an erasure would be undone.
        self._open = {name: span._replace(began=span.ended) for name, span in self._open.items()}
        self._closed, self._expected, self._known = [], set(), set(self._roster.cameras)
