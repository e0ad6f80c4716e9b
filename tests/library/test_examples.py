"""The examples of docs/library.md, run as written. Their whole output shows that the library prints nothing."""

import re
import subprocess
import sys
from inspect import signature
from pathlib import Path

import cv2

import sthog
from sthog.demo.stage import Room, Walk
from tests.support.live import Camera, matcher
from tools.servers import Process, until, unused_port

TEXT = (Path(__file__).parents[2] / "docs/library.md").read_text()
RUN, SUBSCRIBE, PARTS, SEQUENCES = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)


def output_of(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_run(clips):
    assert output_of(RUN, clips) == "person 1 went from door to hall\n"


def test_subscribe(mosquitto, tmp_path):
    def has_heard():
        door.sees(next(strangers), seconds=1, y=0.1)
        return example.child.poll() is not None

    with (
        matcher(mosquitto.broker, tmp_path / "site.db"),
        Camera(mosquitto.broker, "door") as door,
        Process(sys.executable, "-c", SUBSCRIBE.replace("1883", str(mosquitto.port))) as example,
    ):
        strangers = iter(range(10_000))
        until(has_heard, 60)
    assert (example.child.returncode, example.output) == (0, "someone new at door\n")


def test_agent_and_matcher(clips):
    assert output_of(PARTS, clips) == "[('new', 1), ('new', 2), ('match', 1), ('gone', 2), ('gone', 1)]\n"


def test_sequences(tmp_path):
    door, hall = Room(), Room((205, 200, 190), (140, 140, 150))
    for name, room, walk in (
        ("door/1", door, Walk(0, -1)),
        ("hall/1", hall, Walk(0, -1.35)),
        ("door/2", door, Walk(1, -1)),
    ):
        (tmp_path / name).mkdir(parents=True)
        pictures = list(room.film([walk], 2, truth=(truth := [])))
        for picture, (number, _, left, top, width, height) in zip(pictures, truth, strict=True):
            left = left + width / 2 - 0.2 * height
            crop = picture[round(top) : round(top + height), round(left) : round(left + 0.4 * height)]
            cv2.imwrite(str(tmp_path / name / f"{number:03}.png"), crop)
    assert output_of(SEQUENCES, tmp_path) == "2520 True\n"


def test_every_keyword_is_documented():
    calls = (sthog.run, sthog.subscribe, sthog.Agent, sthog.Matcher, sthog.sequence, sthog.phase_distance)
    optional = {name for call in calls for name, its in signature(call).parameters.items() if its.default != its.empty}
    assert {name for name in optional - {"broker"} if not re.search(f"`{name}`|{name}=", TEXT)} == set()


def test_importing_loads_nothing_heavy_and_the_agents_parts_need_no_extra(tmp_path):
    code = "import sys, sthog; print(*sys.modules); sthog.Agent, sthog.subscribe, sthog.sequence; print(*sys.modules)"
    bare, used = (set(line.split()) for line in output_of(code, tmp_path).splitlines())
    assert not bare & {"numpy", "cv2", "av", "onnxruntime", "paho", "msgspec", "click"}
    assert not used & {"scipy", "sklearn", "amqtt", "fastapi", "click"}


def test_a_program_that_leaves_a_live_site_running_still_exits(clips):
    code = "import sthog; events = sthog.run({'door': 'http://127.0.0.1:PORT/'}); print(sthog.__version__ > '0')"
    assert output_of(code.replace("PORT", str(unused_port())), clips) == "True\n"
