"""One person, or person-shaped thing, in one camera. Only the tracker changes it."""

import collections
import enum
import math
from dataclasses import dataclass, replace

from sthog.arrays import Box, Floats
from sthog.tracking.filter import BoxFilter

SURE_SCORE = 0.55
UNSURE_PLACE_S = 1.2
SCORE_MEMORY = 6  # detections
THUMBNAIL_MEMORY = 5
CLOSE_UP_MEMORY = 6


class Life(enum.Enum):
    TENTATIVE = enum.auto()  # detected, but not yet seen to move. A poster stays so, and keeps its detections to itself
    TRACKED = enum.auto()
    LOST = enum.auto()  # confirmed, but missed by the latest search


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    thumbnail: Floats


class Track:
    def __init__(self, number: int, time: float, detection: Detection) -> None:
        self.number, self.life, self.filter = number, Life.TENTATIVE, BoxFilter(time, detection.box)
        self.start = self.last_seen = self.last_searched = time
        self.detection, self.hits = detection, 1
        self.last_sure, self.sure_detection = time, detection  # the latest that was a person beyond doubt
        self.mean_score, self.mean_thumbnail = detection.score, detection.thumbnail
        self.close_up_scores: collections.deque[float] = collections.deque(maxlen=CLOSE_UP_MEMORY)
        self.origin = self.x, self.y
        self.predecessor: int | None = None  # the track that it was cut from, which held its boxes at first
        self.occlusion = 0.0  # the share of the box that others cover
        self.overlaps: dict[int, float] = {}  # intersection over union, by the number of the other track
        self.at_side = self.at_edge = False  # partly outside the picture: sideways, or in any way that matters

    @property
    def confirmed(self) -> bool:
        return self.life is not Life.TENTATIVE

    @property
    def missed(self) -> bool:
        return self.last_searched > self.last_seen

    @property
    def is_placed(self) -> bool:
        """Whether it was detected in this frame. After a run of weak detections, the box may be on anything."""
        return self.last_seen == self.time and self.time - self.last_sure <= UNSURE_PLACE_S

    @property
    def time(self) -> float:
        return self.filter.time

    @property
    def box(self) -> Box:
        return self.filter.box

    @property
    def x(self) -> float:
        return self.filter.x.value

    @property
    def y(self) -> float:
        return self.filter.top.value + self.height / 2

    @property
    def width(self) -> float:
        return self.filter.width

    @property
    def height(self) -> float:
        return self.filter.height.value

    @property
    def velocity(self) -> tuple[float, float]:
        """Of the box's middle, in heights a second."""
        box = self.filter
        return box.x.rate / self.height, (box.top.rate + box.height.rate / 2) / self.height

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity)

    @property
    def travelled(self) -> float:
        """From where it began, in heights."""
        return math.dist(self.origin, (self.x, self.y)) / self.height

    def hit(self, detection: Detection, distrust: float = 1) -> None:
        self.filter.correct(detection.box, distrust)
        self.detection, self.hits = detection, self.hits + 1
        self.last_seen = self.last_searched = self.time
        if detection.score >= SURE_SCORE:
            self.last_sure, self.sure_detection = self.time, detection
        self.mean_score += (detection.score - self.mean_score) / min(self.hits, SCORE_MEMORY)
        share = (1 - self.occlusion) ** 2 / min(self.hits, THUMBNAIL_MEMORY)
        self.mean_thumbnail = self.mean_thumbnail + share * (detection.thumbnail - self.mean_thumbnail)
        if self.life is Life.LOST:
            self.life = Life.TRACKED

    def miss(self) -> None:
        self.last_searched = self.time
        if self.life is Life.TRACKED:
            self.life = Life.LOST

    def hold(self) -> None:
        """The person has not stirred since they were last surely seen."""
        if self.last_seen < self.time:
            self.hit(replace(self.sure_detection, score=0))
        self.last_sure = self.time

    def shift(self, across: float, down: float) -> None:
        self.filter.shift(across, down)
        self.origin = self.origin[0] + across, self.origin[1] + down
