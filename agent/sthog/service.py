"""What both daemons owe to systemd and to the disk under the journal."""

import logging
import os
import signal
import threading
import time
from pathlib import Path

from systemd_watchdog.systemd_watchdog import WatchDog

REPEAT_S, REPEATED_LINES = 300, 5


def boot_time() -> float:
    """Seconds since the machine started. Unlike the wall clock it never steps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def state_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "sthog")


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


class Every:
    """Says yes at most once in `seconds`, starting at once."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._next = seconds, 0.0

    def __call__(self) -> bool:
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + self.seconds
        return True

    def hurry(self) -> None:
        self._next = 0


class Supervisor:
    """Tells systemd that the loop is making progress. Call it from the loop, never from a timer."""

    def __init__(self) -> None:
        self._watchdog, self._due = WatchDog(), Every(1)
        self._watchdog.ready()

    def progress(self) -> None:
        if self._due():
            self._watchdog.notify()


class FewRepeats(logging.Filter):
    """Lets a few lines of a kind through in REPEAT_S, so that a lasting fault does not wear out an SD card."""

    def __init__(self) -> None:
        super().__init__()
        self._kinds: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        kind, now = (record.pathname, record.lineno), time.monotonic()
        since, count = self._kinds.get(kind, (now, 0))
        if now - since > REPEAT_S:
            if count > REPEATED_LINES:
                record.msg = f"{record.msg} ({count - REPEATED_LINES} lines like this were left out)"
            since, count = now, 0
        self._kinds[kind] = since, count + 1
        return count < REPEATED_LINES
