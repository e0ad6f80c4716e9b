"""A matcher with its page, whose store a test fills by hand."""

import contextlib
import time

import httpx

from sthog.store.visits import Track
from sthog.web.server import serving
from sthog.web.settings import Web
from sthog.wire.events import Event, moment
from tests.support.live import matcher
from tools import crowd
from tools.servers import unused_port

CHANGE = {"X-Sthog": "1"}


class BusySite:
    def __init__(self, service, http):
        self.service, self.http, self.url = service, http, str(http.base_url)
        self._cameras, self._tracks = crowd.Cameras(), 0
        self.start = time.time() - 600

    def get(self, path, **parameters):
        return self.http.get(f"api/{path}", params=parameters or None).raise_for_status().json()

    def change(self, path, method="POST"):
        return self.http.request(method, f"api/{path}", headers=CHANGE).raise_for_status().json()

    def record(self, visits, skew=0):
        """Each of (person, camera, start) becomes a track of 2 s with one event, and has no description."""
        store = self.service.store

        def write():
            with store.transaction():
                for person, camera, start in visits:
                    self._tracks += 1
                    track, store.site.person = f"{0xB:016x}-{self._tracks}", max(store.site.person, person)
                    store.put_track(Track(track, person, camera, start - skew, start + 2 - skew, skew, 0.9, "{}"))
                    names = {"id": f"{track}-1", "person": person, "camera": camera, "track": track}
                    kind = "new" if self._tracks % 10 == 1 else "match"
                    store.add_event(
                        Event(schema=1, type=kind, at=moment(start), box=(0, 0, 1, 1), **names), start - skew
                    )

        self.service.ask(write)

    def passes(self, camera, looks):
        """Really decided, 10 s after the last."""
        self.start += 10
        arrival = self._cameras.passes(camera, looks, self.start)
        self.service.ask(lambda: self.service.matcher.process([arrival], arrival.time))

    def by_hand(self, work):
        """`work` gets the matcher's identifier, inside a transaction."""
        core = self.service.matcher

        def within():
            with core.transaction(self.start, 0):
                work(core.identifier)
                core.commit(core.identifier._ledger.take())

        self.service.ask(within)


@contextlib.contextmanager
def busy_site(broker, location, links=None, **settings):
    web = Web("127.0.0.1", unused_port(), recorder_links=links or {})
    with (
        matcher(broker, location, **{"gone_s": 3600} | settings) as service,
        serving(service, web),
        httpx.Client(base_url=web.url, trust_env=False, timeout=30) as http,
    ):
        assert service.ready.wait(20)
        yield BusySite(service, http)
