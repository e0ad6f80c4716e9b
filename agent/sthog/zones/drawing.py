"""Draws lines and zones on a picture, and a grid to read their points from."""

import cv2
import numpy as np

from sthog.arrays import Floats, Pixels, unit
from sthog.wire.shapes import Line, Shapes

Colour = tuple[int, int, int]
LINE, ZONE, GRID = (255, 220, 60), (60, 160, 255), (255, 255, 255)
GRID_STEPS, GRID_SHARE = 10, 0.4
ARROW_HEIGHTS = 0.07  # of the picture
LETTER_SCALE, LETTER_PX, MARGIN_PX = 0.55, 18, 4


def label(canvas: Pixels, text: str, corner: Floats | tuple[int, int], colour: Colour) -> None:
    """Outlined, and kept within the picture."""
    width = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, LETTER_SCALE, 1)[0][0]
    x = max(min(int(corner[0]) + MARGIN_PX, canvas.shape[1] - width - MARGIN_PX), 0)
    y = min(max(int(corner[1]), LETTER_PX), len(canvas) - MARGIN_PX)
    for shade, shifts in (((0, 0, 0), (-1, 1)), (colour, (0,))):
        for across in shifts:
            for down in shifts:
                cv2.putText(
                    canvas, text, (x + across, y + down), cv2.FONT_HERSHEY_SIMPLEX, LETTER_SCALE, shade, 1, cv2.LINE_AA
                )


def draw_grid(canvas: Pixels) -> None:
    height, width = canvas.shape[:2]
    shares = [step / GRID_STEPS for step in range(1, GRID_STEPS)]
    for share in shares:
        for stripe in (canvas[round(share * height)], canvas[:, round(share * width)]):
            stripe[:] = stripe * (1 - GRID_SHARE) + np.multiply(GRID, GRID_SHARE)
    for share in shares:
        label(canvas, f"{share:.1f}", (round(share * width), 0), GRID)
        label(canvas, f"{share:.1f}", (0, round(share * height) - MARGIN_PX), GRID)


def draw_shapes(canvas: Pixels, shapes: Shapes) -> None:
    for shape in shapes:
        points, is_line = np.multiply(shape.points, canvas.shape[1::-1]), isinstance(shape, Line)
        cv2.polylines(canvas, [points.round().astype(np.int32)], not is_line, LINE if is_line else ZONE, 2, cv2.LINE_AA)
        if is_line:
            _draw_arrow(canvas, points)
            label(canvas, shape.name, points[0] - (0, 2 * MARGIN_PX), LINE)
        else:
            label(canvas, shape.name, np.add(points[points.sum(1).argmin()], (0, LETTER_PX)), ZONE)


def _draw_arrow(canvas: Pixels, points: Floats) -> None:
    """Across the longest stretch, pointing in."""
    stretches = np.diff(points, axis=0)
    longest = int(np.hypot(*stretches.T).argmax())
    across, down = unit(stretches[longest]) * ARROW_HEIGHTS * len(canvas) / 2
    middle = points[longest] + stretches[longest] / 2
    tail, tip = np.subtract(middle, (-down, across)), np.add(middle, (-down, across))
    cv2.arrowedLine(canvas, tail.astype(int).tolist(), tip.astype(int).tolist(), LINE, 2, cv2.LINE_AA, tipLength=0.3)
    label(canvas, "in", np.add(tip, (MARGIN_PX, LETTER_PX)), LINE)
