"""Lines and zones on real footage."""

import itertools
import json
import signal
import time

import av
import jsonschema
import pytest

import sthog as library
from sthog.wire.events import json_schema
from tests.support.commands import succeed
from tests.support.subscriber import Subscriber
from tools.bench import zones
from tools.servers import sthog, until

CLIP = "odd/one-by-one-person-detection.mp4"  # someone comes at 6 s, stands at the table, and leaves at 19 s
ZONES = """
[[line]]
name = "way out"
camera = "room"
points = [[0.75, 1], [0.75, 0]]

[[zone]]
name = "table"
camera = "room"
points = [[0.3, 0.5], [0.7, 0.5], [0.7, 1], [0.3, 1]]
loiter = "3s"
tag = "staff"
"""
STORY = ["entered", "loitering", "crossed", "exited"]


@pytest.fixture
def zones_file(tmp_path):
    (tmp_path / "zones.toml").write_text(ZONES)
    return tmp_path / "zones.toml"


@pytest.mark.slow
def test_a_subscriber_hears_each_once_through_a_restart_of_the_matcher(mosquitto, data, zones_file, tmp_path):
    store, state = tmp_path / "site.db", tmp_path / "room"
    matcher = sthog("matcher", "--broker", mosquitto.url, "--store", store, "--bundle", zones_file.parent)
    agent = sthog("agent", "--broker", mosquitto.url, "--camera", "room", "--source", data / CLIP, "--state", state)
    with Subscriber(mosquitto.port, "sthog/#") as subscriber, matcher:
        until(lambda: subscriber.on("matcher/counts"), 60)
        with agent:
            until(lambda: subscriber.events("entered"), 60)
            matcher.stop(signal.SIGKILL)
            time.sleep(5)
            assert not subscriber.events("loitering")
            matcher.start()
            until(lambda: subscriber.events("exited") and subscriber.events("crossed"), 60)
            assert agent.stop(signal.SIGTERM) == 0
        assert matcher.stop(signal.SIGTERM) == 0
    first = subscriber.events("entered")[0]["track"]
    events = [event for event in subscriber.events(*STORY) if event["track"] == first]
    assert sorted(event["type"] for event in events) == sorted(STORY)
    assert [len(subscriber.on(f"events/{kind}")) for kind in ("crossed", "loitering")] == [1, 1]
    assert (events[-1]["person"], events[-1]["tags"]) == (1, ["staff"])
    for event in events:
        jsonschema.validate(event, json_schema())
    assert (state / "shapes").exists()
    report = json.loads(succeed("report", "--store", store, "--json", "--by", "day"))
    assert (report["lines"][0]["total"], report["total"]["down"]) == ({"in": 1, "out": 0}, [])
    assert 11 < report["zones"][0]["total"]["median_s"] < 14


@pytest.mark.slow
def test_the_library_tells_the_same_story_and_nothing_new_without_a_file(data, zones_file):
    def kinds(**options):
        with library.run({"room": data / CLIP}, **options) as events:
            return [event.type for event in itertools.takewhile(lambda event: event.type != "left", events)]

    assert sorted(kinds(zones=zones_file)) == sorted([*STORY, *kinds()])
    agent, found = library.Agent("room", zones=zones_file), []
    with library.Matcher(zones=zones_file) as matcher, av.open(data / CLIP) as video:
        for frame in itertools.islice(video.decode(video=0), 210):
            packets = agent.feed(frame.to_ndarray(format="bgr24"), frame.time)
            found += [event.type for packet in packets for event in matcher.feed(packet)]
    assert sorted(kind for kind in found if kind in STORY) == sorted(STORY)


@pytest.mark.slow
def test_callers_who_vanish_where_they_stood_have_a_stay_each(data, zones_file):
    """The mask hides their way out, as a door would."""
    with library.run({"room": data / CLIP}, zones=zones_file, masks={"room": "0.7,0,0.3,1"}) as events:
        stays = [event.seconds for event in events if event.type == "exited"]
    assert stays == pytest.approx([12, 21, 18, 10, 25, 11], abs=2)


@pytest.mark.long
def test_the_scenes_are_counted_as_the_manual_says(data):
    found = zones.figures(None, 2)["all"]
    assert found["crossing error %"] <= 11
    assert found["median stay s"][0] == pytest.approx(found["median stay s"][1], rel=0.15)
    assert found["visitors"] == pytest.approx(found["people"], rel=0.1)
