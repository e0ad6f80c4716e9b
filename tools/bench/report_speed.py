"""How long `sthog report` takes over a made-up week of a large site, for docs/reports.md."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np

from sthog.matcher.core import Matcher, Settings
from sthog.store.coverage import Span, add_spans
from sthog.store.opening import open_store
from sthog.store.passages import number_of
from sthog.wire.shapes import Line, Zone
from tools.servers import Postgres

START, WEEK_S, CAMERAS = 1_740_960_000, 7 * 86400, 50
TYPES = ("match", "crossed", "entered", "exited", "left")  # of each track
TRACKS_EACH, STAFF_SHARE, PAGE_TRACKS = 4, 0.2, 10_000
EVENTS, RUNS = 1_000_000, 3
BODY = "x" * 300
POINTS = ((0, 0), (1, 0), (1, 1))


def fill(location: str, events: int) -> None:
    """Rows as the matcher would have written them, in far less time."""
    cameras, random = [f"camera {n}" for n in range(CAMERAS)], np.random.default_rng(0)
    shapes = {
        camera: (
            *(Line(name=f"line {n}", camera=camera, points=POINTS, entrance=not n) for n in range(3)),
            Zone(name="zone", camera=camera, points=POINTS, tag="staff"),
        )
        for camera in cameras
    }
    keys, count = {camera: [number_of(s.key) for s in own] for camera, own in shapes.items()}, events // len(TYPES)
    with open_store(location) as store:
        Matcher(store, Settings(shapes=sum(shapes.values(), ()))).process([], START)
        database, origin = store.database, None
        for first in range(0, count, PAGE_TRACKS):
            rows = {table: [] for table in ("tracks", "visits", "events", "passages", "tags")}
            for n in range(first, min(first + PAGE_TRACKS, count)):
                (person, place), camera = divmod(n + TRACKS_EACH, TRACKS_EACH), cameras[random.integers(CAMERAS)]
                track, start, stay = f"{n * 7919 % CAMERAS:016x}-{n}", START + n * WEEK_S / count, random.lognormal(3)
                times, number = (start, start + stay), n * len(TYPES)
                rows["tracks"].append((track, person, camera, *times, 0.0, 1.0, "{}"))
                walk = (origin, 10 * random.random()) if place else (None, None)
                rows["visits"].append((person, place, camera, *times, *times, *walk, 1.0, "{}", f'["{track}"]'))
                rows["events"] += [
                    (number + k, f"{track}-{k}", kind, track, camera, person, start, BODY)
                    for k, kind in enumerate(TYPES)
                ]
                rows["passages"].append((number + 1, keys[camera][n % 3], start, float(n % 2 or -1)))
                rows["passages"].append((number + 3, keys[camera][3], start + stay, stay))
                rows["tags"] += [(track, "staff", start)] * (not place and random.random() < STAFF_SHARE)
                origin = camera
            with database.transaction():
                for table, own in rows.items():
                    database.insert(table, own)
        with database.transaction():
            add_spans(database, [Span(name, START, START + WEEK_S, own, final=True) for name, own in shapes.items()])
        if database.shared:
            database.run("VACUUM ANALYZE")  # as autovacuum would have


def timings(location: str) -> Iterator[tuple[str, float]]:
    week = ("--since", "2025-03-03", "--until", "2025-03-10", "--timezone", "UTC")
    for form in ("json", "csv", "table", "html"):
        for more in ((), ("--without", "staff")):
            seconds = []
            for _ in range(RUNS):
                began = time.perf_counter()
                command = [sys.executable, "-m", "sthog", "report", "--store", location, *week, "--format", form, *more]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                seconds.append(time.perf_counter() - began)
            yield " ".join((form, *more)), float(np.median(seconds))


def report_time(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        for name, location in (("SQLite", f"{folder}/site.db"), ("PostgreSQL", server.new_database())):
            fill(location, EVENTS)
            for what, seconds in timings(location):
                yield f"a week's report on {name}, {what}", f"{seconds:.2f} s"


BENCHMARKS = (report_time,)
