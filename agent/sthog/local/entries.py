"""Describes one sighting that is given as a file: a video of one walker, or a folder of crops."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from sthog.arrays import Pixels
from sthog.cues.base import WINDOW, WINDOW_ASPECT, Clip
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.progress import Progress
from sthog.tracking.detector import Detector
from sthog.video.frame import Frame, cut, resize
from sthog.video.recording import PICTURE_SUFFIXES, Recording, pictures_in, read_picture
from sthog.video.view import View
from sthog.wire import packet
from sthog.wire.packet import Point, Report

CROP_RATE = 8  # a folder has no times; its crops are taken to be this many a second
MOST_CROPS, EMBEDDED = 48, 8
CROP_ASPECT = 0.4
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
NOTES = (".txt", ".md", ".csv", ".json")


def entries_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    names = (p for p in folder.iterdir() if not p.name.startswith(".") and p.name.lower() not in CLUTTER)
    if not (entries := sorted(p for p in names if p.is_dir() or p.suffix.lower() not in NOTES)):
        raise UserError(f"{folder} holds no videos and no folders of crops")
    return entries


def describe_folder(folder: Path, detector: Detector, describer: Describer) -> dict[str, Report]:
    """Each entry's report, as the matcher would read it from a packet."""
    reports = {}
    for entry in Progress(entries_in(folder), folder.name, unit="entry"):
        crops = entry.is_dir() or entry.suffix.lower() in PICTURE_SUFFIXES
        report = _from_crops(entry, describer) if crops else _from_video(entry, detector, describer)
        body = packet.encode_body(packet.Sighted("", report.path[-1].time, report))
        sighted = packet.parse(packet.seal(0, 0, 0, body), "").body
        assert isinstance(sighted, packet.Sighted)
        reports[entry.name] = sighted.report
    return reports


def _from_video(path: Path, detector: Detector, describer: Describer) -> Report:
    agent = Agent(detector, describer, updates=False)
    reports = [*(report for frame in Recording(path, View()) for report in agent.feed(frame)), *agent.finish()]
    nobody = Report(0, 0, True, [Point(0, 0, 0, 0, 0)], 1, 0, 0, False, (0, 0, 0), {})
    return max(reports, key=lambda report: report.clear_s * report.pixels, default=nobody)


def _from_crops(folder: Path, describer: Describer) -> Report:
    paths = [folder] if folder.is_file() else pictures_in(folder)
    return describe_crops(len(paths), lambda place: read_picture(paths[place]), describer)


def describe_crops(count: int, crop_at: Callable[[int], Pixels], describer: Describer) -> Report:
    """A report of one person from their crops in order of time, of which only some are asked for."""
    skipped = max(count - MOST_CROPS, 0) // 2
    run = [crop_at(place) for place in range(count)[skipped : skipped + MOST_CROPS]]
    picks = np.unique(np.linspace(0, count - 1, EMBEDDED).round().astype(int))
    crops = [resize(crop_at(pick), describer.crop_size) for pick in picks]
    width = round(WINDOW[0] * CROP_ASPECT / WINDOW_ASPECT / 2) * 2
    padded = ((width - WINDOW[0]) // 2, 0, (width + WINDOW[0]) // 2, WINDOW[1])
    windows = np.stack(
        [cut(resize(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), (width, WINDOW[1])), padded) for crop in run]
    )
    colour = Frame.from_bgr(0, 0, np.hstack(crops)).has_colour(had=True)
    clip = Clip(np.arange(len(run)) / CROP_RATE, windows, None, crops, describer.embed(crops), colour)
    seconds, pixels = count / CROP_RATE, round(float(np.mean([len(crop) for crop in run])))
    whole = [Point(time, 0, 0, 10_000, 10_000) for time in (0, seconds)]
    return Report(
        0, 0, True, whole, 1, pixels, seconds, colour, (0, 0, 0), describer.encode([describer.describe(clip)])
    )
