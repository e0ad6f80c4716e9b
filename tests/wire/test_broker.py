import socket

import pytest

from sthog.errors import UserError
from sthog.wire.broker import Broker
from sthog.wire.topics import checked_name


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was touched"))


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("mqtt://broker.example", "plain text is refused"),
        ("mqtt://127.0.0.1.example", "plain text is refused"),
        ("mqtts://broker.example", "needs a certificate or a password"),
        ("mqtts://user:hunter2@broker.example", "password file"),
        ("mqtts://broker..example", "must look like"),
        ("broker.example:8883", "must look like"),
        ("mqtt://user:hunter2/x@127.0.0.1", "must look like"),
    ],
)
def test_unsafe_brokers_are_refused_before_any_connection(url, reason):
    with pytest.raises(UserError, match=reason) as refusal:
        Broker.parse(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_plain_text_is_allowed_on_the_loopback(host):
    assert Broker.parse(f"mqtt://{host}").port == 1883


def test_a_password_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf pass word\r\n")
    broker = Broker.parse("mqtts://me%40home@broker.example", tmp_path / "password")
    assert (broker.user, broker.password, broker.port) == ("me@home", " pass word", 8883)
    assert "pass word" not in repr(broker)


@pytest.mark.parametrize(
    "name", ["a/b", "+", "a#", "<script>", "=1+1", "-x", "", " a", "a\n", "..", "a" * 49, "a\0b", 'a"b']
)
def test_names_that_could_be_more_than_text_are_refused(name):
    with pytest.raises(ValueError, match="not a usable name"):
        checked_name(name)


def test_names_in_any_script_are_kept_in_one_form():
    assert [checked_name(n) for n in ("Front door 2", "玄関", "रसोई", "Ku\u0308che")] == [
        "Front door 2",
        "玄関",
        "रसोई",
        "Küche",
    ]
