"""The daemons as separate processes, configured as systemd would."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jsonschema

from sthog.wire.events import json_schema
from tests.support.subscriber import Subscriber
from tools.servers import Process, sthog, until

ROOT = Path(__file__).parents[2]


def test_two_agents_and_a_matcher_give_a_plain_subscriber_the_right_match(mosquitto, clips, tmp_path):
    def agent(camera):
        own = {
            "STHOG_CAMERA": camera,
            "STHOG_SOURCE": str(clips / f"{camera}.mp4"),
            "STHOG_STATE": str(tmp_path / camera),
        }
        return sthog("agent", env=site | own)

    site = {"STHOG_SITE": "Main office", "STHOG_BROKER": mosquitto.url}
    example = (
        (ROOT / "docs/mqtt.md").read_text().split("```python\n")[1].split("```")[0].replace("1883", str(mosquitto.port))
    )
    with (
        Subscriber(mosquitto.port, "sthog/#") as subscriber,
        Process(sys.executable, "-u", "-c", example) as documented,
        sthog("watch", env=site) as watch,
        sthog("matcher", env=site | {"STHOG_STORE": str(tmp_path / "site.db")}) as matcher,
    ):
        until(lambda: subscriber.on("matcher/status") and "connected" in watch.output)
        with agent("door") as door, agent("hall") as hall:
            assert (door.child.wait(60), hall.child.wait(60)) == (0, 0)
        until(lambda: len(subscriber.events("left")) == 3 and "match" in watch.output and "hall" in documented.output)
        assert matcher.stop(signal.SIGTERM) == 0
        until(lambda: subscriber.on("matcher/status")[-1] == b"stopped")
    decisions = [
        (event["type"], event["person"], event["camera"]) for event in subscriber.events("new", "match", "revised")
    ]
    assert decisions == [("new", 1, "door"), ("new", 2, "door"), ("match", 1, "hall")]
    published = json.loads((ROOT / "docs/event.schema.json").read_text())
    assert published == json_schema()
    for event in subscriber.events():
        jsonschema.validate(event, published)
    assert subscriber.on("door/status") == [b"online", b"stopped"]
    assert not list((tmp_path / "door/outbox").iterdir())


def test_an_agent_on_a_mute_camera_feeds_the_watchdog_reports_it_down_and_obeys_sigterm(mosquitto, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        Subscriber(mosquitto.port, "sthog/#") as subscriber,
    ):
        systemd.bind(f"\0sthog-test-{os.getpid()}")
        systemd.settimeout(30)
        source = f"rtsp://viewer:hun@ter#2@127.0.0.1:{mute.getsockname()[1]}/stream"
        flags = ["--camera", "door", "--broker", mosquitto.url, "--source", source, "--state", tmp_path / "state"]
        with sthog("agent", *flags, env={"NOTIFY_SOCKET": f"@sthog-test-{os.getpid()}"}) as agent:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1\n", b"WATCHDOG=1\n", b"WATCHDOG=1\n"]
            until(lambda: subscriber.on("health") and json.loads(subscriber.on("health")[-1])["state"] == "down", 10)
            until(lambda: "is down" in agent.output)
            assert agent.stop(signal.SIGTERM) == 0
    assert "hun" not in agent.output + b"".join(subscriber.on("health")).decode()


def test_the_agent_needs_none_of_the_matchers_libraries_and_turns_telemetry_off():
    code = "import sys, os, sthog.cli.agent, sthog.cli.doctor, sthog.cli.speed\n"
    code += "print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    bare = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    switch, *modules = subprocess.check_output([sys.executable, "-c", code], env=bare, text=True).split()
    assert switch == "1"
    assert not {"scipy", "sklearn", "amqtt", "fastapi", "matplotlib", "sthog.matcher", "sthog.store"} & set(modules)
