import socket
import threading
import time

import pytest

from sthog.local.broker import embedded_broker


@pytest.mark.parametrize("hangs_up", [True, False])
def test_it_stops_though_a_client_never_said_who_it_is(hangs_up):
    clients = []

    def use():
        with embedded_broker() as broker:
            clients.append(socket.create_connection((broker.host, broker.port)))
            if hangs_up:
                clients[0].shutdown(socket.SHUT_WR)
            time.sleep(0.2)

    (thread := threading.Thread(target=use, daemon=True)).start()
    thread.join(10)
    assert not thread.is_alive()
    with clients[0] as client:
        assert client.recv(1) == b""
