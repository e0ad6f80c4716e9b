import pytest

from sthog.errors import UserError
from sthog.local.labels import person_of, read_mot

ROWS = [[1, 7, 10.5, 20, 30, 80], [2, 7, 12, 20, 30, 80]]


@pytest.mark.parametrize(
    "text",
    [
        "1,7,10.5,20,30,80\n2,7,12,20,30,80",
        "\ufeff1,7,10.5,20,30,80,1,-1,-1,-1\r\n\r\n2,7,12,20,30,80,1,-1,-1,-1\r\n3,7,1,1,1,1,0,-1,-1,-1\r\n,,,,,\r\n",
        "Door camera\n\nFrame;ID;Left;Top;Width;Height\n1;7;10,5;20;30;80\n2;7;12;20;30;80\n",
        ",1,7,,\uff11\uff10.5,20,30,80\n,2,7,,12,20,30,80\n",
        "1\t7\t10.5\t20\t30\t80\n2\t7\t12\t20\t30\t80\n",
        "# frame id x y w h\n 1  7 10.5 20 30 80\n2 7 12 20 30 80\n",
        '"1", "7", "10,5", "20", "30", "80"\n2.0, 7.0, 12, 20, 30, 80\n',
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    (tmp_path / "door.txt").write_bytes(text.encode())
    assert read_mot(tmp_path / "door.txt").tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1,7,10,20,30,80\n2,7,10,20\n", "line 2: expected"),
        ("0,7,10,20,30,80\n", "count from 1"),
        ("1,7,10,20,30,80\n1,7,90,20,30,80\n", "two boxes"),
        ("id,frame,left,top,width,height\n7,1,10,20,30,80\n", "columns must be"),
        ("1;7;1,024;20;30;80\n", "thousands or decimals"),
        ("hello\n", "holds no rows"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_line(tmp_path, text, reason):
    (tmp_path / "door.txt").write_text(text)
    with pytest.raises(UserError, match=reason):
        read_mot(tmp_path / "door.txt")


def test_an_entrys_name_gives_its_person():
    assert list(map(person_of, ["07_2.mp4", "07.mp4", "Ann_take_1", "ann"])) == ["07", "07", "ann", "ann"]
