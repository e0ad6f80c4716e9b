"""The real Home Assistant, whose `hass` must be on the path."""

import contextlib
import json
import re
import signal
import time
from pathlib import Path

import msgspec
import pytest

from sthog.matcher.relay import Relay
from sthog.wire.link import Link
from sthog.wire.packet import Note, Point
from tests.support.live import TOPICS, Camera, matcher
from tests.support.shop import DOOR, TILL
from tools.servers import Mosquitto, Process, program, sthog, until, unused_port

ROOT = Path(__file__).parents[2]
WELL = '{"state": "ok", "source": "up", "people": 1}'


@contextlib.contextmanager
def home_assistant(folder, broker):
    """With the documented automations."""
    for name in ("home-assistant", "zones"):
        automation = re.search(r"```yaml\n(alias: Someone .*?)```", (ROOT / f"docs/{name}.md").read_text(), re.S)
        (folder / f"{name}.automation").write_text(automation[1].replace("sthog/home/", f"sthog/{TOPICS.site}/"))
    python, script = Path(program("hass")).resolve().with_name("python"), ROOT / "tests/support/small_home.py"
    with Process(python, "-I", script, folder, broker.port):
        until((folder / "seen.json").exists, 90)
        yield


def seen_in(folder):
    return json.loads((folder / "seen.json").read_text())


SHAPES = (DOOR, msgspec.structs.replace(TILL, name="{{ 7*7 }} till"))


@pytest.mark.slow
def test_discovery_makes_entities_the_documented_automation_fires_once_and_a_dead_camera_is_unavailable(
    mosquitto, tmp_path
):
    def state(entity):
        return seen_in(tmp_path)["states"].get(entity)

    relay = Relay(mosquitto.broker, TOPICS, separate=False, discovery=True, shapes=SHAPES)
    absent = f"rtsp://127.0.0.1:{unused_port()}/none"
    with (
        home_assistant(tmp_path, mosquitto),
        matcher(mosquitto.broker, tmp_path / "site.db", relay, shapes=SHAPES),
        Camera(mosquitto.broker, "door") as door,
        Camera(mosquitto.broker, "hall") as hall,
        sthog("agent", "--camera", "yard", "--source", absent, "--broker", mosquitto.url, "--state", tmp_path) as yard,
    ):
        until(lambda: state("sensor.sthog_yard_health") == "down", 40)
        until(lambda: state("event.sthog_door_person") == state("event.sthog_hall_person") == "unknown")
        assert (state("sensor.sthog_yard_people"), state("binary_sensor.sthog_yard_occupancy")) == ("0", "off")

        door.sees(1)
        until(lambda: seen_in(tmp_path)["notified"])
        time.sleep(4)
        hall.sees(1)
        until(
            lambda: state("event.sthog_hall_person") != "unknown" and state("sensor.sthog_site_people_present") == "1"
        )
        time.sleep(1)
        assert seen_in(tmp_path)["notified"] == ["Someone new is at the door"]

        for camera, kind, shape in ((door, "in", SHAPES[0]), (hall, "loitering", SHAPES[1])):
            camera.notes(Note(9, camera.clock() - 1, kind, shape.name, Point(camera.clock(), 0, 0, 1, 1), 60))
        until(lambda: state("sensor.sthog_door_front_door_in") == state("sensor.sthog_site_occupancy") == "1")
        assert state("sensor.sthog_hall_7_7_till_occupancy") == "unknown"  # this camera sends no health
        until(lambda: seen_in(tmp_path)["event_types"]["event.sthog_hall_person"] == "loitering")
        until(lambda: seen_in(tmp_path)["notified"][1:] == ["Someone is lingering at the {{ 7*7 }} till"])

        yard.stop(signal.SIGKILL)
        until(lambda: state("sensor.sthog_yard_health") == state("event.sthog_yard_person") == "unavailable")
        assert state("event.sthog_door_person") != "unavailable"


@pytest.mark.slow
def test_on_a_broker_of_its_own_it_shows_nothing_as_current_while_the_sites_broker_is_lost(mosquitto, tmp_path):
    def shows(*states):
        entities = ("sthog_site_health", "sthog_site_people_present", "sthog_door_people")
        return tuple(seen_in(tmp_path)["states"].get(f"sensor.{entity}") for entity in entities) == states

    with (
        Mosquitto(tmp_path) as own,
        home_assistant(tmp_path, own),
        matcher(mosquitto.broker, tmp_path / "site.db", Relay(own.broker, TOPICS, separate=True, discovery=True)),
        Link(mosquitto.broker, [], TOPICS.camera("door", "status")) as door,
    ):
        until(lambda: door.publish(TOPICS.camera("door", "health"), WELL, retain=True) and shows("ok", "0", "1"))
        mosquitto.stop()
        until(lambda: shows("degraded", "unavailable", "unavailable"), 15)
        mosquitto.start()
        until(lambda: shows("ok", "0", "1"))
