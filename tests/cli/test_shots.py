import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from sthog.cli.main import commands
from sthog.local.film import write_clip

BLUE, RED = (200, 80, 40), (20, 20, 110)


def shots(*arguments):
    return CliRunner().invoke(commands, ["shots", *map(str, arguments)], catch_exceptions=False)


def scene(colour, motion, seed):
    """Two seconds of spots that drift, shake or keep still."""
    spots = np.random.default_rng(seed).uniform(10, 130, (25, 2))
    for number in range(20):
        picture = np.full((144, 192, 3), colour, np.uint8)
        for spot in np.add(spots, ({"drift": 2 * number, "shake": 4 * (number % 3 == 2), "still": 0}[motion], 0)):
            cv2.circle(picture, spot.astype(int), 3, (255, 255, 255), cv2.FILLED)
        yield picture


def test_shots_are_cut_by_colour_and_grouped_by_motion(tmp_path):
    story = [(BLUE, "drift"), (RED, "shake"), (BLUE, "shake"), (RED, "drift"), (BLUE, "still")]
    write_clip(tmp_path / "a.mp4", (p for seed, part in enumerate(story) for p in scene(*part, seed)), 10)
    ran = shots(tmp_path / "a.mp4", "--json", "--sheet", tmp_path / "sheet.png")
    found = [json.loads(line) for line in ran.stdout.splitlines()]
    assert [(shot["start"], shot["group"]) for shot in found] == [(0, 1), (2, 2), (4, 2), (6, 1), (8, 0)]
    sheet = cv2.imread(str(tmp_path / "sheet.png"))
    assert sheet.shape[:2] == (3 * 172, 2 * 196)
    assert np.median(sheet[50:160, 200:380], (0, 1)) == pytest.approx(RED, abs=8)


def test_a_recording_without_cuts_is_split_by_time(tmp_path):
    write_clip(tmp_path / "a.mp4", scene(BLUE, "still", 0), 10)
    assert (
        shots(tmp_path / "a.mp4", "--longest", "1s", "--groups", 9).stdout
        == "no motion: 0:00.0-0:01.0, 0:01.0-0:01.9\n"
    )


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [("s.png", "a.mp4 does not exist"), ("s.pdf", ".png or .jpg"), ("no/s.png", "no does not exist")],
)
def test_bad_paths_are_refused_before_any_work(sheet, cause, tmp_path):
    failed = shots(tmp_path / "a.mp4", "--sheet", tmp_path / sheet)
    assert failed.exit_code == 1
    assert cause in failed.stderr
