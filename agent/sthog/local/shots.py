"""Cuts a recording into shots and groups them by their motion words (Noguchi and Yanai's clustering)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from sklearn.cluster import KMeans

from sthog.arrays import Floats, Pixels
from sthog.attributes import flow
from sthog.learn.activity import fit_codebook
from sthog.local.film import caption
from sthog.video.frame import Frame, resize

SIZE = (192, 144)  # every picture is looked at, and shown, at this size
CUT = 0.3
MOST_POINTS, MOST_FEATURES, FEWEST_FEATURES = 100, 2000, 10  # in a unit; in a shot; in a shot where anything happens
WORDS, MOST_GROUPS = 200, 50
ACROSS = 8  # pictures in a row of the sheet
GREY_SATURATION = 32  # of 255


@dataclass
class Shot:
    start: float
    end: float
    picture: Pixels  # from its busiest moment
    features: Floats = field(default_factory=lambda: np.empty((0, flow.LENGTH), np.float16))
    busiest: int = 0
    group: int = 0  # 0 is for shots in which nothing moves

    def add(self, features: Floats, picture: Pixels) -> None:
        if len(features) > self.busiest:
            self.busiest, self.picture = len(features), picture
        self.features = np.vstack([self.features, features.astype(np.float16)])

    def closed(self) -> "Shot":
        self.features = self.features[:: len(self.features) // MOST_FEATURES + 1].copy()
        return self


def colours(picture: Pixels) -> Floats:
    # Blurred, or the noise in a grey wall's hue would pass for a cut.
    hsv = cv2.cvtColor(cv2.blur(picture, (3, 3)), cv2.COLOR_BGR2HSV)
    hsv[..., 0] *= hsv[..., 1] > GREY_SATURATION
    counts = cv2.calcHist([hsv], [0, 1, 2], None, [4, 4, 4], [0, 180, 0, 256, 0, 256]).ravel().astype(float)
    shares: Floats = counts / counts.sum()
    return shares


def chi_square(a: Floats, b: Floats) -> float:
    return float(0.5 * ((a - b) ** 2 / (a + b + 1e-12)).sum())


def cut_up(frames: Iterable[Frame], longest: float, threshold: float = CUT) -> Iterator[Shot]:
    """A shot ends where the colours jump. A fixed camera has no cuts, so it also ends after `longest` seconds."""
    shot, glimpses = None, list[flow.Glimpse]()
    before: Floats = np.empty(0)
    for frame in frames:
        picture = frame.bgr((0, 0, *frame.size), SIZE)
        now = colours(picture)
        if shot:
            shot.end = frame.time
        if not shot or chi_square(now, before) > threshold or frame.time - shot.start >= longest - 1e-6:
            if shot:
                yield shot.closed()
            shot, glimpses = Shot(frame.time, frame.time, picture), []
        before = now
        glimpses.append(flow.Glimpse(frame.time, resize(frame.y, SIZE)))
        if flow.is_whole(glimpses):
            shot.add(flow.follow(glimpses, MOST_POINTS).features(), picture)
            del glimpses[:-1]
    if shot:
        yield shot.closed()


def group(shots: Sequence[Shot], groups: int | None = None) -> None:
    """Number the groups from 1, in the order in which they first appear."""
    if not (busy := [shot for shot in shots if len(shot.features) >= FEWEST_FEATURES]):
        return
    sample = np.vstack([shot.features[:: len(busy) // 20 + 1] for shot in busy]).astype(np.float32)
    codebook = fit_codebook(sample, min(WORDS, len(sample) // 10 + 1))
    bags = np.sqrt([flow.words(shot.features.astype(np.float32), codebook) for shot in busy])
    count = min(groups or min(math.ceil(math.sqrt(len(busy))), MOST_GROUPS), len(np.unique(bags, axis=0)))
    numbers: dict[int, int] = {}
    for shot, cluster in zip(busy, KMeans(count, n_init=10, random_state=0).fit_predict(bags), strict=True):
        shot.group = numbers.setdefault(cluster, len(numbers) + 1)


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def by_group(shots: Sequence[Shot]) -> dict[str, list[Shot]]:
    numbers = sorted({shot.group for shot in shots}, key=lambda number: number or math.inf)
    return {f"group {n}" if n else "no motion": [shot for shot in shots if shot.group == n] for n in numbers}


def contact_sheet(shots: Sequence[Shot]) -> Pixels:
    """A row for each group, with shots picked evenly from it."""
    groups, (width, height) = by_group(shots), (SIZE[0] + 4, SIZE[1] + 28)
    across = min(max(map(len, groups.values())), ACROSS)
    sheet = np.full((len(groups) * height, across * width, 3), 255, np.uint8)
    for row, (name, members) in enumerate(groups.items()):
        caption(sheet, f"{name} ({len(members)})", (0, row * height + 2))
        for column, pick in enumerate(np.linspace(0, len(members) - 1, min(len(members), across)).round().astype(int)):
            left, top = column * width + 2, row * height + 24
            sheet[top : top + SIZE[1], left : left + SIZE[0]] = members[pick].picture
            caption(sheet, clock(members[pick].start), (left, top))
    return sheet
