"""Health is true: on MQTT, in the API and in the metrics."""

import contextlib
import json
import signal
import threading
import time
from datetime import datetime

import httpx
import pytest

from sthog.matcher import health, rivals, roll_call, roster
from sthog.matcher.relay import Relay
from sthog.web.server import serving
from sthog.web.settings import Web
from sthog.wire import link
from sthog.wire.link import Link
from tests.support.live import TOPICS, Camera, matcher
from tests.support.secure import SecureSite
from tests.support.subscriber import Subscriber
from tools.servers import Mosquitto, until, unused_port

WELL = '{"state": "ok", "source": "up", "people": 1}'
STATUS, HEALTH = (TOPICS.camera("door", leaf) for leaf in ("status", "health"))


class Page:
    def __init__(self, service, http):
        self.service, self._http = service, http

    def problems(self):
        return " ".join(self._http.get("api/site").json()["matcher"]["problems"])

    def camera(self, name="door"):
        return next((each for each in self._http.get("api/site").json()["cameras"] if each["name"] == name), None)

    def state(self):
        return ((self.camera() or {}).get("health") or {}).get("state")

    def metrics(self):
        return self._http.get("metrics").raise_for_status().text


@contextlib.contextmanager
def page(broker, folder, relay=None):
    web = Web("127.0.0.1", unused_port())
    with (
        matcher(broker, folder / "site.db", relay) as service,
        serving(service, web),
        httpx.Client(base_url=web.url, trust_env=False) as http,
    ):
        assert service.ready.wait(20)
        yield Page(service, http)


@pytest.fixture
def site(tmp_path):
    made = SecureSite(tmp_path)
    for member in (("camera", "door"), ("camera", "hall"), ("subscriber", "home"), ("matcher", "second")):
        made.manage("add", *member)
    return made


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(roster, "SILENT_S", 2)
    monkeypatch.setattr(roll_call, "QUIET_S", 0.5)
    monkeypatch.setattr(roll_call, "ROUND_S", 0.1)


@contextlib.contextmanager
def well_camera(broker, name="door"):
    """It says once that it is well."""
    with Link(broker, [], TOPICS.camera(name, "status")) as camera:
        until(lambda: camera.publish(TOPICS.camera(name, "health"), WELL, retain=True))
        yield camera


def test_the_limits_keep_the_promised_times():
    assert 3 * roster.HEALTH_S < roster.SILENT_S < 45 - 5
    assert health.STALL_S < 15
    assert 2 * link.KEEPALIVE_S < 30 - 5  # paho pings after one, and gives up after another


def test_a_camera_whose_health_stops_is_down_everywhere_until_it_speaks_again(site, tmp_path, hurried):
    with (
        site.serving(),
        page(site.broker("matcher"), tmp_path) as shown,
        Subscriber(site.port, HEALTH, tls=site.tls("home")) as home,
    ):
        began = time.time()
        with well_camera(site.broker("door")) as door:
            until(lambda: len(home.messages) == 2, 10)
            told, camera = json.loads(home.messages[-1].payload), shown.camera()
            assert (camera["status"], camera["health"], told["state"]) == ("online", told, "down")
            assert camera["last_heard"] == told["last_heard"]
            assert told["last_heard"] in told["problems"][0]
            assert began - 1 < datetime.fromisoformat(told["last_heard"]).timestamp() < time.time() - 1
            assert 'sthog_camera_up{camera="door"} 0' in shown.metrics()
            assert 'sthog_camera_last_heard_seconds{camera="door"}' in shown.metrics()
            until(lambda: door.publish(HEALTH, WELL, retain=True) and 'up{camera="door"} 1' in shown.metrics())


def test_a_camera_that_fell_silent_before_the_matcher_started_is_down_too(mosquitto, tmp_path, hurried):
    with Subscriber(mosquitto.port, HEALTH) as home, well_camera(mosquitto.broker):
        until(lambda: home.messages)
        with page(mosquitto.broker, tmp_path) as shown:
            until(lambda: shown.state() == "down", 10)
            assert shown.camera()["last_heard"] is None


def test_a_degraded_camera_shows_in_the_metrics(mosquitto, tmp_path):
    with page(mosquitto.broker, tmp_path) as shown, well_camera(mosquitto.broker) as door:
        until(lambda: 'sthog_camera_ok{camera="door"} 1' in shown.metrics(), 5)
        door.publish(HEALTH, WELL.replace("ok", "degraded"))
        until(lambda: 'sthog_camera_ok{camera="door"} 0' in shown.metrics())


def test_a_revoked_camera_leaves_the_page_the_metrics_and_home_assistant_and_a_dead_one_stays(site, tmp_path, hurried):
    with Mosquitto(tmp_path) as own, site.serving() as server:
        relay = Relay(own.broker, TOPICS, separate=True, discovery=True)
        with (
            Subscriber(own.port, "#") as home,
            page(site.broker("matcher"), tmp_path, relay) as shown,
            well_camera(site.broker("door")),
            well_camera(site.broker("hall"), "hall"),
        ):
            until(lambda: len({m.topic for m in home.messages if m.topic.endswith("config")}) == 3)
            site.manage("revoke", "door")
            server.send(signal.SIGHUP)
            until(lambda: not shown.camera() and b"" in home.on("config") and b"" in home.on("door/health"), 15)
            until(lambda: shown.camera("hall")["health"]["state"] == "down")
            assert '"door"' not in shown.metrics()
            with Subscriber(own.port, "#") as later, Subscriber(site.port, "#", tls=site.tls("home")) as direct:
                until(lambda: later.on("hall/health") and direct.on("hall/health") and len(later.on("config")) >= 2)
                time.sleep(0.3)
            assert [m.topic for m in later.messages + direct.messages if "door" in m.topic] == []


