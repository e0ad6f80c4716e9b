"""The commands' and the library's processor time on the usual input and on ten times as much."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import cv2

import sthog
from tools.bench.agent_speed import OURS, ffmpeg, processor_time
from tools.footage import data
from tools.servers import Postgres

ACTIONS = "papers/kth-actions"  # no part of finding or matching people was tuned on these
CROPS = 40


def commands(_args) -> Iterator[tuple[str, object]]:
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            for entry in (data() / "rank/ward").glob("*/*"):
                (camera := Path(scratch, "set", entry.parent.name)).mkdir(parents=True, exist_ok=True)
                for copy in range(times):
                    (camera / f"{copy}x{entry.name}").symlink_to(entry)
            for camera in ("west", "east"):
                ffmpeg(
                    "-stream_loop",
                    times - 1,
                    "-i",
                    data() / f"scenes/pets-halves/{camera}.mp4",
                    "-c",
                    "copy",
                    f"{scratch}/{camera}.mp4",
                )
            calls = {
                "run": [f"{camera}={scratch}/{camera}.mp4" for camera in ("west", "east")],
                "rank": [f"{scratch}/set/cam1", f"{scratch}/set/cam2"],
                "eval": [f"{scratch}/set"],
                "calibrate": [f"{scratch}/set", "--out", f"{scratch}/site.npz"],
            }
            took = {
                name: processor_time([*OURS, name, *rest], may_refuse=name == "calibrate")
                for name, rest in calls.items()
            }
        yield (
            f"{times} times pets-halves and ward",
            ", ".join(f"{name} {seconds:.1f} s" for name, seconds in took.items()),
        )


def _joined(folder: Path, times: int) -> Path:
    clips = sorted((data() / ACTIONS).iterdir()) * times
    (folder / "list").write_text("".join(f"file '{clip}'\n" for clip in clips))
    ffmpeg("-f", "concat", "-safe", 0, "-i", folder / "list", "-c", "copy", video := folder / "door.mp4")
    return video


def case_commands(_args) -> Iterator[tuple[str, object]]:
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch, Postgres() as server:
            video, case = _joined(Path(scratch), times), f"{scratch}/case.db"
            calls = {
                "run --store": ["run", f"door={video}", "--store", case],
                "find": ["find", case, "--person", 1],
                "find --out": ["find", case, "--person", 1, "--out", f"{scratch}/out"],
                "report": ["report", "--store", case],
                "shots": ["shots", video],
                "move": ["move", case, server.new_database()],
                "forget": ["forget", "--store", case, "--person", 1],
            }
            for name, arguments in calls.items():
                yield f"{times} times KTH's actions: {name}", f"{processor_time([*OURS, *arguments]):.1f} s"


def _milliseconds(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{1e3 * (time.process_time() - began):.1f} ms"


def _track(video: Path, packets: list[bytes]) -> None:
    agent = sthog.Agent("door")
    with av.open(video) as container:
        for frame in container.decode(video=0):
            packets += agent.feed(frame.to_ndarray(format="bgr24"), frame.time)
    packets += agent.finish()


def _match(packets: list[bytes]) -> None:
    with sthog.Matcher() as matcher:
        for packet in packets:
            matcher.feed(packet)


def library(_args) -> Iterator[tuple[str, object]]:
    """`run` and `subscribe` are left out: they are what `sthog run` and `sthog watch` call."""
    crops = [cv2.imread(str(path)) for path in sorted((data() / "stills/pku").glob("*/*/*"))[:CROPS]]
    _match([])  # each part loads on first use
    sthog.sequence(crops)
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            packets, made = [], sthog.sequence(crops * times)
            calls = {
                "Agent, decoding included": partial(_track, _joined(Path(scratch), times), packets),
                "Matcher": partial(_match, packets),
                "sequence": partial(sthog.sequence, crops * times),
                "phase_distance": partial(sthog.phase_distance, made, made[::-1]),
            }
            for name, work in calls.items():
                yield f"{times} times the usual: {name}", _milliseconds(work)


BENCHMARKS = [commands, case_commands, library]
