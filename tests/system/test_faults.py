"""Processes are killed while packets flow, and nothing may be lost or decided twice."""

import collections
import contextlib
import json
import random
import signal
import sys
import time
from pathlib import Path

import pytest

from sthog.store.opening import open_database
from tests.support.subscriber import Subscriber
from tools.servers import Nats, Postgres, Process, sthog, until, unused_port
from tools.swarm import Swarm

pytestmark = pytest.mark.slow


def check_store(location, packets, subscriber):
    """Each packet here is one whole track, so each must have exactly one `left`."""
    with contextlib.closing(open_database(location)) as database:
        stored = database.run("SELECT boot, sequence FROM packets")
        events = [json.loads(body) for (body,) in database.run("SELECT body FROM events ORDER BY number")]
    assert packets <= set(stored)
    lefts = collections.Counter(event["track"] for event in events if event["type"] == "left")
    assert (len(lefts), set(lefts.values())) == (len(stored), {1})
    founded = [event["person"] for event in events if event["type"] == "new"]
    assert len(founded) == len(set(founded))
    holders = {}
    for event in events:  # a track changes its number only by a `revised` that names the one before
        assert holders.get(event["track"]) in (None, event["was"] if event["type"] == "revised" else event["person"])
        holders[event["track"]] = event["person"]
    until(lambda: {event["id"] for event in events} <= {event["id"] for event in subscriber.events()}, 60)


def test_10000_packets_survive_random_kills_of_broker_matcher_and_agents(mosquitto, tmp_path):
    store, chance, kills = str(tmp_path / "site.db"), random.Random(0), collections.Counter()
    with contextlib.ExitStack() as stack:
        subscriber = stack.enter_context(Subscriber(mosquitto.port))
        matcher = stack.enter_context(sthog("matcher", "--broker", mosquitto.url, "--store", store))
        command = (sys.executable, "-m", "tests.support.restless_agent", mosquitto.port)
        agents = [
            stack.enter_context(Process(*command, f"camera{n}", tmp_path, 2500, cwd=Path(__file__).parents[2]))
            for n in range(4)
        ]
        deadline = time.monotonic() + 600
        while running := [agent for agent in agents if agent.child.poll() is None]:
            assert time.monotonic() < deadline
            time.sleep(chance.uniform(1, 5))
            kind = chance.choice(["broker", "matcher", "agent", "agent"])
            victim = {"broker": mosquitto, "matcher": matcher, "agent": chance.choice(running)}[kind]
            victim.stop(signal.SIGKILL)
            kills[kind] += 1
            time.sleep(chance.uniform(0, 2))
            victim.start()
        assert [agent.child.returncode for agent in agents] == [0] * 4
        owed = {
            tuple(map(int, line.split())) for log in tmp_path.glob("*.log") for line in log.read_text().splitlines()
        }
        assert len(owed) >= 10_000
        assert min(kills[kind] for kind in ("broker", "matcher", "agent")) >= 2
        check_store(store, owed, subscriber)


@pytest.mark.alone
def test_three_matchers_on_postgresql_and_nats_lose_nothing_whatever_fails(tmp_path):
    ports = [unused_port() for _ in range(3)]
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        nodes, store = [stack.enter_context(Nats(tmp_path, port, ports)) for port in ports], postgres.new_database()
        until(lambda: any("Self is new JetStream cluster metadata leader" in node.output for node in nodes), 60)
        subscriber = stack.enter_context(Subscriber(nodes[0].port))
        matchers = [stack.enter_context(sthog("matcher", "--broker", node.url, "--store", store)) for node in nodes]
        until(lambda: all("connected" in matcher.output for matcher in matchers), 60)
        swarms = [Swarm(nodes[0].broker, range(500), 900, 90), Swarm(nodes[2].broker, range(500, 1000), 900, 90)]
        for swarm in swarms:
            stack.enter_context(swarm)

        time.sleep(20)
        matchers[0].stop(signal.SIGKILL)
        killed = time.monotonic()
        time.sleep(15)
        during = [
            acked for swarm in swarms for captured, acked, _ in swarm.acknowledged if killed < captured < killed + 2
        ]
        waiting = [entry for swarm in swarms for entry in list(swarm._waiting.values()) if entry[1].time < killed + 2]
        assert not waiting
        assert 2 < max(during) - killed < 10

        matchers[0].start()
        matchers[1].send(signal.SIGSTOP)
        time.sleep(12)
        matchers[1].send(signal.SIGCONT)
        time.sleep(5)
        nodes[1].stop(signal.SIGKILL)
        time.sleep(15)
        postgres.stop(signal.SIGQUIT)
        time.sleep(2)
        postgres.start()
        until(lambda: all(swarm.done for swarm in swarms), 180)
        assert [matcher.child.poll() for matcher in matchers] == [None] * 3
        assert sum(swarm.refused for swarm in swarms) == 0
        check_store(store, {key for swarm in swarms for key in swarm.waits}, subscriber)
