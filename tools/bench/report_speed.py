"""How long `sthog report` takes over a made-up week of a large site, for docs/zones.md."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np

from tools.bench import week
from tools.servers import Postgres

START, RUNS = 1_740_960_000, 3


def timings(location: str) -> Iterator[tuple[str, float]]:
    span = ("--since", "2025-03-03", "--until", "2025-03-10", "--timezone", "UTC")
    for form in ("json", "csv", "table", "html"):
        for more in ((), ("--without", "staff")):
            seconds = []
            for _ in range(RUNS):
                began = time.perf_counter()
                command = [sys.executable, "-m", "sthog", "report", "--store", location, *span, "--format", form, *more]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                seconds.append(time.perf_counter() - began)
            yield " ".join((form, *more)), float(np.median(seconds))


def report_time(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        for name, location in (("SQLite", f"{folder}/site.db"), ("PostgreSQL", server.new_database())):
            week.fill(location, START, week.WITH_SHAPES)
            for what, seconds in timings(location):
                yield f"a week's report on {name}, {what}", f"{seconds:.2f} s"


BENCHMARKS = (report_time,)
