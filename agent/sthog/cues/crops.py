"""Chooses the crops of one track that are worth the embedder's time, and knows what its person looks like."""

from dataclasses import dataclass

from sthog.arrays import Box, Floats, Pixels, unit
from sthog.cues.describer import Describer
from sthog.tracking.association import likeness
from sthog.tracking.track import Track
from sthog.video.frame import Frame, Region


@dataclass(frozen=True)
class Choice:
    colour_steps_s: tuple[float, ...] = (0.35, 0.5, 1.5, 3, 6)  # from each crop to the next; the last repeats
    grey_steps_s: tuple[float, ...] = (0.2,) * 7 + (1.5, 1.5, 6)  # without colour it takes more to tell people apart
    least_score: float = 0.5
    hidden_share: float = 0.3  # of the box, that others may cover
    poor_hidden_share: float = 0.6  # and once there has been no better view for `poor_after_s`
    poor_after_s: float = 1.2
    stirred_heights: float = 0.1  # a tentative track that has gone this far is likely to be confirmed
    same_view_likeness: float = 0.92
    same_view_s: float = 30  # how long a view that does not change adds nothing
    crossed_iou: float = 0.25
    lost_s: float = 0.2  # whatever hid the person for this long may have brought someone else
    least_aspect: float = 0.36
    margin_heights: float = 0.03
    memory: float = 0.9  # the weight left to earlier crops by each new one

    def region(self, box: Box) -> Region:
        """What is cropped of a detection."""
        left, top, right, bottom = box
        margin = self.margin_heights * (bottom - top)
        across = margin + max(self.least_aspect * (bottom - top) - (right - left), 0) / 2
        return round(left - across), round(top - margin), round(right + across), round(bottom + margin)


CHOICE = Choice()


class Crops:
    def __init__(self, track: Track, describer: Describer, *, colour: bool) -> None:
        self.pictures: list[Pixels] = []  # since the last clip
        self.embeddings: list[Floats] = []
        self.embedding: Floats | None = None  # of the latest crops together
        self.crossed: set[int] = set()  # the tracks that it may have swapped people with since its last crop
        self.doubted_at: float | None = None  # when a swap was likeliest since the last crop, if one was possible
        self._doubt = 0.0
        self._track, self._describer = track, describer
        self._steps_s = CHOICE.colour_steps_s if colour else CHOICE.grey_steps_s
        self._count, self._taken_at, self._thumbnail = 0, track.time, track.detection.thumbnail
        self._seen_whole = False

    def observe(self) -> None:
        track = self._track
        self.crossed.update(number for number, iou in track.overlaps.items() if iou > CHOICE.crossed_iou)
        lost = track.last_searched - track.last_seen > CHOICE.lost_s
        doubt = 1.0 if lost else max(track.overlaps.values(), default=0)
        if doubt > CHOICE.crossed_iou and doubt >= self._doubt:
            self.doubted_at, self._doubt = track.time, doubt

    @property
    def is_due(self) -> bool:
        """Whether a crop is wanted, and this very frame gives one worth embedding."""
        track, waited_s = self._track, self._track.time - self._taken_at
        if track.last_seen < track.time or track.detection.score < CHOICE.least_score:
            return False
        if not (track.confirmed or track.travelled > CHOICE.stirred_heights):
            return False
        # Someone half hidden or half outside is unlike the whole person, and serves only if no more ever shows.
        if track.occlusion > CHOICE.hidden_share or track.at_edge:
            poor_will_do = not self._seen_whole and waited_s > CHOICE.poor_after_s * max(self._count, 1)
            return poor_will_do and track.occlusion < CHOICE.poor_hidden_share
        if not self._seen_whole or (self._doubt and max(track.overlaps.values(), default=0) <= CHOICE.crossed_iou):
            return True
        if waited_s < self._steps_s[min(self._count, len(self._steps_s)) - 1]:
            return False
        unchanged = likeness(track.detection.thumbnail, self._thumbnail) > CHOICE.same_view_likeness
        return not unchanged or waited_s > CHOICE.same_view_s

    def take(self, frame: Frame) -> tuple[Pixels, Floats]:
        """The crop, and its embedding if there is an embedder."""
        picture = frame.bgr(CHOICE.region(self._track.detection.box), self._describer.crop_size)
        return picture, self._describer.embed([picture])

    def keep(self, picture: Pixels, embeddings: Floats) -> None:
        track = self._track
        self.pictures.append(picture)
        self.embeddings.extend(embeddings)
        for embedding in embeddings:
            self.embedding = embedding if self.embedding is None else CHOICE.memory * self.embedding + embedding
        self._count, self._taken_at, self._thumbnail = self._count + 1, track.time, track.detection.thumbnail
        self._seen_whole |= not track.at_edge and track.occlusion <= CHOICE.hidden_share
        self.crossed, self.doubted_at, self._doubt = set(), None, 0.0

    def likeness(self, embedding: Floats) -> float | None:
        """The cosine between a crop and this person, once there has been a good view of them."""
        return float(unit(self.embedding) @ embedding) if self.embedding is not None and self._seen_whole else None
