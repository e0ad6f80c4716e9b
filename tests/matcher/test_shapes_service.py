"""What the matcher does for lines and zones on a real broker. The cameras' health is typed here."""

import json

import httpx
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from sthog.matcher import daemon, logbook
from sthog.matcher.relay import Relay
from sthog.web.server import serving
from sthog.web.settings import Web
from sthog.wire.packet import Note, Point
from sthog.wire.shapes import MAGIC, decode_shapes, digest
from tests.support.live import TOPICS, Camera, matcher
from tests.support.shop import DOOR, TILL
from tests.support.subscriber import Subscriber
from tools.servers import until, unused_port

NAME = 'a/b #+ {{ 7*7 }} "\\<i>'
LINE, ZONE = msgspec.structs.replace(DOOR, name=NAME), msgspec.structs.replace(TILL, name=NAME, camera="door")
SHAPES = (LINE, ZONE)


def say_health(client, camera, **health):
    client.client.publish(TOPICS.camera(camera, "status"), "online")
    client.client.publish(TOPICS.camera(camera, "health"), json.dumps({"state": "ok", "source": "up", **health}))


def shapes_sent(client, camera):
    return [decode_shapes(payload) for payload in client.on(f"{camera}/acks") if payload.startswith(MAGIC)]


def test_each_camera_is_sent_its_own_shapes_and_one_that_cannot_have_them_is_named(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(daemon, "MUSTER_S", 0)
    shapes = (*SHAPES, TILL, msgspec.structs.replace(TILL, camera="Yard"))
    with (
        Subscriber(mosquitto.port, "sthog/#") as client,
        matcher(mosquitto.broker, tmp_path / "site.db", shapes=shapes) as service,
    ):
        assert service.ready.wait(20)
        say_health(client, "door", shapes="")
        say_health(client, "hall")
        say_health(client, "yard", shapes="from an older file")
        say_health(client, "stairs", shapes="")
        until(lambda: shapes_sent(client, "door") and shapes_sent(client, "yard") and len(service.health.problems) == 2)
        assert service.health.problems == [
            "the camera 'hall' cannot apply its lines and zones: upgrade its agent",
            "the zones file names the camera 'Yard', which this site does not have: did you mean 'yard'?",
        ]
    sent = [shapes_sent(client, camera)[:1] for camera in ("door", "yard", "hall", "stairs")]
    assert sent == [[SHAPES], [()], [], []]


def test_counts_reach_home_assistant_prometheus_and_the_api_with_names_as_text(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(logbook, "ENTRY_S", 0)
    web, relay = (
        Web("127.0.0.1", unused_port()),
        Relay(mosquitto.broker, TOPICS, separate=False, discovery=True, shapes=SHAPES),
    )
    with (
        Subscriber(mosquitto.port, "#") as client,
        matcher(mosquitto.broker, tmp_path / "site.db", relay, shapes=SHAPES) as service,
        serving(service, web),
        httpx.Client(base_url=web.url, trust_env=False) as http,
        Camera(mosquitto.broker, "door") as door,
    ):
        assert service.ready.wait(20)
        say_health(client, "door", shapes=digest(SHAPES), inside={ZONE.key: 3})
        for kind in ("in", "in", "out", "loitering"):
            door.notes(Note(1, door.clock() - 1, kind, NAME, Point(door.clock(), 0, 0, 1, 1)))
        expected = {
            "occupancy": 1,
            "lines": {LINE.key: {"camera": "door", "name": NAME, "in": 2, "out": 1}},
            "zones": {ZONE.key: {"camera": "door", "name": NAME, "occupancy": 3, "loitering": 1}},
        }
        until(lambda: expected in map(json.loads, client.on("matcher/counts")))
        samples = {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(http.get("metrics").text)
            for sample in family.samples
        }
        assert samples["sthog_line_crossings_total", "door", "in", NAME] == 2
        assert (samples["sthog_zone_occupancy", "door", NAME], samples["sthog_occupancy",]) == (3, 1)
        until(lambda: http.get("api/report?by=day").json()["zones"][0]["total"]["stays"] == 0)
        assert http.get("api/report").json()["lines"][0]["total"] == {"in": 2, "out": 1}
        assert "<i>" not in http.get("api/report.html").text.replace('<i class="', "")
        assert NAME.replace('"', '""') in http.get("api/report.csv").text
        assert "no zone gives" in http.get("api/report?without=nobody").json()["detail"]
        say_health(client, "door", shapes=digest(SHAPES), source="down")
        until(lambda: service.counter.current.zones[ZONE.key].occupancy is None)
    assert not any("7*7" in message.topic for message in client.messages)
    entities = [entity for config in client.on("config") for entity in json.loads(config)["components"].values()]
    assert {key for entity in entities for key, value in entity.items() if "7*7" in str(value)} == {"name"}
    assert any("loitering" in entity.get("event_types", ()) for entity in entities)
