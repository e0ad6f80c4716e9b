"""A recorder's exports against whole files: accuracy, the times of events, two cores, and many pieces."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import av
import numpy as np

from sthog.arrays import overlap
from sthog.evaluation.figures import percent
from sthog.learn.measures import identity_scores
from sthog.local.labels import read_mot, read_scene
from sthog.video.recording import Recording
from sthog.video.view import View
from tools.footage import data
from tools.recorder import write_piece

ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2025, 1, 2, 23, 59, tzinfo=ZONE)  # so that the pieces span two days
PIECE_S, FEWEST_EVENTS, SOUGHT_S = 20, 4, 2
Figures = Iterator[tuple[str, object]]


class Cutting(NamedTuple):
    first_s: tuple[int, int]  # the length of each camera's first piece
    name: str  # without a time in it, the container has it
    overlap_s: int = 0


CUTTINGS = (
    Cutting((20, 20), "ch1_%Y%m%d%H%M%S.mp4"),
    Cutting((5, 13), "Yard %Y-%m-%d %H.%M.%S.MKV", overlap_s=2),
    Cutting((10, 3), "%Y/%m/%d/%H-%M-%S.ts"),
    Cutting((15, 8), "export {}.mov", overlap_s=1),
)


def cut(video: Path, folder: Path, cutting: Cutting, first_s: int) -> None:
    recording = Recording(video, View())
    edges = [0, *range(first_s, int(recording.seconds), PIECE_S), recording.seconds]
    with av.open(video) as container:
        frames, kept = container.decode(video=0), []
        for place, (start, end) in enumerate(itertools.pairwise(edges)):
            count, began = round((end + cutting.overlap_s - start) * recording.rate), START + timedelta(seconds=start)
            kept += itertools.islice(frames, count - len(kept))
            created = began.isoformat() if "%" not in cutting.name else None
            write_piece(folder / began.strftime(cutting.name.format(place)), kept, recording.rate, created=created)
            kept = kept[round((end - start) * recording.rate) :]


def started(sources: dict[str, Path], *options: object) -> subprocess.Popen:
    pairs = (f"{name}={source}" for name, source in sources.items())
    command = [sys.executable, "-m", "sthog", "run", *pairs, "--timezone", ZONE.key, "--json", *map(str, options)]
    return subprocess.Popen(command, stdout=subprocess.PIPE if "--tracks" in options else subprocess.DEVNULL)


def time_error(events: list[dict], video: Path, truth: np.ndarray) -> float:
    """The largest shift, of any 20 s of events, that fits their boxes best to the labels."""
    recording, fits = Recording(video, View()), {}
    shifts = np.arange(-round(SOUGHT_S * recording.rate), round(SOUGHT_S * recording.rate) + 1)
    for event in (event for event in events if event["type"] in ("new", "match", "unsure", "revised")):
        seconds = (datetime.fromisoformat(event["at"]) - START).total_seconds()
        box, own = np.multiply(event["box"], recording.first.size * 2), []
        for frame in round(seconds * recording.rate) + 1 + shifts:
            boxes = np.r_[[box], truth[truth[:, 0] == frame, 2:6]]
            boxes[:, 2:] += boxes[:, :2]
            own.append(overlap(boxes[:1], boxes[1:])[0].max(initial=0))
        fits.setdefault(seconds // PIECE_S, []).append(own)
    best = [shifts[np.sum(own, 0).argmax()] for own in fits.values() if len(own) >= FEWEST_EVENTS]
    return float(np.abs(best).max(initial=0)) / recording.rate


def accuracy(scratch: Path) -> Figures:
    for name in ("terrace", "pets-halves"):
        scene, scores, errors = read_scene(data() / "scenes" / name), [], []
        for way, cutting in enumerate((None, *CUTTINGS)):
            folder, sources = scratch / f"{name}-{way}", {camera: video for camera, (video, _) in scene.items()}
            for camera, first_s in zip(scene, cutting.first_s, strict=True) if cutting else ():
                cut(sources[camera], folder / camera, cutting, first_s)
                sources[camera] = folder / camera
            with started(sources, "--start", START.isoformat(), "--tracks", folder / "tracks") as run:
                events = list(map(json.loads, run.stdout))
            tracked = [(truth, read_mot(folder / f"tracks/{camera}.txt")) for camera, (_, truth) in scene.items()]
            scores.append(percent(identity_scores(tracked)["idf1"]))
            errors.append(max(time_error([e for e in events if e["camera"] == c], *scene[c]) for c in scene))
        yield f"{name}: IDF1 whole", scores[0]
        yield f"{name}: IDF1 in pieces", f"{np.mean(scores[1:]):.1f}, the mean of {scores[1:]}"
        yield f"{name}: events' times", f"within {max(errors[1:]):.2f} s of the labels ({errors[0]:.2f} s whole)"


def timed(*runs: subprocess.Popen) -> tuple[float, float, float]:
    """Seconds on the clock and of the processor, and the largest process's megabytes."""
    began, usages = time.monotonic(), [os.wait4(run.pid, 0)[1:] for run in runs]
    assert not any(status for status, _ in usages)
    used_s = sum(usage.ru_utime + usage.ru_stime for _, usage in usages)
    return time.monotonic() - began, used_s, max(usage.ru_maxrss for _, usage in usages) / 1024


def cores(_scratch: Path) -> Figures:
    """The same video for both cameras, so that the work is exactly doubled."""
    video, _ = next(iter(read_scene(data() / "scenes/terrace").values()))
    one = timed(started({"a": video}))
    two = timed(started({"a": video, "b": video}))
    apart = timed(started({"a": video}), started({"b": video}))
    for what, (seconds, used_s, _) in (("one camera", one), ("two cameras", two), ("two separate runs at once", apart)):
        yield what, f"{seconds:.1f} s ({seconds / one[0]:.2f} times), {used_s:.1f} s of processor"


def growth(scratch: Path) -> Figures:
    people, _ = next(iter(read_scene(data() / "scenes/pets-halves").values()))
    for what, video, seconds, few in (("people", people, PIECE_S, 6), ("nobody", data() / "nobody/cars.mp4", 2, 100)):
        with av.open(video) as container:
            rate = round(Recording(video, View()).rate)
            frames = itertools.islice(container.decode(video=0), seconds * rate)
            piece = write_piece(scratch / f"{what}.mp4", frames, rate)
        for count in (few, 10 * few):
            (folder := scratch / f"{what}-{count}").mkdir()
            for place in range(count):
                (folder / f"{START + timedelta(seconds=place * seconds):%Y%m%d%H%M%S}.mp4").hardlink_to(piece)
            took_s, used_s, megabytes = timed(started({"a": folder}, "--store", f"{folder}.db"))
            yield f"{count} pieces with {what}", f"{took_s:.1f} s, {used_s:.1f} s of processor, {megabytes:.0f} MB"


def main() -> None:
    benchmarks = {work.__name__: work for work in (accuracy, cores, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=benchmarks, default=list(benchmarks))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            for what, figure in benchmarks[name](Path(scratch)):
                print(f"{what:40}{figure}", flush=True)


if __name__ == "__main__":
    main()
