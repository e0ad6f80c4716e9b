"""The commands' processor time on the usual input and on ten times as much."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.bench.agent_speed import OURS, ffmpeg, processor_time
from tools.footage import data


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


BENCHMARKS = [commands]
