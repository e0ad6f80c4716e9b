"""What the first release wrote and sends, made here with that release's own code from the repository's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from sthog.attributes.activity import ActivityModel
from sthog.attributes.posture import PostureModel
from sthog.edge.outbox import Outbox
from sthog.errors import UserError
from sthog.learn.calibration import Calibration
from sthog.matcher.core import Matcher, Settings, installed_calibration
from sthog.matcher.intake import Arrival
from sthog.ops.site import Site
from sthog.store.erasure import forget
from sthog.store.history import History
from sthog.store.opening import open_store
from sthog.store.recordings import go_live
from sthog.wire.broker import Broker
from sthog.wire.packet import parse
from tests.conftest import missing
from tests.support.journeys import check_journeys
from tests.support.live import matcher
from tests.support.shop import DOOR
from tests.support.subscriber import Subscriber
from tools.servers import Mosquitto, Process, program, until, unused_port

RELEASE, ROOT = "1ea5976", Path(__file__).parents[2]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The options under which Python runs that code, with that release's models."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        [program("git"), "archive", RELEASE, "agent", "models", "tools"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        missing(f"this checkout lacks the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    (folder / "models").rename(folder / "agent/sthog_models")
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": f"{folder / 'agent'}{os.pathsep}{folder}"}}


def write(release, folder, location, port=8883):
    """Returns what the release's own API showed of the store."""
    command = [sys.executable, "-P", ROOT / "tests/support/released_files.py", folder, location, str(port)]
    return json.loads(subprocess.check_output(command, **release))


@pytest.fixture(scope="module")
def written(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    write(release, folder, folder / "site.db", unused_port())
    return folder


def test_its_store_opens_whole_and_goes_on_with_the_packets_in_its_outbox(release, store_location, tmp_path):
    shown = write(release, tmp_path, store_location)
    with open_store(store_location, "site") as store:
        history = History(store.database)
        assert [list(event) for event in history.events(0, 99, 99)] == shown["events"]
        first, second, continued, *rest = shown["visits"]
        joined = second | {"ended": continued["ended"], "tracks": [second["track"], continued["track"]]}
        assert list(map(asdict, history.all_visits())) == [
            {"tracks": [v["track"]], **v} for v in (first, joined, *rest)
        ]
        own = Calibration.load(tmp_path / "calibration.npz").fusion.weights
        assert np.array_equal(installed_calibration(store).fusion.weights, own)
        store.unsent.serve("site")
        store.unsent.adopt([store.id])
        assert [number for number, *_ in store.unsent.after("site", 0, 99)] == [shown["events"][-1][0]]

        running = Matcher(store, Settings(gone_s=100))
        assert set(running.gallery.present) == {2, 4, 5}
        assert running.gallery.sightings["0000000000000002-5"].decision.apart == ("0000000000000001-4",)
        assert "0000000000000002-2/walk" in running.identifier.topology
        outbox = Outbox(tmp_path / "outbox")
        packets = [parse(payload, "door") for payload in outbox.due()]
        outbox.close()
        arrivals = [Arrival(p.body.time, "door", p.sequence, p.boot, 0, p.body.report) for p in packets]
        assert running.process(arrivals, 175) == [None] * 3
        assert [(event.type, event.person, event.id[17:]) for event in store.committed_events] == [
            ("left", 5, "50-2"),
            ("match", 1, "51-1"),
            ("left", 1, "51-2"),
        ]
        check_journeys(store.database)
        go_live(store, 1000, 1000)  # it was a live site's


def test_its_calibration_opens_whole(written):
    calibration = Calibration.load(written / "calibration.npz")
    with np.load(written / "calibration.npz") as old, np.load(io.BytesIO(calibration.to_bytes())) as new:
        places = [new["columns"].tolist().index(column) for column in old["columns"]]
        assert np.array_equal(new["weights"][:, places], old["weights"])
        assert np.array_equal(new["distrust"][places], old["distrust"])
        priors = {key.removeprefix("prior:"): values for key, values in old.items() if key.startswith("prior:")}
    assert priors
    assert all(np.array_equal(calibration.priors[key], values) for key, values in priors.items())


@pytest.mark.parametrize(("kind", "model"), [("activity", ActivityModel), ("posture", PostureModel)])
def test_its_attribute_models_open_whole(written, tmp_path, kind, model):
    model.load(written / f"{kind}.npz").save(tmp_path / "again.npz")
    with np.load(written / f"{kind}.npz") as old, np.load(tmp_path / "again.npz") as new:
        assert [name for name in old if not np.array_equal(old[name], new[name])] == []


def test_its_site_takes_a_new_member_and_its_agent_is_understood_there(release, written, clips, tmp_path):
    def bundle(name):
        return tuple(written / "site/bundles" / name / file for file in ("ca.pem", "client.pem"))

    def agent(camera):
        flags = [
            "--bundle",
            bundle(camera)[0].parent,
            "--source",
            clips / f"{camera}.mp4",
            "--state",
            tmp_path / camera,
        ]
        return Process(sys.executable, "-m", "sthog", "agent", *flags, **release)

    with Site.open(written / "site") as site:
        site.add("hall", "camera")
        assert (list(site.register.members), len(site.register.revoked)) == (["matcher", "door", "home", "hall"], 1)
    port, calibration = site.register.port, Calibration.load(written / "calibration.npz")
    broker = Broker.parse(f"mqtts://127.0.0.1:{port}", None, *bundle("matcher"))
    with (
        Mosquitto(tmp_path, f"include_dir {written / 'site/broker'}", port, listener=False),
        Subscriber(port, tls=bundle("home")) as home,
        matcher(broker, tmp_path / "site.db", calibration=calibration, shapes=(DOOR,)) as service,
    ):
        with agent("door") as door, agent("hall") as hall:
            until(lambda: any("'door' cannot apply its lines" in problem for problem in service.health.problems), 60)
            assert (door.child.wait(90), hall.child.wait(90)) == (0, 0)
        until(lambda: len(home.events("left")) == 3)
        assert (service.counts["refused"], service.roster.cameras["door"].health.source) == (0, "ended")
    decisions = [(event["type"], event["person"], event["camera"]) for event in home.events("new", "match", "revised")]
    assert decisions == [("new", 1, "door"), ("new", 2, "door"), ("match", 1, "hall")]


RECORDED_MERGE = """
import sys
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.database import open_database
from sthog.matcher.store import Store
from tools import crowd

matcher, cameras = Matcher(Store(open_database(sys.argv[1])), Settings()), crowd.Cameras()
glimpse, whole = crowd.report(2, 9, 20, 2, final=False), crowd.report(1, 9, 20, 8)
for arrival in (cameras.passes("door", 1, 0), cameras.arrival("hall", glimpse), cameras.arrival("hall", whole)):
    matcher.process([arrival], arrival.time)
"""


def test_its_store_of_recordings_is_known_as_one_and_its_merged_numbers_lead_on(release, store_location):
    subprocess.run([sys.executable, "-P", "-c", RECORDED_MERGE, store_location], check=True, **release)
    with open_store(store_location) as store:
        with pytest.raises(UserError, match="results of recordings"):
            go_live(store, 100, 0)
        assert (forget(store, person=2), store.events_after(0)) == (2, [])
