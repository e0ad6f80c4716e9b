import re
import tracemalloc

import pytest

from sthog.errors import UserError
from sthog.local.labels import is_scene, person_of, read_mot, read_scene

ROWS = [[1, 7, 10.5, 20, 30, 80, 1], [2, 7, 12, 20, 30, 80, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "1,7,10.5,20,30,80\n2,7,12,20,30,80",
        "\ufeff1,7,10.5,20,30,80,1,-1,-1,-1\r\n\r\n2,7,12,20,30,80,1,-1,-1,-1\r\n3,7,1,1,1,1,0,-1,-1,-1\r\n,,,,,\r\n",
        "Door camera\n\nFrame;ID;Left;Top;Width;Height\n1;7;10,5;20;30;80\n2;7;12;20;30;80\n",
        ",1,7,,\uff11\uff10.5,20,30,80\n,2,7,,12,20,30,80\n",
        "1\t7\t10.5\t20\t30\t80\n2\t7\t12\t20\t30\t80\n",
        "# frame id x y w h\n 1  7 10.5 20 30 80\n2 7 12 20 30 80\n",
        "1,7,10.5,20,30,80,1.00\n2,7,12,20,30,80,0.9\n3,7,1,1,1,1,0.00\n",
        "1;7;10,5;20;30;80;1,00\n2;7;12;20;30;80;\n3;7;1;1;1;1;0,00\n4;7;1;1;1;1;FALSE\n",
        "\u201c1\u201d,\u201c7\u201d,10.5,20,30,80\n2,7,12,20,30,80\n",
        '"1", "7", "10,5", "20", "30", "80"\n2.0, 7.0, 12, 20, 30, 80\n',
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    (tmp_path / "door.txt").write_bytes(text.encode())
    rows = read_mot(tmp_path / "door.txt").tolist()
    assert rows[:2] == ROWS
    assert [row[6] for row in rows[2:]] == [0] * len(re.findall(r"^[34][,;]7", text, re.MULTILINE))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1,7,10,20,30,80\n2,7,10,20\n", "line 2: expected"),
        ("0,7,10,20,30,80\n", "count from 1"),
        ("1,7,10,20,30,80\n1,7,90,20,30,80\n", "two boxes"),
        ("id,frame,left,top,width,height\n7,1,10,20,30,80\n", "columns must be"),
        ("1;7;1,024;20;30;80\n", "thousands or decimals"),
        ("1,7,10,20,30,80,no\n", "line 1: the seventh column"),
        ("hello\n", "holds no rows"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_line(tmp_path, text, reason):
    (tmp_path / "door.txt").write_text(text)
    with pytest.raises(UserError, match=reason):
        read_mot(tmp_path / "door.txt")


def test_an_entrys_name_gives_its_person():
    assert list(map(person_of, ["07_2.mp4", "07.mp4", "Ann_take_1", "ann"])) == ["07", "07", "ann", "ann"]


@pytest.mark.parametrize("name", ["east.CSV", "East.Txt"])
def test_a_label_file_is_found_whatever_its_case(tmp_path, name):
    (tmp_path / "east.mp4").touch()
    (tmp_path / name).write_text("1,7,10.5,20,30,80\n2,7,12,20,30,80")
    assert is_scene(tmp_path)
    assert read_scene(tmp_path)["east"][1].tolist() == ROWS


def test_memory_is_in_proportion_to_the_file(tmp_path):
    path = tmp_path / "door.txt"
    path.write_text("".join(f"{n // 9 + 1},{n % 9},100.5,200.5,30,80\n" for n in range(10_000)))
    tracemalloc.start()
    rows = read_mot(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows) == 10_000
    assert peak < 8 * path.stat().st_size