def test_a_dead_camera_is_not_taken_for_a_revoked_one_when_the_broker_has_lost_its_memory(mosquitto, tmp_path, hurried):
    with page(mosquitto.broker, tmp_path) as shown:
        with well_camera(mosquitto.broker):
            until(shown.state)
            mosquitto.stop()
        with mosquitto, Subscriber(mosquitto.port, HEALTH) as home:
            until(lambda: home.messages)
            time.sleep(2.5)
            assert shown.state() == "down"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_broker_is_named(mosquitto, tmp_path, monkeypatch, how):
    monkeypatch.setattr(link, "KEEPALIVE_S", 2)
    with page(mosquitto.broker, tmp_path) as shown:
        assert shown.problems() == ""
        mosquitto.send(how)
        until(lambda: "lost" in shown.problems(), 15)
        until(lambda: "the broker is lost" in shown.problems())  # and still after the next try
        assert ("TLS" in shown.problems(), "sthog_matcher_ok 0" in shown.metrics()) == (False, True)
        mosquitto.stop()
        mosquitto.start()
        until(lambda: not shown.problems())


def test_a_stalled_loop_is_named_on_the_page_and_on_mqtt(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "STALL_S", 1)
    release = threading.Event()
    with page(mosquitto.broker, tmp_path) as shown, Subscriber(mosquitto.port, TOPICS.matcher("health")) as home:
        threading.Thread(target=shown.service.ask, args=(lambda: release.wait(12),)).start()
        until(lambda: "stalled" in shown.problems() and b"stalled" in b"".join(home.on("health")), 10)
        assert "sthog_matcher_ok 0" in shown.metrics()
        assert json.loads(home.on("health")[-1])["stale_since"] in shown.problems()
        release.set()
        until(lambda: not shown.problems() and json.loads(home.on("health")[-1])["state"] == "ok")


def test_a_predecessors_will_does_not_leave_a_working_agent_offline(site):
    with site.serving(), Subscriber(site.port, STATUS, tls=site.tls("home")) as home:
        with Subscriber(site.port, tls=site.tls("door")) as frozen:
            frozen.client.will_set(STATUS, "offline", 1, retain=True)
            frozen.subscribed.clear()
            frozen.client.socket().shutdown(2)  # so that it connects again, with the will
            assert frozen.subscribed.wait(20)
            with Camera(site.broker("door"), "door"):
                until(lambda: home.messages)
                frozen.client.socket().shutdown(2)
                until(lambda: home.on("status") == [b"online", b"offline", b"online"], 10)
        until(lambda: home.on("status")[3:] == [b"stopped"])


@pytest.mark.parametrize("newcomer_has_people", [False, True])
def test_a_second_matcher_with_its_own_store_decides_nothing_and_both_say_so(
    site, tmp_path, newcomer_has_people, monkeypatch
):
    def numbered(service):
        return service.ask(lambda: service.store.read_site().person)

    monkeypatch.setattr(rivals, "LISTEN_S", 2)
    with site.serving(), Camera(site.broker("door"), "door") as door:
        if newcomer_has_people:  # and once it has stopped, a matcher with another store may take its place
            with matcher(site.broker("second"), tmp_path / "own.db"):
                door.sees(9, ago=50)
                until(lambda: not len(door.outbox))
        with matcher(site.broker("matcher"), tmp_path / "site.db") as first:
            door.sees(1, ago=30)
            until(lambda: not len(door.outbox))
            with matcher(site.broker("second"), tmp_path / "own.db") as second:
                assert second.ready.wait(20)
                door.sees(2, ago=9)
                until(lambda: all("another store" in str(each.health.problems) for each in (first, second)), 10)
                time.sleep(rivals.LISTEN_S)
                door.sees(3)
                until(lambda: not len(door.outbox))
                assert "decides nothing" in second.health.problems[0]
                assert (numbered(first), numbered(second), second.counts) == (3, newcomer_has_people, {})


@pytest.mark.parametrize(
    "payload",
    [
        WELL.replace("}", ', "x": ' + "[" * 1300 + "]" * 1300 + "}"),
        WELL.replace("1", "9" * 400),
        WELL.replace("1", "-1"),
        WELL.replace('"people": 1', '"fps": 1e300'),
        WELL.replace('"people": 1', '"last_heard": "soon", "silent": true'),
    ],
    ids=["nested", "long", "negative", "huge", "no time"],
)
def test_an_impossible_health_message_is_ignored_and_counted(mosquitto, tmp_path, payload):
    with Subscriber(mosquitto.port) as other:
        other.client.publish(STATUS, "online", 1, retain=True)
        other.client.publish(HEALTH, payload, 1, retain=True).wait_for_publish(10)
    with page(mosquitto.broker, tmp_path) as shown:
        until(lambda: "sthog_messages_ignored_total 1" in shown.metrics(), 5)
        assert shown.state() is None


def test_an_agent_outlives_an_impossible_reply(mosquitto, tmp_path):
    with (
        matcher(mosquitto.broker, tmp_path / "site.db"),
        Subscriber(mosquitto.port) as other,
        Camera(mosquitto.broker, "door") as door,
    ):
        until(lambda: door.uplink.last_ping)
        nested = '{"type": "ack", "x": ' + "[" * 1300 + "]" * 1300 + "}"
        other.client.publish(TOPICS.camera("door", "acks"), nested, 1).wait_for_publish(10)
        door.sees(1)
        until(lambda: not len(door.outbox), 10)
