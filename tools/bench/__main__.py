"""Rerun the speed benchmarks of docs/speed.md and docs/scale.md, on an otherwise idle machine."""

import argparse
import os
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"

from tools.bench import (
    agent_speed,
    commands,
    delay,
    matcher_speed,
    network_camera,
    page_speed,
    report_speed,
    zones_speed,
)

BENCHMARKS = {
    work.__name__: work
    for module in (agent_speed, network_camera, delay, matcher_speed, commands, zones_speed, report_speed, page_speed)
    for work in module.BENCHMARKS
}
LONG = {"page_left_open"}  # only when named, as by `make long`

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=[n for n in BENCHMARKS if n not in LONG])
    parser.add_argument("--peer", metavar="COMMAND", help="another system that takes `run CAMERA=FILE --tracks DIR`")
    parser.add_argument("--before", metavar="COMMAND", help="an earlier release's `sthog`, to compare with")
    parser.add_argument("--embedder", type=Path, metavar="ONNX", help="another embedder to time, such as OSNet")
    args = parser.parse_args()
    for name in args.only:
        for what, figure in BENCHMARKS[name](args):
            print(f"{what:60}{figure}", flush=True)
