"""One camera's agent, for those who bring their own pictures, boxes or transport."""

import itertools
import math
import secrets
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sthog.arrays import Floats, Pixels
from sthog.attributes.watcher import NAMES, Attributes
from sthog.cues.catalogue import DEFAULT, parse_choice
from sthog.cues.describer import Describer
from sthog.edge import agent
from sthog.errors import UserError
from sthog.library.arguments import File, Names, existing, listed
from sthog.library.pictures import as_bgr
from sthog.matcher.site_files import NamedCameras
from sthog.matcher.zones_file import read_zones
from sthog.tracking.detector import load_detector
from sthog.video.frame import Frame
from sthog.video.view import TURNS, View, parse_masks
from sthog.wire.packet import LATEST_S, Report, body_of, encode_body, seal
from sthog.wire.shapes import by_camera
from sthog.wire.topics import checked_name

SMALLEST_SIDE_PIXELS = 32


def chosen_cues(cues: Names) -> tuple[str, ...]:
    try:
        return parse_choice(" ".join(listed(cues)))
    except ValueError as error:
        raise UserError(str(error)) from None


def view_of(mask: str, rotate: int) -> View:
    if rotate and rotate not in TURNS:
        raise UserError(f"a rotation must be 0, 90, 180 or 270 degrees, not {rotate!r}")
    try:
        return View(rotate, parse_masks(mask))
    except ValueError as error:
        raise UserError(f"the mask {error}") from None


def agent_maker(
    cues: Names, detector: File | None, embedder: File | None, attributes: Names
) -> Callable[[], agent.Agent]:
    """The agents that it makes share one copy of each model."""
    if unknown := [name for name in listed(attributes) if name not in NAMES]:
        raise UserError(f"there is no attribute named {unknown[0]!r}; choose from {', '.join(NAMES)}")
    models = load_detector(existing(detector)), Describer(chosen_cues(cues), existing(embedder))
    watchers = Attributes(listed(attributes)) if listed(attributes) else None
    return lambda: agent.Agent(*models, watchers)


class Agent:
    """Pictures in, packets out. It keeps no clock and opens no connection."""

    def __init__(
        self,
        camera: str,
        *,
        mask: str = "",
        cues: Names = DEFAULT,
        detector: File | None = None,
        embedder: File | None = None,
        attributes: Names = (),
        zones: File | None = None,
    ) -> None:
        self.camera, self._view = checked_name(camera), view_of(mask, 0)
        self._core = agent_maker(cues, detector, embedder, attributes)()
        if zones_file := existing(zones):
            shapes = by_camera(read_zones(zones_file))
            NamedCameras("zones", (name for name in shapes if name.casefold() == self.camera.casefold())).check(
                [self.camera]
            )
            self._core.lookout.change(shapes.get(self.camera, ()))
        self._boot, self._time = secrets.randbits(63), -math.inf
        self._frames, self._sequences = itertools.count(1), itertools.count(1)

    def feed(self, picture: Pixels, time: float, boxes: ArrayLike | None = None) -> list[bytes]:
        """Take the next picture, in 8-bit BGR or grey, and return the packets that are due.

        `time` is in seconds, on a clock that all the site's cameras share. `boxes` takes the detector's place for this
        picture: rows of left, top, right, bottom and score, in pixels.
        """
        if not (0 <= time <= LATEST_S and time > self._time):
            raise UserError(f"a picture's time must be later than the last one's, and 0 to {LATEST_S:g} s, not {time}")
        given, bgr = None if boxes is None else _checked_boxes(boxes), as_bgr(picture, SMALLEST_SIDE_PIXELS)
        self._time = float(time)
        frame = self._view.apply(Frame.from_bgr(self._time, next(self._frames), bgr))
        return self._packets(self._core.feed(frame, given))

    def finish(self) -> list[bytes]:
        """End every track, as when the video ends or breaks off."""
        return self._packets(self._core.finish())

    def _packets(self, reports: list[Report]) -> list[bytes]:
        bodies = (body_of(self.camera, self._time, report) for report in self._core.with_notes(reports))
        return [seal(self._boot, next(self._sequences), 0, encode_body(body)) for body in bodies]


def _checked_boxes(boxes: ArrayLike) -> Floats:
    rule = "boxes must be rows of left, top, right, bottom and score, each with some width and height"
    try:
        rows = np.asarray(boxes, float)
    except (TypeError, ValueError):
        raise UserError(rule) from None
    if not rows.size:
        return np.empty((0, 5))
    if rows.shape[1:] != (5,) or not np.isfinite(rows).all() or (rows[:, 2:4] <= rows[:, :2]).any():
        raise UserError(rule)
    return rows
