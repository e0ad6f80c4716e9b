"""The matcher with a large gallery, under load, and as one of several. The people are made up."""

import contextlib
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sthog.cues.phase import phase_distances
from sthog.matcher.core import Settings
from tools import crowd
from tools.bench.agent_speed import best_of
from tools.material import events_of, known, scratch_matcher
from tools.servers import Mosquitto, Postgres, processor_s, resident_mb, sthog, until
from tools.swarm import Swarm

NOISE = 0.9  # at which one person's sightings are a little less alike than on real footage


def gallery_of(size: int) -> tuple[float, float, int | None]:
    """Milliseconds a decision, megabytes, and in how many of 100 the shortlist holds the winner of scoring everyone."""
    crowd.cues_of(0, 0)
    before, site, times, agreed = resident_mb(), crowd.Cameras(), [], 0
    with scratch_matcher(Settings(gone_s=3600)) as matcher:
        for n in range(size):
            report = crowd.report(n // 2, n, 3000 * n / size, noise=NOISE)
            matcher.identifier.restore(known(f"{n:016x}-0", f"camera {n % 49}", report, n // 2 + 1))
        megabytes = resident_mb() - before
        people = range(7, size // 2, size // 200)
        arrivals = [
            site.passes(f"camera {n % 49}", person, 3100 + n, cues=crowd.cues_of(person, size + n, noise=NOISE))
            for n, person in enumerate(people)
        ]
        for arrival in arrivals:
            began = time.process_time()
            matcher.process([arrival], arrival.time)
            times.append(time.process_time() - began)
        if size > 10_000:
            return 1e3 * float(np.median(times)), megabytes, None
        gallery, scorer = matcher.gallery, matcher.gallery.scorer
        probes, everyone = (
            [gallery.sightings[t] for t in dict.fromkeys(e.track for e in events_of(matcher))],
            list(gallery.sightings.values())[:size],
        )
        portraits = {sighting: scorer.portrait([sighting]) for sighting in everyone}
        for probe in probes:
            listed, ours = [o for o in gallery.shortlist(probe, None) if o not in probes], scorer.portrait([probe])
            winners = [
                others[np.nansum(scorer.evidence(ours, [portraits[o] for o in others]), 1).argmax()].person
                for others in (listed, everyone)
            ]
            agreed += winners[0] == winners[1]
    return 1e3 * float(np.median(times)), megabytes, agreed


def large_gallery(_args) -> Iterator[tuple[str, object]]:
    probe, sequences = (
        np.random.default_rng(0).random((30, 2520), np.float32),
        np.random.default_rng(1).random((500, 30, 2520), np.float32),
    )
    exhaustive = (
        1e3 * best_of(lambda: phase_distances(probe, sequences.reshape(-1, 2520), np.full(500, 30), 15), 1) * 20
    )
    yield "exhaustive L2 phase distance, 10,000 tracks of 30 frames", f"{exhaustive:.0f} ms (20 times 500 tracks)"
    for size in (10_000, 100_000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # a process of its own, to measure its memory
            took, megabytes, agreed = pool.apply(gallery_of, (size,))
        more = (
            f", {exhaustive / took:.0f} times faster, the same winner in {agreed} of 100" if agreed is not None else ""
        )
        yield f"one decision among {size:,}", f"{took:.1f} ms, {megabytes:.0f} MB{more}"


def under_load(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        swarm = Swarm(broker.broker, range(500), 6000, 30)
        with sthog("matcher", "--broker", broker.url, "--store", f"{scratch}/site.db") as matcher:
            until(lambda: "connected" in matcher.output)
            before = matcher.processor_s
            with swarm:
                until(lambda: swarm.done, 300)
            load = (matcher.processor_s - before) / 32
    middle, late = 1e3 * np.percentile(list(swarm.waits.values()), (50, 99))
    yield (
        "200 packets a second from 500 cameras",
        f"half within {middle:.0f} ms, 99% within {late:.0f} ms, {load:.0%} of a core",
    )


def several_matchers(_args) -> Iterator[tuple[str, object]]:
    def database_s() -> float:
        children = Path(f"/proc/{postgres.child.pid}/task/{postgres.child.pid}/children").read_text().split()
        return sum(map(processor_s, map(int, children)))

    alone = None
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for count in (1, 2, 4):
            with contextlib.ExitStack() as stack:
                broker, store = stack.enter_context(Mosquitto(Path(scratch))), postgres.new_database()
                matchers = [
                    stack.enter_context(sthog("matcher", "--broker", broker.url, "--store", store))
                    for _ in range(count)
                ]
                swarm = Swarm(broker.broker, range(1000), 2100, 35)
                until(lambda matchers=matchers: all("connected" in matcher.output for matcher in matchers), 60)
                stack.enter_context(swarm)
                time.sleep(7)
                before, packets = (
                    np.array([database_s(), *(matcher.processor_s for matcher in matchers)]),
                    len(swarm.waits),
                )
                time.sleep(28)
                used = (
                    1e3
                    * ([database_s(), *(matcher.processor_s for matcher in matchers)] - before)
                    / (len(swarm.waits) - packets)
                )
                until(lambda swarm=swarm: swarm.done, 120)
            alone = alone or used[1]
            busiest = f"busiest matcher {used[1:].max():.1f} ms a packet ({used[1:].max() / alone:.0%} of one alone)"
            yield (
                f"{count} on PostgreSQL, 1,000 cameras, 60 packets a second",
                f"{busiest}, database {used[0]:.1f} ms ({used[0] / used.sum():.0%} of all)",
            )


BENCHMARKS = [large_gallery, under_load, several_matchers]
