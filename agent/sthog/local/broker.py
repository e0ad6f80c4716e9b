"""An embedded MQTT broker on a free loopback port, for as long as one command runs."""

import asyncio
import contextlib
import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import amqtt.broker
from amqtt.plugins.base import BaseAuthPlugin

from sthog.wire.broker import Broker


class OnePassword(BaseAuthPlugin):  # type: ignore[misc]
    """Descriptions are personal data, so the machine's other users are kept out too."""

    @dataclass
    class Config:
        password: str = ""

    async def authenticate(self, *, session: Any) -> bool:
        return secrets.compare_digest((session.password or "").encode(), self.config.password.encode())


class Amqtt(amqtt.broker.Broker):  # type: ignore[misc]
    """amqtt leaves open a connection that ends before CONNECT, and from Python 3.12 its shutdown waits for them all."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self._writers: set[asyncio.StreamWriter] = set()
        self._is_closing = False

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        self._writers.add(writer)
        try:
            if not self._is_closing:
                await super().stream_connected(reader, writer, listener_name)
        finally:
            self._writers.remove(writer)
            writer.close()

    async def shutdown(self) -> None:
        self._is_closing = True
        for writer in self._writers:
            writer.transport.abort()
        await super().shutdown()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def embedded_broker() -> Iterator[Broker]:
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    address = Broker("127.0.0.1", free_port(), user="sthog", password=secrets.token_hex(16))
    config = {
        "listeners": {"default": {"type": "tcp", "bind": str(address)}},
        "plugins": {f"{__name__}.OnePassword": {"password": address.password}},
    }

    started: Future[Callable[[], object]] = Future()

    async def serve() -> None:
        try:
            broker, done, loop = Amqtt(config), asyncio.Event(), asyncio.get_running_loop()
            await broker.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(lambda: loop.call_soon_threadsafe(done.set))
        await done.wait()
        await broker.shutdown()

    # Its loop lives on a thread of its own, since the caller may be running another.
    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    stop = started.result()
    try:
        yield address
    finally:
        stop()
        thread.join()
