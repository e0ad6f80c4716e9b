"""What a 1080p H.264 camera costs, empty and busy: live over RTSP, and as a recording."""

import contextlib
import itertools
import shlex
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from sthog.video.recording import Recording
from sthog.video.view import View
from tools.bench.agent_speed import OURS, VIEW, ffmpeg, processor_time
from tools.footage import data
from tools.servers import Mediamtx, Mosquitto, Process, sthog

CLIP_S, SETTLE_S, MEASURED_S = 20, 15, 40
FILTERS = "fps=25,scale=1920:1080,format=yuv420p,noise=c0s=3:c0f=t"
CODING = f"-vf {FILTERS} -preset veryfast -bf 0 -g 50 -sc_threshold 0 -b:v 4M"
RECORDING = ["empty"] * 15 + ["busy"] + ["empty"] * 14  # ten minutes


def write_clips(folder: Path) -> None:
    """PETS view 1, and the median of its frames, which shows nobody."""
    frames = itertools.islice(Recording(data() / VIEW, View()), 0, None, 40)
    scenery = np.median([frame.bgr((0, 0, *frame.size), frame.size) for frame in frames], 0)
    cv2.imwrite(str(folder / "empty.png"), scenery.astype(np.uint8))
    ffmpeg("-loop", 1, "-i", folder / "empty.png", "-t", CLIP_S, *CODING.split(), folder / "empty.mp4")
    ffmpeg("-i", data() / VIEW, "-t", CLIP_S, *CODING.split(), folder / "busy.mp4")


def _live(folder: Path, systems: dict[str, list[str]]) -> Iterator[tuple[str, object]]:
    """The systems read one stream at the same time."""
    with Mosquitto(folder) as broker, sthog("matcher", "--broker", broker.url, "--store", folder / "site.db"):
        for scene in ("empty", "busy"):
            with Mediamtx(folder) as rtsp, rtsp.publisher(folder / f"{scene}.mp4"), contextlib.ExitStack() as stack:
                flags = ["agent", "--broker", broker.url, "--source", rtsp.url.replace("//", "//viewer:plain@")]
                agents = [
                    stack.enter_context(Process(*command, *flags, "--camera", name, "--state", folder / name))
                    for name, command in systems.items()
                ]
                time.sleep(SETTLE_S)
                began = np.array([agent.processor_s for agent in agents])
                time.sleep(MEASURED_S)
                loads = (np.array([agent.processor_s for agent in agents]) - began) / MEASURED_S
                for name, load, agent in zip(systems, loads, agents, strict=True):
                    shares = f"{load:.1%} of a core, {load / loads[-1]:.2f} of the last's"
                    yield f"1080p over RTSP, {scene}: {name}", f"{shares}, peak {agent.peak_mb:.0f} MB"


def network_camera(args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        write_clips(Path(scratch))
        yield from _live(Path(scratch), {"sthog": OURS} | ({"before": shlex.split(args.before)} if args.before else {}))


def recording(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        write_clips(folder := Path(scratch))
        (folder / "list").write_text("".join(f"file {scene}.mp4\n" for scene in RECORDING))
        ffmpeg("-f", "concat", "-i", folder / "list", "-c", "copy", video := folder / "long.mp4")
        (pieces := folder / "pieces").mkdir()
        ffmpeg("-i", video, "-c", "copy", "-f", "segment", "-segment_time", 60, pieces / "2025010208%02d00.mp4")
        began = time.process_time()
        with av.open(video) as container:
            container.streams.video[0].codec_context.thread_count = 1
            frames = sum(1 for _ in container.decode(video=0))
        decoding = time.process_time() - began
        for how, source in (("one file", video), ("pieces of a minute", pieces)):
            ours = processor_time([*OURS, "run", f"a={source}"])
            yield f"run on {frames} mostly empty frames, {how}", f"{ours:.1f} s, {ours / decoding:.2f} of decoding all"


BENCHMARKS = [network_camera, recording]
