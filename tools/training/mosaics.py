"""Training pictures made the way the agent feeds the detector: grey tiles, each at its own scale."""

import itertools

import cv2
import numpy as np

from .common import Floats, Picture, damage
from .photos import Photo, area, as_boxes

SIDE = 128
STRIDE = 8
HEIGHTS = (22, 112)  # of people, in the network's pixels


class Mosaics:
    def __init__(self, photos: list[Photo], crops: list[Photo], cutouts: list[Picture], seed: int | None) -> None:
        self.rng = np.random.default_rng(seed)
        self.photos, self.crops, self.cutouts = photos, crops, cutouts
        self.halved = [cv2.resize(p.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for p in photos]
        self.people = [(n, box) for n, p in enumerate(photos) for box in p.boxes if box[3] - box[1] > 20]

    def _log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def _grey(self, picture: Picture) -> Picture:
        """Mix the channels at random, since infrared and colour casts change which clothes look dark."""
        weights = self.rng.dirichlet((1, 2, 1.5))[None]
        return cv2.transform(picture, weights)

    def _view(self, width: int, height: int, *, of_person: bool) -> Photo:
        rng = self.rng
        if of_person:
            number, box = self.people[rng.integers(len(self.people))]
            scale = min(self._log_uniform(HEIGHTS[0], min(HEIGHTS[1], height * 1.15)) / (box[3] - box[1]), 2.0)
            centre = (box[:2] + box[2:]) / 2 + rng.normal(0, (0.22 * width, 0.14 * height)) / scale
        else:
            number, scale = rng.integers(len(self.photos)), self._log_uniform(0.2, 1.3)
            centre = rng.uniform(0.1, 0.9, 2) * self.photos[number].pixels.shape[1::-1]
        photo = self.photos[number]
        scales = np.array([scale * self._log_uniform(0.82, 1.22), scale])
        size = np.maximum((np.array([width, height]) / scales / 2).astype(int), 2)
        half = self.halved[number]
        corner = (centre / 2 - size / 2).astype(int).clip(-size // 4, np.maximum(half.shape[1::-1] - size * 3 // 4, 0))
        source, step = (half, 1) if scale < 0.5 else (photo.pixels, 2)
        (left, top), (right, bottom) = corner * step, (corner + size) * step
        part = source[max(top, 0) : max(bottom, 1), max(left, 0) : max(right, 1)]
        pad = [max(-top, 0), max(bottom - source.shape[0], 0), max(-left, 0), max(right - source.shape[1], 0)]
        part = cv2.copyMakeBorder(self._grey(part), *pad, cv2.BORDER_CONSTANT, value=114)
        pixels = cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA if scale < 0.8 else cv2.INTER_LINEAR)
        factor, origin = np.tile([width, height] / (2 * size), 2), np.tile(2 * corner, 2)
        return Photo(pixels, as_boxes((photo.boxes - origin) * factor), as_boxes((photo.doubtful - origin) * factor))

    def _paste(self, tile: Photo, patch: Picture, alpha: Floats, box: Floats | None) -> None:
        """Blend `patch` in at a random place and size; `box` is the person in it, if there is one."""
        rng, (height, width) = self.rng, tile.pixels.shape
        scale = self._log_uniform(HEIGHTS[0] + 4, min(HEIGHTS[1], height * 1.1)) / patch.shape[0]
        left, top = rng.uniform(0.1, 0.9) * width, rng.uniform(0.35, 0.65) * height
        if len(tile.boxes) and rng.random() < 0.6:  # in company, at a like size
            other = tile.boxes[-1]
            tall = float(np.clip((other[3] - other[1]) * rng.uniform(0.85, 1.2), *HEIGHTS))
            scale, left = (
                tall / patch.shape[0],
                (other[0] + other[2]) / 2 + rng.choice((-1, 1)) * tall * rng.uniform(0.15, 0.5),
            )
            top = (other[1] + other[3]) / 2 + tall * rng.uniform(-0.1, 0.35)
        size = (max(round(patch.shape[1] * scale * rng.uniform(0.85, 1.15)), 2), round(patch.shape[0] * scale))
        left, top = left - size[0] / 2, top - size[1] / 2
        move = np.array([[1, rng.normal(0, 0.04), left], [0, 1, top]])
        patch, alpha_small = (cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in (patch, alpha))
        weight = cv2.warpAffine(alpha_small, move, (width, height))
        placed = cv2.warpAffine(patch, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
        tile.pixels = cv2.blendLinear(placed, tile.pixels, weight, 1 - weight)
        hidden = np.array(
            [weight[y0:y1, x0:x1].sum() for x0, y0, x1, y1 in tile.boxes.clip(0).astype(int)]
        ) > 0.6 * area(tile.boxes)
        tile.doubtful, tile.boxes = np.r_[tile.doubtful, tile.boxes[hidden]], tile.boxes[~hidden]
        if box is not None:
            shift = left + move[0, 1] * size[1] / 2
            placed_box = box * np.tile(np.divide(size, alpha.shape[::-1]), 2) + (shift, top, shift, top)
            tile.boxes = np.r_[tile.boxes, as_boxes(placed_box)]

    def _add_someone(self, tile: Photo) -> None:
        rng = self.rng
        feather = np.outer(np.minimum(np.hanning(128) * 30, 1), np.minimum(np.hanning(52) * 6, 1)).astype(np.float32)
        kind = rng.random()
        if kind < 0.5 and self.cutouts:
            cutout = self.cutouts[rng.integers(len(self.cutouts))]
            person = cv2.convertScaleAbs(self._grey(cutout[..., :3]), alpha=self._log_uniform(0.3, 1.3))
            if rng.random() < 0.5:  # a top or trousers of the background's own shade, which splits the figure
                part = person[len(person) // 7 : len(person) // 2] if rng.random() < 0.5 else person[len(person) // 2 :]
                part[:] = (part * 0.5 - part.mean() * 0.5 + tile.pixels.mean() + rng.normal(0, 18)).clip(0, 255)
            self._paste(tile, person, cutout[..., 3].astype(np.float32), as_boxes([0, 0, *cutout.shape[1::-1]]))
        elif kind < 0.85 and self.crops:
            crop = self.crops[rng.integers(len(self.crops))]
            self._paste(tile, self._grey(crop.pixels), feather, crop.boxes)
        elif not len((empty := self._view(52, 128, of_person=False)).boxes):
            self._paste(tile, empty.pixels, feather, None)  # so that a pasted edge is no sign of a person

    def _add_shadow(self, pixels: Picture) -> None:
        """A person's soft shadow on a wall has their shape, and is nobody."""
        rng, (height, width) = self.rng, pixels.shape
        mask = self.cutouts[rng.integers(len(self.cutouts))][..., 3].astype(np.float32)
        tall = self._log_uniform(HEIGHTS[0] + 8, min(HEIGHTS[1], height * 1.1))
        mask = cv2.resize(mask, (int(tall * rng.uniform(0.28, 0.5)), int(tall)), interpolation=cv2.INTER_AREA)
        move = np.array(
            [
                [1, rng.normal(0, 0.1), rng.uniform(0, width) - tall / 6],
                [0, 1, rng.uniform(0.35, 0.65) * height - tall / 2],
            ]
        )
        shade = cv2.GaussianBlur(
            cv2.warpAffine(mask, move, (width, height)), (0, 0), tall * self._log_uniform(0.025, 0.1)
        )
        pixels[:] = pixels * (1 - shade * rng.uniform(0.1, 0.55))

    def _add_clutter(self, pixels: Picture) -> None:
        """Poles, signs and stands, which hide people and pass for them."""
        rng, (height, width) = self.rng, pixels.shape
        x, y, shade = int(rng.integers(width)), int(rng.integers(height)), int(rng.integers(256))
        for _ in range(rng.integers(1, 4)):
            foot = (x + int(rng.normal(0, 9)), y + int(rng.uniform(15, 80)))
            cv2.line(pixels, (x, y), foot, shade, int(rng.integers(1, 3)), cv2.LINE_AA)
        if rng.random() < 0.5:
            cv2.rectangle(pixels, (x - 4, y), (x + int(rng.integers(12)), y + int(rng.integers(18))), shade, -1)

    def _tile(self, width: int, height: int) -> Photo:
        rng = self.rng
        real = rng.random() < 0.55
        tile = self._view(width, height, of_person=real)
        if not real and rng.random() < 0.3:  # a plain wall and floor
            row = rng.integers(height // 2, height)
            wall = np.where(np.arange(height)[:, None] < row, rng.uniform(70, 220), rng.uniform(50, 200))
            plain = wall + np.linspace(0, rng.normal(0, 15), width) + rng.normal(0, rng.uniform(0, 3), (height, width))
            tile = Photo(plain.clip(0, 255).astype(np.uint8), as_boxes([]), as_boxes([]))
        if self.cutouts and rng.random() < 0.25:
            self._add_shadow(tile.pixels)
        for _ in range(rng.choice((0, 0, 0, 0, 1) if real else (0, 0, 1, 1, 2, 3))):
            self._add_someone(tile)
        if rng.random() < 0.25:
            self._add_clutter(tile.pixels)
        tone = (np.arange(256) / 255) ** self._log_uniform(0.55, 1.9) * rng.uniform(130, 300) + rng.uniform(-20, 40)
        tile.pixels = cv2.LUT(tile.pixels, tone.clip(0, 255).astype(np.uint8))
        seen = tile.boxes.clip(0, [width, height] * 2)
        tall, share = seen[:, 3] - seen[:, 1], area(seen) / area(tile.boxes).clip(1)
        # Rewarding people who are only a smudge in fog would teach it to take smudges for people.
        edges = cv2.convertScaleAbs(cv2.Laplacian(tile.pixels, cv2.CV_16S, ksize=3))
        crisp = np.array([edges[y0:y1, x0:x1].max(initial=0) > 45 for x0, y0, x1, y1 in seen.astype(int)], bool)
        plain = (share > 0.35) & (tall > HEIGHTS[0] - 4) & crisp
        doubtful = np.r_[tile.doubtful.clip(0, [width, height] * 2), seen[~plain & (share > 0.15)]]
        return Photo(tile.pixels, as_boxes(seen[plain]), as_boxes(doubtful))

    def picture(self) -> Photo:
        rng = self.rng
        pixels = np.empty((SIDE, SIDE), np.uint8)
        boxes, doubtful = [], []
        columns = [(0, 128), (0, 64, 128), (0, 48, 128), (0, 40, 88, 128)][rng.integers(4)]
        for left, right in itertools.pairwise(columns):
            rows = [(0, 128), (0, 64, 128), (0, 72, 128)][rng.integers(3)]
            for top, bottom in itertools.pairwise(rows):
                tile = self._tile(right - left, bottom - top)
                pixels[top:bottom, left:right] = tile.pixels
                boxes.append(tile.boxes + np.float32([left, top] * 2))
                doubtful.append(tile.doubtful + np.float32([left, top] * 2))
        photo = Photo(damage(pixels, rng), np.concatenate(boxes), np.concatenate(doubtful))
        if rng.random() < 0.5:
            flip = lambda b: as_boxes(b[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (SIDE, 0, SIDE, 0))  # noqa: E731
            photo = Photo(photo.pixels[:, ::-1], flip(photo.boxes), flip(photo.doubtful))
        return photo


def targets(photo: Photo) -> Floats:
    """For each cell: 1 if it must find a person, 0 if nobody, -1 if either will do; then that person's box."""
    cells = SIDE // STRIDE
    centres = (np.stack(np.meshgrid(np.arange(cells), np.arange(cells)), -1).reshape(-1, 1, 2) + 0.5) * STRIDE
    wanted = np.zeros((cells * cells, 5), np.float32)
    wanted[((centres > photo.doubtful[:, :2] - 2) & (centres < photo.doubtful[:, 2:] + 2)).all(-1).any(-1), 0] = -1
    if len(photo.boxes):
        reach = np.maximum((photo.boxes[:, 2:] - photo.boxes[:, :2]) * (0.3, 0.17), (5, 8))
        away = np.abs(centres - (photo.boxes[:, :2] + photo.boxes[:, 2:]) / 2) / reach
        distance = np.where(away.max(-1) <= 1, (away**2).sum(-1), np.inf)
        wanted[np.isfinite(distance.min(1)), 0] = 1
        wanted[:, 1:] = photo.boxes[distance.argmin(1)] - np.tile(centres[:, 0], 2)
    return wanted.T.reshape(5, cells, cells)
