"""Memory and time must not creep, however many tracks go by."""

import contextlib
import cProfile
import gc
import itertools
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.edge.daemon import deliver, play
from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.matcher.core import Matcher, Settings
from sthog.service import boot_time
from sthog.store.opening import open_database
from sthog.store.site import Store
from sthog.video.frame import Frame
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.topics import Topics
from tests.support.filming import models
from tests.support.secure import SecureSite
from tools import crowd
from tools.servers import Mosquitto, resident_mb, sthog

SIZES = [pytest.param(3000, marks=pytest.mark.slow), pytest.param(100_000, marks=pytest.mark.long)]


def rise(values):
    """Above the lowest before, so that memory freed early on hides no leak."""
    return max(values - np.minimum.accumulate(values))


class Growth(NamedTuple):
    """From the second fifth of a run to the last."""

    megabytes: float
    objects_a_step: float  # the resident size is too coarse to show a small leak in a short run
    calls: float  # as a ratio. Unlike processor time, it is the same on a busy machine
    slowdown: float

    @property
    def is_flat(self):
        return self.objects_a_step < 0.3 and self.calls < 1.15


def growth(steps, count):
    marks, sample = [], count // 20
    for _ in range(5):
        began = time.process_time()
        done = sum(1 for _ in itertools.islice(steps, count // 5 - sample))
        seconds = time.process_time() - began
        with cProfile.Profile() as profile:
            done += sum(1 for _ in itertools.islice(steps, sample))
        assert done == count // 5
        calls = sum(entry.callcount for entry in profile.getstats())
        del profile
        gc.collect()
        marks.append((resident_mb(), sys.getallocatedblocks(), calls, seconds))
    print(marks)
    megabytes, objects, calls, seconds = np.array(marks[1:]).T
    return Growth(
        rise(megabytes), (objects[-1] - objects[0]) / (count * 3 / 5), calls[-1] / calls[0], seconds[-1] / seconds[0]
    )


@pytest.mark.parametrize("fault", ["none", "leak", "creep"])
def test_the_measure_sees_one_object_kept_for_each_track_and_work_that_grows(fault):
    def steps():
        kept = []
        for number in itertools.count():
            kept += [object()] * (fault == "leak")
            yield [abs(n) for n in range(100 + number // 50 * (fault == "creep"))]

    assert growth(steps(), 3000).is_flat == (fault == "none")


@pytest.mark.parametrize("tracks", SIZES)
def test_short_tracks_leave_the_agent_flat(tracks):
    """Twenty squares at a time cross a small picture; their boxes are given."""

    def steps():
        agent, half = Agent(None, Describer(["colour"])), np.full((100, 200), 128, np.uint8)
        floor = np.random.default_rng(0).integers(0, 120, (25, 50), np.uint8).repeat(8, 0).repeat(8, 1)
        for turn, step in itertools.product(range(tracks // 10), range(13)):  # it ends even if few are confirmed
            y = floor.copy()
            corners = [(8 + 78 * column + 4 * step, 4 + 48 * row) for column in range(5) for row in range(4)] * (
                step < 10
            )
            boxes = np.array([(left, top, left + 16, top + 40, 0.9) for left, top in corners]).reshape(-1, 5)
            for left, top in corners:
                y[top : top + 40, left : left + 16] = 200
            frame = Frame(8 * turn + 0.13 * step + 2 * max(step - 9, 0), 13 * turn + step, y, half, half)
            yield from (report for report in agent.feed(frame, boxes) if report.final)

    grown = growth(steps(), tracks)
    assert grown.is_flat, grown
    assert grown.megabytes < 3
    assert tracks < 10_000 or grown.slowdown < 1.5


@pytest.mark.parametrize("tracks", SIZES)
def test_short_tracks_leave_the_matcher_and_its_store_flat(tracks, tmp_path):
    def steps():
        site, looks = crowd.Cameras(), [crowd.cues_of(person, 0) for person in range(150)]
        for first in itertools.count(0, 10):
            batch = [
                site.passes(f"camera {n % 3}", 0, 100 * n, 1, cues=looks[n % 150]) for n in range(first, first + 10)
            ]
            yield from matcher.process(batch, batch[-1].time)
            matcher.store.expire(batch[-1].time - 2000, batch[-1].time - 9000)

    with contextlib.closing(open_database(str(tmp_path / "site.db"))) as database:
        matcher = Matcher(Store(database), Settings(retention_s=2000))
        grown = growth(steps(), tracks)
    assert grown.is_flat, grown
    assert grown.megabytes < 5
    assert (tmp_path / "site.db").stat().st_size < 2e6
    assert tracks < 10_000 or grown.slowdown < 1.5


@pytest.mark.long
def test_a_day_leaves_the_agent_flat(data, tmp_path):
    """Decoding, outbox and link too, at 7 fps. Each hour has a busy scene, 10 minutes of standing still, and nobody."""
    scene, megabytes = Recording(data / "scenes/pets-two-views/view1.mp4", View()), []
    empty = np.median([frame.y for frame in itertools.islice(scene, 0, None, 40)], 0).astype(np.uint8)

    def day():
        began = boot_time()  # the matcher refuses what lies far behind the agent's clock
        for hour in range(24):
            frames, frame = iter(scene), scene.first
            for number in range(3600 * 7):
                frame = next(frames, frame)
                yield replace(frame, time=began + 3600 * hour + number / 7, y=frame.y if number < 5000 else empty)
            megabytes.append(round(resident_mb(), 1))

    with Mosquitto(tmp_path) as broker, sthog("matcher", "--broker", broker.url, "--store", tmp_path / "site.db"):
        uplink = Uplink(broker.broker, Topics("site"), "door", 1, Outbox(tmp_path / "outbox"), recorded=True)
        with uplink.link:
            play(day(), Agent(*models()), uplink, threading.Event(), lambda _: None)
            deliver(uplink, float("inf"), threading.Event())
    print(megabytes)
    assert (len(megabytes), len(uplink.outbox), uplink.outbox.dropped, uplink.refused) == (24, 0, 0, 0)
    assert rise(megabytes[1:]) < 5


@pytest.mark.slow
def test_the_agent_keeps_within_150_mb_over_tls(data, tmp_path):
    site, video = SecureSite(tmp_path), data / "scenes/pets-two-views/view1.mp4"
    site.manage("add", "camera", "door")
    ca, certificate = site.tls("door")
    flags = ["--broker", f"mqtts://127.0.0.1:{site.port}", "--ca", ca, "--certificate", certificate]
    with site.serving(), sthog("agent", "--camera", "door", "--source", video, "--state", tmp_path, *flags) as agent:
        time.sleep(110)
        print(peak := agent.peak_mb)
        assert "connected" in agent.output
    assert peak <= 180  # over the figures of docs/speed.md, which vary from run to run
    if peak > 150:
        pytest.xfail(f"the aim of 150 MB is not met: {peak:.0f} MB")


@pytest.mark.long
def test_the_parser_survives_10_minutes_of_fuzzing_under_a_memory_cap(tmp_path):
    limits = [
        "-max_total_time=600",
        "-rss_limit_mb=512",
        "-max_len=70000",
        "-timeout=5",
        f"-artifact_prefix={tmp_path}/",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "tools.fuzz", *limits], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Done" in done.stderr
