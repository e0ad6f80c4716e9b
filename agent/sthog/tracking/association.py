"""Which detection belongs to which track, by place, size and colours."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import lap
import numpy as np

from sthog.arrays import Box, Floats
from sthog.tracking.track import Detection, Track
from sthog.video.frame import Frame, cut

THUMBNAIL = (8, 16)  # width, height
YUV_WEIGHTS = np.array([0.6, 2, 2], np.float32)
BANDS = 8


@dataclass(frozen=True)
class Costs:
    """All are in units of a squared standard error."""

    gate: float = 18
    weak_gate: float = 12  # for weak detections, which are often nobody
    weak_score: float = 0.4
    per_score: float = 6  # times what the score lacks of 1
    tentative: float = 2  # so that a confirmed track keeps its person
    growth_sigma: float = 0.3  # of the log height: even a half-hidden box is not ten times off
    colour_levels: float = 7  # the usual difference between two views of one person
    most_colour: float = 10
    widest_sigma_heights: float = 0.35


def thumbnail(frame: Frame, box: Box) -> Floats:
    """The box's luma and chroma at a glance."""
    planes = []
    for plane, step in ((frame.y, 1), (frame.u, 2), (frame.v, 2)):
        left, top, right, bottom = (int(edge) // step for edge in box)
        sampled = cv2.resize(cut(plane, (left, top, right + 1, bottom + 1)), (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
        planes.append(sampled)
    return cv2.resize(cv2.merge(planes), THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)


def likeness(a: Floats, b: Floats) -> float:
    """The correlation of two thumbnails' luma, which no change of exposure alters."""
    ours, theirs = (luma - luma.mean() for luma in (a[..., 0].ravel(), b[..., 0].ravel()))
    return float(ours @ theirs / (np.sqrt((ours @ ours) * (theirs @ theirs)) + 1e-6))


def _bands(thumbnails: list[Floats]) -> Floats:
    """The colours down the middle, where the box holds least background. Luma counts least: light changes it."""
    middle = np.array(thumbnails)[:, :, THUMBNAIL[0] // 4 : -THUMBNAIL[0] // 4]
    bands: Floats = middle.reshape(len(middle), BANDS, -1, 3).mean(2) * YUV_WEIGHTS
    return bands.reshape(len(middle), -1)


def _tolerant(errors: Floats) -> Floats:
    """Like the square for small errors, but slow to grow: boxes of half-hidden people are often far off."""
    costs: Floats = 4 * np.log1p(errors**2 / 3)
    return costs


def associate(tracks: Sequence[Track], detections: Sequence[Detection], costs: Costs) -> dict[int, Track]:
    """Tracks by the index of their detection. A weak detection can only keep a track going that expected it."""
    if not tracks or not detections:
        return {}
    left, top, right, bottom = np.array([d.box for d in detections]).T[..., None]
    scores = np.array([[d.score] for d in detections])
    state = np.array([[(a.value, a.sigma) for a in (t.filter.x, t.filter.top, t.filter.height)] for t in tracks])
    (x, y, height), sigmas = state[..., 0].T, state[..., 1].T.clip(max=costs.widest_sigma_heights)
    scale = np.maximum(height, bottom - top)
    cost = (((left + right) / 2 - x) / scale / sigmas[0]) ** 2 + _tolerant((top - y) / scale / sigmas[1])
    growth = np.log((bottom - top) / height)
    cost += _tolerant(growth / (2 * sigmas[2])) + (growth / costs.growth_sigma) ** 2
    cost += 2 * np.log(sigmas[0] / 0.05).clip(0) + costs.per_score * (1 - scores)
    cost += costs.tentative * np.array([not track.confirmed for track in tracks])
    colours = _bands([d.thumbnail for d in detections])[:, None] - _bands([t.mean_thumbnail for t in tracks])
    cost += np.minimum((np.abs(colours).mean(2) / costs.colour_levels) ** 2, costs.most_colour)
    cost += (costs.gate - costs.weak_gate) * (scores < costs.weak_score)
    columns = lap.lapjv(cost, extend_cost=True, cost_limit=costs.gate)[1]
    return {index: tracks[column] for index, column in enumerate(columns.tolist()) if column >= 0}
