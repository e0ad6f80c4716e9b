"""The matcher's loop and the agents' uplinks around a real Mosquitto."""

import json
import re
import signal
import subprocess
import time

import pytest

from sthog.edge.outbox import Outbox
from sthog.identity.candidates import CandidateFinder
from sthog.matcher import publisher
from sthog.matcher.relay import Relay
from sthog.wire import packet
from sthog.wire.broker import Broker
from tests.support.live import TOPICS, Camera, matcher
from tests.support.subscriber import Subscriber
from tools import crowd
from tools.servers import Mosquitto, program, sthog, until


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(publisher, "GRACE_S", 0.5)


@pytest.fixture
def subscriber(mosquitto):
    with Subscriber(mosquitto.port, "sthog/#") as client:
        yield client


@pytest.fixture
def service(mosquitto, tmp_path):
    with matcher(mosquitto.broker, tmp_path / "site.db") as running:
        assert running.ready.wait(20)
        yield running


def seconds_of(text):
    return time.mktime(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")) - time.timezone


def test_bad_packets_are_refused_with_their_reasons_and_the_next_is_handled(subscriber, service):
    good = packet.seal(5, 1, 0, packet.encode_body(packet.Sighted("door", 10, crowd.report(1, 1, 0))))
    for camera, payload in (
        ("door", good[:900]),
        ("door", good + bytes(70_000)),
        ("door", good[:2] + b"\x09" + good[3:]),
        ("hall", good),
        ("door", good),
    ):
        subscriber.client.publish(TOPICS.camera(camera, "packets"), payload, 1)
    until(lambda: subscriber.events("new") and len(subscriber.on("acks")) == 5)
    reasons = [json.loads(ack).get("refused", "stored") for ack in subscriber.on("acks")]
    assert [reason.split()[0] for reason in reasons] == ["cut", "oversize:", "version", "names", "stored"]


def test_a_refused_packet_is_dropped_counted_and_blocks_nothing(mosquitto, subscriber, service):
    with Camera(mosquitto.broker, "door") as door:
        door.sees(1, cues={"sthog": packet.CueData("x", b"junk")})
        door.sees(2)
        until(lambda: not len(door.outbox))
    assert door.uplink.refused == 1


def test_an_old_match_is_not_news_after_a_broker_restart_and_the_status_returns(mosquitto, service):
    with Camera(mosquitto.broker, "door") as door, Camera(mosquitto.broker, "hall") as hall:
        with Subscriber(mosquitto.port) as early:
            door.sees(1, ago=9)
            hall.sees(1)
            until(lambda: early.events("match"))
        until(lambda: service.ask(lambda: service.store.unsent.after("site", 0, 1)) == [])
        mosquitto.stop()
        door.sees(2)
        mosquitto.start()
        with Subscriber(mosquitto.port, "sthog/#") as late:
            until(lambda: late.events("left") and late.on("hall/status") and late.on("matcher/status"))
            assert [(event["type"], event["person"]) for event in late.events()] == [("new", 2), ("left", 2)]
            assert late.on("hall/status") == [b"online"]
        with Subscriber(mosquitto.port, "sthog/#") as latest:
            until(lambda: latest.on("matcher/health"))
            assert not latest.events()


@pytest.mark.parametrize("delay", [3.5, pytest.param(60, marks=pytest.mark.slow)])
def test_a_late_broker_gets_what_was_waiting_on_disk_marked_late(mosquitto, tmp_path, delay):
    mosquitto.stop()
    with Camera(mosquitto.broker, "door", Outbox(tmp_path / "outbox")) as door:
        door.sees(1)
        time.sleep(delay)
        assert len(list((tmp_path / "outbox").iterdir())) == 1
        mosquitto.start()
        with Subscriber(mosquitto.port) as subscriber, matcher(mosquitto.broker, tmp_path / "site.db"):
            (event,) = until(lambda: subscriber.events("new"))
            until(lambda: not list((tmp_path / "outbox").iterdir()))
    assert event["late"]
    assert time.time() - seconds_of(event["at"]) > delay


@pytest.mark.parametrize("step", [5 * 3600, -5 * 3600])
def test_a_step_of_the_wall_clock_fires_no_timer_and_keeps_transit_times(
    mosquitto, subscriber, service, monkeypatch, step
):
    with Camera(mosquitto.broker, "door", skew=100) as door, Camera(mosquitto.broker, "hall", skew=9e6) as hall:
        until(lambda: door.uplink.last_ping and hall.uplink.last_ping)
        door.sees(1, ago=20)
        left = time.monotonic() - 20
        until(lambda: subscriber.events("new"))
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + step)
        until(lambda: service.health.clock_skew_s == pytest.approx(step, abs=1))
        hall.sees(1)
        transit = time.monotonic() - 3 - left
        (match,) = until(lambda: subscriber.events("match"))
    assert match["transit_s"] == pytest.approx(transit, abs=0.5)
    assert seconds_of(match["at"]) == pytest.approx(time.time(), abs=30)
    assert not subscriber.events("gone")


