import itertools
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from sthog.attributes.posture import ANGLES
from sthog.attributes.watcher import NAMES
from sthog.cli.main import commands
from sthog.demo.stage import Room, Walk
from sthog.errors import UserError
from sthog.local.film import write_clip
from sthog.local.lessons import read_angles

ROOM = Room(size=(240, 240))


def sthog(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for label, person in itertools.product(("passing", "waiting"), range(3)):
        (folder / label).mkdir(exist_ok=True)
        clip = folder / label / f"{person}_1.mp4" if person < 2 else folder.with_name(f"{label}.mp4")
        write_clip(clip, ROOM.film([Walk(person, -0.3, pause=9 * (label == "waiting"))], 4.5), 10)
    return folder


@pytest.mark.parametrize("kind", NAMES)
def test_a_trained_model_names_a_stranger_in_events(kind, labelled, tmp_path):
    trained = sthog("train", kind, labelled, "--out", tmp_path / "own")
    assert "passing" in trained.stdout
    sources = [f"{label}={labelled.with_name(f'{label}.mp4')}" for label in ("passing", "waiting")]
    ran = sthog("run", *sources, "--json", "--attributes", kind, f"--{kind}-model", tmp_path / "own")
    events = [event for event in map(json.loads, ran.stdout.splitlines()) if event["type"] == "left"]
    assert {event["camera"]: event[kind] for event in events} == {"passing": "passing", "waiting": "waiting"}


def test_angles_are_learned_from_a_table(labelled, tmp_path):
    shutil.copy(labelled / "passing" / "0_1.mp4", tmp_path / "a.mp4")
    np.savetxt(tmp_path / "a.csv", [[frame, *range(24)] for frame in range(1, 37)], delimiter=",")
    assert sthog("train", "posture", tmp_path, "--out", tmp_path / ".own").exit_code == 0
    with np.load(tmp_path / ".own") as model:
        assert model["biases"] == pytest.approx(range(24), abs=0.01)


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ([], "holds no videos"),
        (["a.mp4"], "has no label"),
        (["a/x.mp4"], "at least two labels"),
        (["a/x.mp4", "b?/x.mp4"], "cannot name a label"),
        (["a/x.mp4", "b/notes.txt"], "holds no videos"),
        (["a/x.mp4", "b/x.avi"], "x.avi is empty"),
        (["a/x.mp4", "b/x.mp4"], "no clip of 'a' shows a whole person"),
    ],
)
def test_odd_folders_are_refused_in_one_line(kind, paths, cause, tmp_path):
    for path in map(tmp_path.joinpath, paths):
        path.parent.mkdir(exist_ok=True)
        path.touch()
        if path.suffix == ".mp4":
            write_clip(path, [np.zeros((64, 64, 3), np.uint8)] * 3, 10)
    failed = sthog("train", kind, tmp_path, "--out", tmp_path / "own")
    assert (failed.exit_code, failed.stderr.count("\n")) == (1, 1)
    assert cause in failed.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_angles_are_read_as_a_spreadsheet_saves_them(encoding, tmp_path):
    heading = ";".join(f'"{name.replace("_", " ").title()}"' for name in [*reversed(ANGLES), "frame", "note"])
    row = ";".join([*(f"{angle},5" for angle in reversed(range(24))), "7", "blurred"])
    (tmp_path / "a.csv").write_bytes(f"sep=;\r\n{heading}\r\n{row}\r\n;;;\r\n".encode(encoding))
    assert {frame: row.tolist() for frame, row in read_angles(tmp_path / "a.csv").items()} == {
        7: [angle + 0.5 for angle in range(24)]
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no angles"),
        ("frame,x", "lacks the column left_upper_arm_lift"),
        ("1,2,3", "line 1: expected a frame number and 24 angles"),
        ("0" + ",1" * 24, "count from 1"),
        ("1" + ",nan" * 24, "between -180 and 180"),
        ("PK\0\0", "save it as CSV"),
    ],
)
def test_a_bad_table_of_angles_is_refused(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_angles(tmp_path / "a.csv")
