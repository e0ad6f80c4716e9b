"""Training pictures for the detector: views of photos side by side, spoiled as cameras spoil them."""

import itertools

import cv2
import numpy as np

from .common import Floats, Picture, damage
from .photos import Photo, area, as_boxes

SHORTEST_PX = 18  # of people, in the network's pixels
BEYOND = 114  # what the agent pads with
SEEN_SHARE = 0.3  # of someone who is cut off or covered, for them to count


def _moved(boxes: Floats, move: Floats) -> Floats:
    """Boxes under an affine map. People are rounder than their boxes, so each is taken for an ellipse."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2 @ move[:, :2].T + move[:, 2]
    reach = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (move[:, :2] ** 2).T)
    return as_boxes(np.hstack([middles - reach, middles + reach]))


class Mosaics:
    def __init__(self, photos: list[Photo], seed: int | None) -> None:
        self.rng, self.photos = np.random.default_rng(seed), photos
        self.pyramids = [[p.pixels, half := cv2.pyrDown(p.pixels), cv2.pyrDown(half)] for p in photos]
        self.empty = [own for p, own in zip(photos, self.pyramids, strict=True) if not len(p.boxes) + len(p.doubtful)]
        # Thin and small masks are mostly a limb of someone hidden.
        self.cutouts = [c for p in photos for c in p.cutouts if max(100, c.shape[1]) < len(c) < 4.5 * c.shape[1]]
        self.animals = [cutout for photo in photos for cutout in photo.animals if len(cutout) > 40]
        people = [[box for box in photo.boxes if box[3] - box[1] > 24] for photo in photos]
        self.peopled = [(number, boxes) for number, boxes in enumerate(people) if boxes]

    def _log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def _pick(self, choices: list):
        return choices[self.rng.integers(len(choices))]

    def _person_height(self, tile_height: int) -> float:
        """Small people most often, since the agent saves time by showing them small."""
        return self._log_uniform(SHORTEST_PX + 2, tile_height * (0.6 if self.rng.random() < 0.45 else 1.8))

    def _view(self, width: int, height: int, *, of_person: bool) -> Photo:
        rng = self.rng
        if of_person:
            number, boxes = self._pick(self.peopled)
            box = self._pick(boxes)
            scale = min(self._person_height(height) / (box[3] - box[1]), 2.0)
            centre = (box[:2] + box[2:]) / 2 + rng.normal(0, (0.22 * width, 0.2 * height)) / scale
        else:
            number, scale = rng.integers(len(self.photos)), self._log_uniform(0.15, 1.1)
            centre = rng.uniform(0.2, 0.8, 2) * self.photos[number].pixels.shape[1::-1]
        photo = self.photos[number]
        size = np.array(photo.pixels.shape[1::-1])
        margin = np.minimum(np.array([width, height]) / scale * 0.35, size / 2)
        # From a ceiling corner, people are squat and lean.
        lean = rng.normal(0, 0.22 if rng.random() < 0.25 else 0.03)
        stretch = self._log_uniform(0.8, 1.35) * rng.choice((-1, 1))
        linear = scale * np.array([[np.cos(lean), -np.sin(lean)], [np.sin(lean), np.cos(lean)]]) * (stretch, 1)
        move = np.c_[linear, (width / 2, height / 2) - linear @ centre.clip(margin, size - margin)]
        level = int(np.clip(np.log2(0.8 / scale), 0, 2))
        pixels = np.full((height, width, 3), BEYOND, np.uint8)
        if rng.random() < 0.8 and self.empty:  # round a small view goes a scene with nobody in it
            scenery = self._pick(self._pick(self.empty)[:2])
            left, top = (rng.integers(max(spare, 1)) for spare in np.subtract(scenery.shape[1::-1], (width, height)))
            pixels = cv2.resize(scenery[top : top + height, left : left + width], (width, height))
        source, shrink = self.pyramids[number][level], (2**level, 2**level, 1)
        cv2.warpAffine(source, move * shrink, (width, height), pixels, borderMode=cv2.BORDER_TRANSPARENT)
        return Photo(pixels, _moved(photo.boxes, move), _moved(photo.doubtful, move))

    def _add_someone(self, tile: Photo, *, animal: bool = False) -> None:
        rng, (height, width) = self.rng, tile.pixels.shape[:2]
        cutout = self._pick(self.animals if animal else self.cutouts)
        narrow = (
            rng.uniform(0.35, 1.1) if animal else rng.uniform(0.85, 1.2)
        )  # head on, an animal is much like a person
        tall, place = self._person_height(height), rng.uniform(0.1, 0.9, 2) * (width, height)
        if animal:
            tall = min(tall, height * rng.uniform(0.15, 0.8))
        elif len(tile.boxes) and rng.random() < 0.65:  # in company, at a like size
            other = self._pick(tile.boxes)
            tall = np.clip((other[3] - other[1]) * rng.uniform(0.85, 1.3), SHORTEST_PX, 1.5 * height)
            place = (other[:2] + other[2:]) / 2 + tall * rng.uniform((0.12, -0.05), 0.45) * (rng.choice((-1, 1)), 1)
        size = np.maximum(np.array(cutout.shape[1::-1]) * tall / len(cutout) * (narrow, 1), 2)
        size = size.astype(int)
        small = cv2.resize(cutout * np.uint8([1, 1, 1, 255]), size, interpolation=cv2.INTER_AREA)
        linear = np.array([[rng.choice((-1, 1)), rng.normal(0, 0.05)], [0, 1]])
        move = np.c_[linear, place - linear @ size / 2]
        person = cv2.convertScaleAbs(small[..., :3], alpha=self._log_uniform(0.5, 1.3))
        person = cv2.warpAffine(person, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
        weight = cv2.warpAffine(small[..., 3] / np.float32(255), move, (width, height))
        if rng.random() < 0.15:  # the same outline filled with scenery, or as a shadow, is nobody
            scenery = self._view(width, height, of_person=False)
            if len(scenery.boxes) + len(scenery.doubtful) or rng.random() < 0.6:
                shade = cv2.GaussianBlur(weight, (0, 0), min(tall * self._log_uniform(0.025, 0.08), 6))
                tile.pixels = (tile.pixels * (1 - shade[..., None] * rng.uniform(0.1, 0.5))).astype(np.uint8)
            else:
                self._cover(tile, scenery.pixels, np.ascontiguousarray(weight[::-1]))
            return
        self._cover(tile, person, weight)
        if not animal:
            tile.boxes = np.r_[tile.boxes, _moved(as_boxes([0, 0, *size]), move)]

    def _cover(self, tile: Photo, pixels: Picture, weight: Floats) -> None:
        tile.pixels = cv2.blendLinear(pixels, tile.pixels, weight, 1 - weight)
        covered = np.array([weight[y0:y1, x0:x1].sum() for x0, y0, x1, y1 in tile.boxes.clip(0).astype(int)])
        hidden = covered > 0.6 * area(tile.boxes)
        tile.doubtful, tile.boxes = np.r_[tile.doubtful, tile.boxes[hidden]], tile.boxes[~hidden]

    def _add_furniture(self, tile: Photo) -> None:
        """A desk or a counter before someone's legs. Their box is then what shows."""
        height, width = tile.pixels.shape[:2]
        scenery, (left, top, right, bottom) = self._view(width, height, of_person=False), self._pick(tile.boxes)
        if len(scenery.boxes) + len(scenery.doubtful) or bottom - top < 2.5 * SHORTEST_PX:
            return
        edge = top + (bottom - top) * self.rng.uniform(0.35, 0.7)
        left, right = np.array([left, right]) + self.rng.uniform(0.05, 0.5, 2) * (bottom - top) * (-1, 1)
        weight = np.zeros((height, width), np.float32)
        cv2.rectangle(weight, (int(left), int(edge)), (int(right), int(bottom + 3)), 1, cv2.FILLED)
        boxes = tile.boxes
        behind = (boxes[:, 0] > left) & (boxes[:, 2] < right) & (boxes[:, 1] < edge - 12) & (boxes[:, 3] <= bottom + 3)
        boxes[behind, 3] = boxes[behind, 3].clip(max=edge)
        self._cover(tile, scenery.pixels, weight)

    def _add_strokes(self, pixels: Picture) -> None:
        """Poles and tripods, which pass for people, or snow and rain, which cover them."""
        rng, size = self.rng, pixels.shape[1::-1]
        if rng.random() < 0.7:
            top, shade = rng.integers(size), [int(rng.integers(256))] * 3
            for foot in top + rng.uniform((-14, 15), (14, 80), (rng.integers(1, 4), 2)).astype(int):
                cv2.line(pixels, top, foot, shade, int(rng.integers(1, 3)), cv2.LINE_AA)
        else:
            fall = rng.uniform((-4, 1), (4, 14)).astype(int)
            for flake in rng.integers(0, size, (rng.integers(5, 40), 2)):
                cv2.line(pixels, flake, flake + fall, [int(rng.integers(170, 256))] * 3, 1, cv2.LINE_AA)

    def _relight(self, pixels: Picture) -> Picture:
        rng = self.rng
        if rng.random() < 0.25:  # infrared changes which clothes look dark
            mix, cast = np.tile(rng.dirichlet((1, 2, 2)), (3, 1)), 1
        else:
            keep = rng.uniform(0.4, 1.3)
            mix, cast = keep * np.eye(3) + (1 - keep) / 3, np.exp(rng.normal(0, 0.08, 3))
        tone = (np.arange(256)[:, None] / 255) ** self._log_uniform(0.62, 1.55) * rng.uniform(170, 310) * cast
        return cv2.LUT(cv2.transform(pixels, mix), (tone + rng.uniform(-15, 30)).clip(0, 255).astype(np.uint8)[None])

    def _tile(self, width: int, height: int) -> Photo:
        rng = self.rng
        of_person = rng.random() < 0.65
        tile = self._view(width, height, of_person=of_person)
        tile.boxes = tile.boxes[area(tile.boxes.clip(0, [width, height] * 2)) > 0]
        tile.doubtful = tile.doubtful[area(tile.doubtful.clip(0, [width, height] * 2)) > 0]
        for _ in range(rng.choice((0, 0, 0, 0, 1, 2) if of_person else (0, 0, 0, 1, 2, 4)) if self.cutouts else 0):
            self._add_someone(tile)
        for _ in range(rng.choice((0, 0, 0, 1) if of_person else (0, 1, 1, 2)) if self.animals else 0):
            self._add_someone(tile, animal=True)
        if len(tile.boxes) and rng.random() < 0.2:
            self._add_furniture(tile)
        if rng.random() < 0.2:
            self._add_strokes(tile.pixels)
        seen = tile.boxes.clip(0, [width, height] * 2)
        counts = (area(seen) > SEEN_SHARE * area(tile.boxes)) & (seen[:, 3] - seen[:, 1] >= SHORTEST_PX - 2)
        doubtful = np.r_[tile.doubtful.clip(0, [width, height] * 2), seen[~counts]]
        return Photo(self._relight(tile.pixels), as_boxes(seen[counts]), as_boxes(doubtful))

    def picture(self, width: int, height: int) -> Photo:
        pixels, boxes, doubtful = np.empty((height, width, 3), np.uint8), [], []

        def cuts(side: int) -> list[int]:
            return [0, side] if self.rng.random() < 0.6 else [0, int(side * self.rng.uniform(0.35, 0.65)), side]

        for left, right in itertools.pairwise(cuts(width)):
            for top, bottom in itertools.pairwise(cuts(height)):
                tile = self._tile(right - left, bottom - top)
                pixels[top:bottom, left:right] = tile.pixels
                boxes.append(tile.boxes + np.float32([left, top] * 2))
                doubtful.append(tile.doubtful + np.float32([left, top] * 2))
        return Photo(damage(pixels, self.rng), np.concatenate(boxes), np.concatenate(doubtful))
