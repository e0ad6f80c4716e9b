"""A camera's work in a process of its own, since threads share one core's worth of Python."""

import contextlib
import multiprocessing
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from sthog.errors import UserError
from sthog.wire.broker import Broker

Job = Callable[[Broker, threading.Event, Callable[[Any], None]], None]  # the last is told how it goes
TURN_S = 0.05


@contextlib.contextmanager
def forked(job: Job, name: str) -> Iterator[Job]:
    """Forks at once, so enter it before any thread is started. What it gives runs the job there, one time."""
    context = multiprocessing.get_context("fork")  # the models are loaded already, and stay shared
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(job, theirs, ours), name=name, daemon=True)
    process.start()
    theirs.close()

    def relay(broker: Broker, stop: threading.Event, tell: Callable[[Any], None]) -> None:
        is_stopping = False
        try:
            ours.send(broker)
            while True:
                if stop.is_set() and not is_stopping:
                    is_stopping = True
                    with contextlib.suppress(BrokenPipeError):  # it has just ended, and its last words are waiting
                        ours.send(None)
                if ours.poll(TURN_S):
                    if (news := ours.recv()) is None:
                        return
                    if isinstance(news, BaseException):
                        raise news
                    tell(news)
        except (EOFError, ConnectionError):
            process.join()
            raise UserError(f"the process of the camera {name!r} has died, with status {process.exitcode}") from None

    try:
        yield relay
    finally:
        process.kill()
        process.join()
        ours.close()


def _serve(job: Job, pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # the parent decides, and its death stops us too
        signal.signal(number, signal.SIG_IGN)
    stop = threading.Event()

    def listen() -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            pipe.recv()
        stop.set()

    with contextlib.suppress(EOFError, ConnectionError):
        broker = pipe.recv()
        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            job(broker, stop, pipe.send)
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send(error)
        else:
            pipe.send(None)
        listener.join()  # closing a socket with a message unread would lose ours
