import json
import logging
import threading
import time

from sthog.edge.agent import Agent
from sthog.edge.daemon import serve_live
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.service import FewRepeats, boot_time
from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.view import View
from sthog.wire.topics import Topics
from tests.support.filming import models
from tests.support.subscriber import Subscriber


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
