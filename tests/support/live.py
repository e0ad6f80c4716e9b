"""A matcher and cameras on threads of the test's own process, around a real broker."""

import contextlib
import secrets
import threading

from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.daemon import MatcherService
from sthog.service import boot_time
from sthog.store.opening import open_store
from sthog.wire.topics import Topics
from tools import crowd

TOPICS = Topics("site")


@contextlib.contextmanager
def on_thread(work):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def matcher(broker, location, relay=None, **settings):
    with open_store(location) as store:
        service = MatcherService(Matcher(store, Settings(**settings)), broker, TOPICS, relay)
        with on_thread(service.serve):
            yield service


class Camera:
    """A real uplink and outbox, fed with made-up reports. Its clock is `skew` seconds ahead of this machine's."""

    def __init__(self, broker, name, outbox=None, skew=5000):
        self.clock, self._lock, self._tracks = lambda: boot_time() + skew, threading.Lock(), 0
        self.outbox = Outbox() if outbox is None else outbox
        self.uplink = Uplink(broker, TOPICS, name, secrets.randbits(63), self.outbox, self.clock)

    def sees(self, person, ago=0, seconds=3, **more):
        with self._lock:
            self._tracks += 1
            now = self.clock() - ago
            self.uplink.put(now, crowd.report(person, self._tracks, now - seconds - 0.01, seconds, **more))

    def notes(self, note):
        with self._lock:
            self.uplink.put(self.clock(), note)

    def _serve(self, stop):
        with self.uplink.link:
            while not stop.wait(0.02):
                with self._lock:
                    self.uplink.exchange(self.clock())

    def __enter__(self):
        self._thread = on_thread(self._serve)
        self._thread.__enter__()
        return self

    def __exit__(self, *failure):
        self._thread.__exit__(*failure)
        self.outbox.close()
