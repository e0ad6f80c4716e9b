"""How many of the boxes that another detector is confident of the agent's tracks cover, on footage it never met."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from sthog.arrays import overlap
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.evaluation.figures import percent
from sthog.local.tracks import BoxLog
from sthog.tracking.detector import load_detector
from sthog.tracking.scans import Scan
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.replies import boot_text
from tools.footage import data

VIDEOS = ("scenes/pets-two-views/view6.mp4", "odd/one-by-one-person-detection.mp4")
CONFIDENT, SAME_BOX = 0.7, 0.5


def tracked(video: Path, *, grey: bool) -> np.ndarray:
    agent, boxes, reports = Agent(load_detector(), Describer()), BoxLog(0), []
    for frame in Recording(video, View()):
        shown = replace(frame, u=np.full_like(frame.u, 128), v=np.full_like(frame.v, 128)) if grey else frame
        reports += agent.feed(shown)
        boxes.note(shown, agent.tracks)
    return boxes.rows({f"{boot_text(0)}-{report.track}": report.track for report in reports + agent.finish()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="an ONNX detector, such as YOLOX-Nano")
    reference = load_detector(parser.parse_args().reference)
    for video in VIDEOS:
        found = {
            frame.number: reference(frame, [Scan((0, 0, *frame.size), 1)])
            for frame in Recording(data() / video, View())
            if frame.number % 2
        }
        wanted = {number: rows[rows[:, 4] >= CONFIDENT, :4] for number, rows in found.items()}
        for grey in (False, True):
            rows = tracked(data() / video, grey=grey)
            corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:]])
            best = np.concatenate(
                [overlap(boxes, corners[rows[:, 0] == n])[0].max(1, initial=0) for n, boxes in wanted.items()]
            )
            figures = {"boxes": len(best), "found": percent((best >= SAME_BOX).mean()), "tracks": len(set(rows[:, 1]))}
            print(f"{Path(video).name:36}{'grey' if grey else 'colour':8}{json.dumps(figures)}", flush=True)


if __name__ == "__main__":
    main()
