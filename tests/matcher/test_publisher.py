"""One broker's share of the events, against a link that does what the test says."""

import itertools

import pytest

from sthog.matcher import publisher as module
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.publisher import Publisher
from sthog.store.opening import open_store
from tools.crowd import Cameras


class Wire:
    def __init__(self):
        self.connected, self.sent, self._mids = True, [], itertools.count(1)

    def publish(self, topic, _payload):
        self.sent.append(topic)
        return next(self._mids)


def attach(store, broker="site"):
    publisher = Publisher(broker, Wire(), store.unsent, lambda kind, body: [(kind, body)])
    publisher.connected()
    return publisher


def one_pass(store):
    Matcher(store, Settings()).process([Cameras().passes("door", 1, 0)], 4)


def owed(store, broker="site"):
    return [kind for _, kind, _ in store.unsent.after(broker, 0, 99)]


@pytest.fixture
def store(store_location):
    with open_store(store_location) as opened:
        yield opened


def test_an_event_is_owed_until_the_broker_has_had_it_for_a_while(store):
    publisher = attach(store)
    one_pass(store)
    for _ in range(2):
        publisher.wake()
        publisher.send()
    assert (publisher.link.sent, publisher.idle) == (["new", "left"], False)
    publisher.delivered(1)
    publisher.settle(60)
    assert owed(store) == ["new", "left"]
    publisher.settle(0)
    assert owed(store) == ["left"]


def test_what_a_broker_took_just_before_it_died_is_sent_again_once_subscribers_are_back(store, monkeypatch):
    publisher = attach(store)
    one_pass(store)
    publisher.send()
    publisher.delivered(1)
    publisher.link.connected = False
    publisher.settle(0)
    publisher.link.connected = True
    for grace_s, times in ((60, 1), (0, 2)):
        monkeypatch.setattr(module, "GRACE_S", grace_s)
        publisher.connected()
        publisher.send()
        assert publisher.link.sent == ["new", "left"] * times


def test_no_more_than_a_window_is_on_its_way(store, monkeypatch):
    monkeypatch.setattr(module, "WINDOW_EVENTS", 1)
    publisher = attach(store)
    one_pass(store)
    publisher.send()
    publisher.send()
    assert publisher.link.sent == ["new"]
    publisher.delivered(1)
    publisher.send()
    assert publisher.link.sent == ["new", "left"]


def test_a_successor_owes_each_of_its_brokers_only_what_that_one_lacks(store, store_location):
    site, _, _ = (attach(store, broker) for broker in ("site", "relay", "given up"))
    one_pass(store)
    site.send()
    site.delivered(1)
    site.settle(0)
    with open_store(store_location) as successor:
        for broker in ("site", "relay"):
            attach(successor, broker)
        assert not successor.unsent.adopt([successor.id, store.id])
        assert successor.unsent.adopt([successor.id])
        assert (owed(successor), owed(successor, "relay")) == (["left"], ["new", "left"])
        assert owed(store, "given up") == []
        successor.expire(0, 99)
        assert successor.database.run("SELECT * FROM unsent") == []
