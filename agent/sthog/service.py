"""What both daemons owe to systemd and to the disk under the journal."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from systemd_watchdog.systemd_watchdog import WatchDog

REPEAT_S, REPEATED_LINES = 300, 5
SIGNAL_STATUS = 128  # a shell's status for a signal is this plus its number


def boot_time() -> float:
    """Seconds since the machine started. Unlike the wall clock it never steps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def kernel_boot() -> bytes:
    """Tells whether two readings of `boot_time` count from the same start."""
    return uuid.UUID(Path("/proc/sys/kernel/random/boot_id").read_text().strip()).bytes


def state_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "sthog")


def exit_on_signals() -> None:
    """Unwind with a failing status, so that temporary files go. A hang-up that `nohup` hides stays hidden."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(SIGNAL_STATUS + number))


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """For work whose normal end is Ctrl-C or systemd's stop."""
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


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
