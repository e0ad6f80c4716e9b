import json
import logging
import subprocess
import threading
import time

import pytest

from sthog.demo.stage import Room, Walk
from sthog.edge.agent import Agent
from sthog.edge.daemon import serve_live
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.local.film import write_clip
from sthog.service import FewRepeats, boot_time
from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.topics import Topics
from tests.support.filming import finals, models
from tests.support.live import matcher, on_thread
from tests.support.subscriber import Subscriber
from tools.servers import Mediamtx, program, until


def test_a_throttled_box_sheds_detection_first_keeps_up_and_says_so(mosquitto, clips):
    detector, describer = models()
    detections, delays = [], []

    def throttled(frame, scans):
        detections.append(frame.time)
        time.sleep(0.21)  # three times a detector that only just keeps up
        return detector(frame, scans)

    source = LiveSource(Address.parse(str(clips / "door.mp4")), View(), Capture())
    uplink = Uplink(mosquitto.broker, Topics("site"), "door", 1, Outbox())
    with Subscriber(mosquitto.port, "sthog/site/cameras/door/health") as subscriber:
        serve_live(
            source,
            Agent(throttled, describer),
            uplink,
            threading.Event(),
            observe=lambda f: delays.append(boot_time() - f.time),
        )
    healths = list(map(json.loads, subscriber.on("health")))
    assert any(health["state"] == "degraded" and "too slow" in health["problems"][0] for health in healths)
    assert len(detections) < len(delays) / 2
    assert source.dropped < len(delays) / 2
    assert len(uplink.outbox) > 0  # people were still reported


def test_a_line_that_repeats_is_limited():
    limit = FewRepeats()
    passed = [limit.filter(logging.makeLogRecord({"lineno": line})) for line in [1] * 1000 + [2]]
    assert (sum(passed), passed[-1]) == (6, True)


@pytest.mark.slow
def test_an_empty_network_camera_dozes_in_good_health_and_sees_a_walker_from_their_first_step(mosquitto, tmp_path):
    write_clip(tmp_path / "all.mp4", Room().film([Walk(0, 18.2)], 30), 10)
    coding = ["-preset", "ultrafast", "-g", "20", tmp_path / "camera.mp4"]
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", tmp_path / "all.mp4", *coding], check=True)
    (undozed,), given = finals(Recording(tmp_path / "camera.mp4", View())), []
    with (
        Mediamtx(tmp_path) as server,
        matcher(mosquitto.broker, str(tmp_path / "site.db")) as service,
        Subscriber(mosquitto.port, "sthog/site/#") as subscriber,
        server.publisher(tmp_path / "camera.mp4"),
    ):
        source = LiveSource(Address.parse(server.url, "viewer", "plain"), View(), Capture())
        uplink, agent = Uplink(mosquitto.broker, Topics("site"), "door", 1, Outbox()), Agent(*models())
        with on_thread(lambda stop: serve_live(source, agent, uplink, stop, observe=given.append)):
            until(lambda: subscriber.events("left"), 60)
            (sighting,) = service.ask(lambda: list(service.matcher.gallery.sightings.values()))
    assert sum(frame.is_glance for frame in given) >= 3
    assert sighting.end - sighting.start == pytest.approx(undozed.path[-1].time - undozed.start, abs=0.45)
    assert [event["type"] for event in subscriber.events()] == ["new", "left"]
    healths = [json.loads(payload) for payload in subscriber.on("door/health")]
    assert {health["state"] for health in healths if health["source"] == "up"} == {"ok"}
