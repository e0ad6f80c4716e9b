import re
from pathlib import Path

import pytest

from sthog.errors import UserError
from sthog.matcher.zones_file import read_zones
from sthog.wire.shapes import MOST_POINTS, MOST_SHAPES, Line, Zone, decode_shapes, encode_shapes

CLEAN = """[[line]]
name = "front door"
camera = "door"
points = [[0.2, 0.8], [1, 0.8]]   # a comment
entrance = true

[[zone]]
name = "Zo\u00eb\u2019s till #2"
camera = "hall"
points = [[0, 0.5], [0.4, 0.5], [0.4, 0.9], [0.1, 0.9]]
loiter = "2m"
tag = "staff"
"""
CORNERS = ((0, 0.5), (0.4, 0.5), (0.4, 0.9), (0.1, 0.9))
SHAPES = (
    Line(name="front door", camera="door", points=((0.2, 0.8), (1, 0.8)), entrance=True),
    Zone(name="Zo\u00eb\u2019s till #2", camera="hall", points=CORNERS, loiter_s=120, tag="staff"),
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "zones.toml").write_bytes(text.encode(encoding))
        return read_zones(tmp_path / "zones.toml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n").rstrip(),
        CLEAN.replace(" = ", "\u00a0= ").replace('"door"', '" door "').replace("\u00eb", "e\u0308"),
        CLEAN.replace('"2m"', "120").replace("0.9]]", "0.9], [0, 0.5]]"),
    ],
    ids=["clean", "windows", "pasted", "closed by hand"],
)
def test_the_file_as_people_save_it_gives_the_clean_shapes(read, text):
    assert read(text) == SHAPES == decode_shapes(encode_shapes(read(text)))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(read, encoding):
    with pytest.raises(UserError, match="is not UTF-8"):
        read(CLEAN, encoding)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("entrance", "entrence", r"\[\[line\]\] number 1, 'front door': 'entrence' is unknown.* points, entrance"),
        ("[[zone]]", "[[zones]]", "'zones' is unknown here: the keys are line, zone"),
        ("[[zone]]", "[zone]", r"zone must be written as in \[\[zone\]\]"),
        ("[0.4, 0.5]", "[0,4, 0,5]", r"number 1, .*points must be written as in points = \[\[0.2"),
        ('"staff"', '["staff"]', 'tag must be written as in tag = "staff"'),
        ('camera = "hall"', "", "number 1, .*camera is missing"),
        ('"2m"', "2m", r"at line 11.*'loiter = 2m.*Values are written as"),
        ("[0.4, 0.5]", "[640, 360]", r"number 1, .*point 2, \[640, 360\], must be fractions"),
        ("[0.4, 0.5]", "[nan, 0.5]", "must be fractions"),
        ("[0.4, 0.9], [0.1, 0.9]", "[0.1, 0.9], [0.4, 0.9]", r"crosses itself, where \[0.4, 0.5\] to \[0.1, 0.9\]"),
        ("[0.4, 0.9], [0.1, 0.9]", "[0.2, 0.5]", "covers nothing"),
        ("[1, 0.8]", "[0.2, 0.8]", "needs 2 to 64 different points"),
        ("[1, 0.8]", ", ".join(f"[0.{300 + n}, 0.8]" for n in range(MOST_POINTS)), "needs 2 to 64"),
        ('"2m"', '"soon"', "such as 90s"),
        ('"staff"', "\u201cstaff\u201d", "line 12 has curly quotes"),
        ('"front door"', '"a\\nb"', "on one line"),
        ('"hall"', '"hall/+"', "not a usable name"),
        ("entrance = true", "entrance = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_place(read, old, new, cause):
    with pytest.raises(UserError, match=cause):
        read(CLEAN.replace(old, new))


def test_the_manuals_recipes_are_read(read):
    recipes = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/zones.md").read_text(), re.DOTALL)
    assert [[shape.name for shape in read(text)] for text in recipes] == [
        ["front door", "behind the till", "queue"],
        ["doorstep"],
    ]


def test_a_camera_has_each_name_once_and_a_limit_of_shapes(read):
    line = CLEAN.partition("[[zone]]")[0]
    assert len(read(line + line.replace('"door"', '"back"'))) == 2
    with pytest.raises(UserError, match=r"number 2, .* already has a line"):
        read(line * 2)
    lines = [line.replace("front", str(n)) for n in range(MOST_SHAPES + 1)]
    assert len(read("".join(lines[1:]))) == MOST_SHAPES
    with pytest.raises(UserError, match="at most 32"):
        read("".join(lines))
