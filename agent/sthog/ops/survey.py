"""Watches a camera for a while, and says whether it is placed and set well enough."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from sthog.arrays import Box, Pixels
from sthog.edge.agent import Agent
from sthog.edge.health import LEAST_FPS
from sthog.errors import UserError
from sthog.progress import Progress
from sthog.tracking.track import Life
from sthog.video.address import Address
from sthog.video.dozing import Viewer
from sthog.video.frame import Frame
from sthog.video.live import SILENCE_S, LiveSource
from sthog.video.picamera import Capture
from sthog.video.recording import Recording
from sthog.video.view import View
from sthog.wire.packet import Report
from sthog.wire.shapes import Shapes
from sthog.zones.drawing import draw_grid, draw_shapes, label

LEAST_PIXELS, GOOD_PIXELS = 50, 80
GOOD_FPS, GOOD_SECONDS = 6.5, 2.0


class Finding(NamedTuple):
    subject: str
    verdict: Literal["ok", "warn", "fail"]
    text: str
    remedy: str = ""


@dataclass
class Survey:
    frames: int = 0
    seconds: float = 0
    processor_s: float = 0
    best: tuple[Frame, list[Box]] | None = None  # the frame with most people in it
    reports: dict[int, Report] = field(default_factory=dict)

    @property
    def fps(self) -> float:
        return (self.frames - 1) / self.seconds if self.seconds else 0


def frames_of(address: Address, view: View, capture: Capture, viewer: Viewer | None = None) -> Iterator[Frame]:
    """While `viewer` is idle, only key frames are given."""
    if address.kind == "file":
        (recording := Recording(Path(address.target), view, capture.fps)).doze_for(viewer)
        yield from recording
        return
    (source := LiveSource(address, view, capture)).doze_for(viewer)
    with source:
        latest = time.monotonic()
        while not source.problem and time.monotonic() - latest < 2 * SILENCE_S:
            if frame := source.get(0.2):
                latest = time.monotonic()
                yield frame
        raise UserError(f"{address.shown}: {source.problem or 'the camera sends nothing'}")


def survey(camera: tuple[Address, View, Capture], agent: Agent, seconds: float) -> Survey:
    found, first, began, most = Survey(), None, time.process_time(), -1.0
    with Progress(desc="watching", total=round(seconds), unit="s") as bar:
        for frame in frames_of(*camera):
            first = frame.time if first is None else first
            found.frames, found.seconds = found.frames + 1, frame.time - first
            found.reports |= {report.track: report for report in agent.feed(frame)}
            tracks = [track for track in agent.tracks if track.life is Life.TRACKED]
            if (worth := sum(0.1 if track.at_side else 1 + min(track.travelled, 1) for track in tracks)) > most:
                found.best, most = (frame, [track.box for track in tracks]), worth
            bar.update(int(found.seconds) - bar.n)
            if found.seconds >= seconds:
                break
    found.reports |= {report.track: report for report in agent.finish()}
    found.processor_s = time.process_time() - began
    return found


def _graded(subject: str, text: str, value: float, least: float, good: float, remedy: str) -> Finding:
    return (
        Finding(subject, "ok", text)
        if value >= good
        else Finding(subject, "warn" if value >= least else "fail", text, remedy)
    )


def placement(found: Survey) -> Iterator[Finding]:
    slow = "too slow: " * (found.fps < LEAST_FPS)
    yield _graded(
        "frame rate",
        f"{slow}{found.fps:.1f} frames a second",
        found.fps,
        LEAST_FPS,
        GOOD_FPS,
        "Set the camera's stream to 10 frames a second or more.",
    )
    if found.best and float(found.best[0].y.mean()) < 35:
        yield Finding("light", "warn", "the picture is very dark", "Add light, or turn the camera's infrared on.")
    if not (reports := list(found.reports.values())):
        remedy = "Walk through the view while this runs. If someone did, they are too small to be found: move closer."
        yield Finding("people", "warn", "nobody was seen", remedy)
        return
    pixels = statistics.median(report.pixels for report in reports)
    text = f"{'people are too small: ' * (pixels < LEAST_PIXELS)}usually {pixels:.0f} px tall"
    remedy = f"Aim for {GOOD_PIXELS} px or more: move or zoom closer, or use a stream of higher resolution."
    yield _graded("size", text, pixels, LEAST_PIXELS, GOOD_PIXELS, remedy)
    clear = statistics.median(report.clear_s for report in reports)
    remedy = f"People should show whole and alone for {GOOD_SECONDS:g} s: widen the view or aim it along their way."
    yield _graded("view", f"people are in clear view for {clear:.1f} s", clear, 0.7, GOOD_SECONDS, remedy)
    across = statistics.mean(report.heading[0] for report in reports)
    remedy = "Gait shows best from the side, which matters most under infrared."
    yield _graded("angle", f"people walk across the picture {across:.0%} of the time", across, 0, 0.25, remedy)


def picture(found: Survey, view: View, shapes: Shapes = ()) -> Pixels:
    """The best frame with a grid, the masks, lines and zones, every track's path, and the people's heights."""
    assert found.best
    frame, boxes = found.best
    scale = 1280 / max(frame.size)
    size = np.array([round(side * scale / 2) * 2 for side in frame.size])
    canvas = frame.bgr((0, 0, *frame.size), (int(size[0]), int(size[1])))

    draw_grid(canvas)
    draw_shapes(canvas, shapes)
    for polygon in view.masks:
        points = np.multiply(polygon, size).astype(np.int32)
        cv2.polylines(canvas, [points], True, (200, 80, 255), 2)
        label(canvas, "masked", (int(points[:, 0].min()), int(points[:, 1].min()) + 22), (200, 80, 255))
    for report in found.reports.values():
        feet = np.array([(point.left + point.width / 2, point.top + point.height) for point in report.path]) / 10_000
        cv2.polylines(canvas, [(feet * size).astype(np.int32)], False, _colour_for(report.pixels), 2, cv2.LINE_AA)
    for box in boxes:
        (left, top, right, bottom), height = (round(edge * scale) for edge in box), box[3] - box[1]
        cv2.rectangle(canvas, (left, top), (right, bottom), _colour_for(height), 2)
        label(canvas, f"{height:.0f} px", (left, top - 8), _colour_for(height))
    return canvas


def _colour_for(pixels: float) -> tuple[int, int, int]:
    return (90, 220, 90) if pixels >= GOOD_PIXELS else (40, 200, 255) if pixels >= LEAST_PIXELS else (70, 70, 255)