def test_a_cloned_box_is_named_and_its_tracks_stay_out(mosquitto, subscriber, service):
    with Camera(mosquitto.broker, "door") as first:
        until(lambda: first.uplink.last_ping)
        with Camera(mosquitto.broker, "door") as clone:
            assert "'door'" in until(lambda: clone.uplink.last_ping and clone.uplink.last_ping.problem)
            assert "duplicate camera" in until(lambda: service.health.problems)[0]
            clone.sees(1)
            first.sees(2)
            until(lambda: clone.uplink.refused and subscriber.events("left"))
    assert {event["track"][:16] for event in subscriber.events()} == {f"{first.uplink.boot:016x}"}


def test_the_will_says_offline_when_the_broker_loses_a_client(mosquitto, subscriber, clips):
    with sthog(
        "agent",
        "--broker",
        mosquitto.url,
        "--camera",
        "door",
        "--source",
        clips / "door.mp4",
        env={"XDG_STATE_HOME": str(clips)},
    ) as agent:
        until(lambda: subscriber.on("door/status"))
        agent.stop(signal.SIGKILL)
    assert until(lambda: subscriber.on("door/status")[1:]) == [b"offline"]


def test_home_assistant_on_its_own_broker_gets_state_again_after_a_restart_and_no_event_twice(mosquitto, tmp_path):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "passwords", "home", "s3cret"], check=True)
    with (
        Mosquitto(tmp_path, f"password_file {tmp_path / 'passwords'}") as own,
        Subscriber(own.port, "#", login=("home", "s3cret")) as home,
    ):
        relay = Relay(
            Broker("127.0.0.1", own.port, user="home", password="s3cret"), TOPICS, separate=True, discovery=True
        )
        with matcher(mosquitto.broker, tmp_path / "site.db", relay), Camera(mosquitto.broker, "Küche 1") as camera:
            until(
                lambda: camera.uplink.link.publish(
                    TOPICS.camera("Küche 1", "health"), '{"state":"ok","source":"up","people":1}', retain=True
                )
            )
            camera.sees(1, final=False)
            until(
                lambda: (
                    home.on("Küche 1/event")
                    and b'"people_present":1' in b"".join(home.on("matcher/health")[-1:])
                    and len(home.on("config")) == 2
                )
            )
            assert (
                [json.loads(event)["event_type"] for event in home.on("/event")]
                == [e["type"] for e in home.events()]
                == ["new"]
            )
            assert not home.on("packets")
            announced = {
                message.topic: json.loads(message.payload)
                for message in home.messages
                if message.topic.endswith("config")
            }
            home.messages.clear()
            home.client.publish("homeassistant/status", "online")
            until(lambda: len(home.on("config")) == 2 and home.on("Küche 1/health"))
            assert json.loads(home.on("Küche 1/health")[-1])["people"] == 1
            assert not home.events()
            assert not home.on("/event")
    for topic, config in announced.items():
        assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic)
        assert config["origin"]["name"]
        assert config["device"]["identifiers"]
        assert all(
            {"platform", "unique_id", "state_topic"} <= component.keys() for component in config["components"].values()
        )
    platforms = sorted(
        component["platform"] for config in announced.values() for component in config["components"].values()
    )
    assert platforms == ["binary_sensor", "event", "sensor", "sensor", "sensor", "sensor"]


def test_an_absent_events_broker_gets_its_events_after_a_restart_and_the_sites_gets_none_again(
    mosquitto, subscriber, tmp_path
):
    def running():
        return matcher(mosquitto.broker, tmp_path / "site.db", Relay(own.broker, TOPICS, separate=True, discovery=True))

    own = Mosquitto(tmp_path)
    with running() as service, Camera(mosquitto.broker, "door") as door:
        door.sees(1)
        until(lambda: subscriber.events("left") and not service.ask(lambda: service.store.unsent.after("site", 0, 1)))
    with own, Subscriber(own.port) as home, running(), Camera(mosquitto.broker, "hall") as hall:
        until(lambda: home.events("left"))
        hall.sees(2)
        until(lambda: len(home.events("left")) == len(subscriber.events("left")) == 2)
    assert [json.loads(event)["person"] for event in subscriber.on("events/new")] == [1, 2]
    assert home.events() == subscriber.events()


def test_a_packet_whose_deciding_fails_is_refused_and_counted_and_the_site_goes_on(
    mosquitto, subscriber, service, monkeypatch
):
    def failing(finder, probe, now, real=CandidateFinder.candidates):
        return 1 / 0 if probe.report.track == 1 else real(finder, probe, now)

    monkeypatch.setattr(CandidateFinder, "candidates", failing)
    with Camera(mosquitto.broker, "door") as door:
        door.sees(1, ago=9)
        door.sees(2)
        until(lambda: subscriber.events("left") and not len(door.outbox) and service.health.packets_refused)
    assert (door.uplink.refused, [event["type"] for event in subscriber.events()]) == (1, ["new", "left"])
