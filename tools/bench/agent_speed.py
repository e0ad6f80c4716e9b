"""The agent's processor time, memory and bytes, beside the peer's where there is one."""

import collections
import os
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sthog.cues.describer import Describer
from sthog.cues.embedder import Embedder
from sthog.edge.agent import Agent
from sthog.histograms import sthog as fixed_sthog
from sthog.tracking.detector import load_detector
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.packet import Sighted, encode_body, seal
from sthog.wire.repeats import Repeats
from tools.float_sthog import float_sthog
from tools.footage import data
from tools.servers import Mosquitto, program

OURS = [sys.executable, "-m", "sthog"]
VIEW, FRAMES = "scenes/pets-two-views/view1.mp4", 795
TERRACE = "scenes/terrace/c0.mp4"


def best_of(work, number: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=9)) / number


def ffmpeg(*arguments) -> None:
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def processor_time(command: list, *, may_refuse: bool = False) -> float:
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, may_refuse):
        raise RuntimeError(f"{command} failed")
    return usage.ru_utime + usage.ru_stime


def one_descriptor(_args) -> Iterator[tuple[str, object]]:
    frames = np.stack(
        [frame.y[150:290, 450:550] for frame, _ in zip(Recording(data() / VIEW, View()), range(22), strict=False)]
    )
    for name, windows in (("100x140, the paper's", frames), ("50x70, the product's", frames[:, ::2, ::2].copy())):
        fixed = best_of(lambda w=windows: fixed_sthog(w[:-2], w[1:-1], w[2:]), 10) / 20
        floating = best_of(lambda w=windows: [float_sthog(*w[n : n + 3]) for n in range(20)], 3) / 20
        yield (
            f"one STHOG frame at {name}",
            f"{1e6 * fixed:.0f} us, float {1e6 * floating:.0f} us, {floating / fixed:.1f} times faster",
        )


def one_crop(args) -> Iterator[tuple[str, object]]:
    for name, embedder in (
        ("built-in", Embedder()),
        *([("--embedder", Embedder(args.embedder))] if args.embedder else []),
    ):
        crop = np.zeros((*embedder.size[::-1], 3), np.uint8)
        yield f"one crop, {name}", f"{1e3 * best_of(lambda e=embedder, c=crop: e([c]), 30):.2f} ms"


def packets(_args) -> Iterator[tuple[str, object]]:
    detector, describer = load_detector(), Describer()
    for name, pattern in (("the scenes", "scenes/*/*.mp4"), ("KTH", "rank/kth/*/*.mp4")):
        tracks = collections.defaultdict(list)
        for video in data().glob(pattern):
            agent, repeats = Agent(detector, describer), Repeats()
            for report in [r for frame in Recording(video, View()) for r in agent.feed(frame)] + agent.finish():
                size = len(seal(0, 0, 0, encode_body(Sighted("camera", 0, repeats.left_out(report)))))
                tracks[video, report.track].append((size / 1000, report.path[-1].time - report.start))
        sizes = [size for own in tracks.values() for size, _ in own]
        yield f"a packet on {name}", f"{np.mean(sizes):.1f} KB on average, {len(sizes) / len(tracks):.1f} a track"
        totals = [sum(size for size, _ in own) for own in tracks.values() if 4 <= own[-1][1] < 6]
        yield f"  {len(totals)} tracks of 4 to 6 s", f"median {np.median(totals):.1f} KB, most {max(totals):.1f} KB"
        waits = [own[0][1] for own in tracks.values()]
        yield "  a track's age in its first report", f"median {np.median(waits):.1f} s, most {max(waits):.1f} s"


def added_ms(system: list[str], folder: str) -> float:
    once, thrice = (processor_time([*system, "run", f"a={folder}/{n}.y4m", "--tracks", folder]) for n in (1, 3))
    return 1e3 * (thrice - once) / (2 * FRAMES)


def frame_cost(args) -> Iterator[tuple[str, object]]:
    """Raw frames, once and three times over, so that the difference leaves start-up out. The median of three."""
    still = "select=eq(n\\,0),crop=768:250:0:326,scale=768:576,loop=794:1,setpts=N/7/TB,noise=alls=6:allf=t"
    others = {name: shlex.split(command) for name in ("peer", "before") if (command := getattr(args, name))}
    systems, terrace = {"sthog": OURS} | others, f"trim=start_frame=1500:end_frame={1500 + FRAMES},setpts=PTS-STARTPTS"
    for scene, video, filters in (("PETS", VIEW, "null"), ("the terrace", TERRACE, terrace), ("nobody", VIEW, still)):
        with tempfile.TemporaryDirectory() as scratch:
            ffmpeg("-i", data() / video, "-vf", filters, f"{scratch}/1.y4m")
            ffmpeg("-stream_loop", 2, "-i", f"{scratch}/1.y4m", f"{scratch}/3.y4m")
            trials = [{name: added_ms(system, scratch) for name, system in systems.items()} for _ in range(3)]
            costs = {name: float(np.median([trial[name] for trial in trials])) for name in systems}
        for name, cost in costs.items():
            yield f"a frame of {scene}: {name}", f"{cost:.2f} ms, {cost / costs['sthog']:.2f} times sthog's"


def large_frames(_args) -> Iterator[tuple[str, object]]:
    crowd = "split=6[a][b][c][d][e][f];[a][b][c]hstack=3[top];[d][e][f]hstack=3[bottom];[top][bottom]vstack"
    for name, filters in (
        ("1080p", "scale=1920:1080"),
        ("4K", "scale=3840:2160"),
        ("2304x1152 with about 35 people", crowd),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            ffmpeg("-ss", 10, "-t", 20, "-i", data() / VIEW, "-filter_complex", filters, f"{scratch}/v.y4m")
            yield (
                f"raw frames at {name}",
                subprocess.check_output([*OURS, "speed", f"{scratch}/v.y4m"], text=True).splitlines()[0],
            )


def start_up(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        flags = ["--camera", "door", "--broker", broker.url, "--state", scratch, "--source"]
        starts = []
        for _ in range(3):
            code = "import os, sthog.cli.main as m, sthog.edge.agent as a\n"
            code += "a.Agent.feed = lambda *_: os._exit(0); m.main()"
            began = time.monotonic()
            subprocess.run(
                [sys.executable, "-c", code, "agent", *flags, data() / VIEW],
                check=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                capture_output=True,
            )
            starts.append(time.monotonic() - began)
        yield "agent, start to first frame", f"{sorted(starts)[1]:.2f} s"


BENCHMARKS = [one_descriptor, one_crop, packets, frame_cost, large_frames, start_up]
