"""Draws docs/sthog.jpg: one of the demo's walkers, and the two halves of their STHOG descriptor through a step."""

import cv2
import numpy as np

from sthog.cues.base import WINDOW, WINDOW_ASPECT
from sthog.demo.stage import DEMO, Walk
from sthog.histograms import BINS, COLUMNS, FULL, ROWS, sthog

CELL_PIXELS, MOMENTS, STEP_S, LAG_S = 15, 5, 0.12, 0.14
SIZE = (COLUMNS * CELL_PIXELS, ROWS * CELL_PIXELS)
TITLES = ("The window", "Shape: edge directions", "Motion: change in time")


def window_at(time: float) -> np.ndarray:
    room, (first, *_) = DEMO["gate"]
    picture = room.scenery()
    _, top, _, bottom = room.draw(picture, Walk(first.person, 0), time)
    # The head's place, since the box swings with the limbs.
    head = np.abs(picture.astype(int) - room.scenery())[round(top) + 2 : round(top) + 12].sum((0, 2))
    middle, height = np.average(np.arange(len(head)), weights=head), 1.1 * (bottom - top)
    return cv2.getRectSubPix(picture, (round(height * WINDOW_ASPECT), round(height)), (middle, (top + bottom) / 2))


def shape(orientations: np.ndarray) -> np.ndarray:
    picture = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    for flat in orientations.argsort(None):  # the strongest on top
        row, column, step = np.unravel_index(flat, orientations.shape)
        angle = np.pi * (step + 0.5) / BINS
        centre, along = np.array([column + 0.5, row + 0.5]), 0.45 * np.array([-np.sin(angle), np.cos(angle)])
        ends = (np.array([centre - along, centre + along]) * CELL_PIXELS * 16).astype(int).tolist()
        light = min(340 * int(orientations[row, column, step]) / FULL, 255)
        cv2.line(picture, *ends, (light,) * 3, 1, cv2.LINE_AA, 4)
    return picture


def motion(elevations: np.ndarray) -> np.ndarray:
    steepness = elevations @ np.arange(BINS) / (elevations.sum(-1) + 1) / (BINS - 1)
    colours = cv2.applyColorMap((255 * steepness).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return cv2.resize(colours, SIZE, interpolation=cv2.INTER_NEAREST)


def column_at(time: float) -> list[np.ndarray]:
    windows = [window_at(time + lag) for lag in (-LAG_S, 0, LAG_S)]
    greys = (cv2.resize(cv2.cvtColor(w, cv2.COLOR_BGR2GRAY), WINDOW, interpolation=cv2.INTER_AREA) for w in windows)
    (cells,) = sthog(*(grey[None] for grey in greys))
    return [cv2.resize(windows[1], SIZE, interpolation=cv2.INTER_CUBIC), shape(cells[:, :, 0]), motion(cells[:, :, 1])]


def main() -> None:
    rows = []
    for title, *panels in zip(TITLES, *(column_at(2 + n * STEP_S) for n in range(MOMENTS)), strict=True):
        row = np.hstack([cv2.copyMakeBorder(p, 26, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255,) * 3) for p in panels])
        rows.append(cv2.putText(row, title, (4, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA))
    cv2.imwrite("docs/sthog.jpg", np.vstack(rows), [cv2.IMWRITE_JPEG_QUALITY, 80])


if __name__ == "__main__":
    main()
