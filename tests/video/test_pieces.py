from datetime import datetime
from pathlib import PurePath
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.video.names import time_in_name, time_in_path
from sthog.video.pieces import files_in, read_pieces
from sthog.video.recording import Recording
from sthog.video.view import View
from tools.recorder import write_piece

BERLIN = ZoneInfo("Europe/Berlin")
EIGHT = datetime(2025, 1, 2, 8, tzinfo=BERLIN).timestamp()


def ramp(seconds):
    """Each picture's brightness tells its number."""
    return [np.full((48, 64, 3), 2 * number, np.uint8) for number in range(round(10 * seconds))]


def read(folder, **more):
    notes = []
    pieces = read_pieces(files_in(folder, notes.append), BERLIN, None, notes.append, **more)
    return pieces and [round(piece.start - EIGHT, 2) for piece in pieces], notes


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("ch1_20250102081500_20250102082000.mp4", "2025-01-02T08:15:00"),
        ("Yard 2025-01-02 08.15.00.MKV", "2025-01-02T08:15:00"),
        ("cam_01_02_2025-01-02_08-15-00.mp4", "2025-01-02T08:15:00"),
        ("NVR 2049_2025_0102_081500_001.mp4", "2025-01-02T08:15:00"),
        ("192.168.1.64_01_20250102081500250.mp4", "2025-01-02T08:15:00.250"),
        ("Door 2025-1-2 at 8.15.00\u202fPM.mov", "2025-01-02T20:15:00"),
        ("2025-01-02 12.15.00 AM.mov", "2025-01-02T00:15:00"),
        ("2025年01月02日08时15分00秒.dav", "2025-01-02T08:15:00"),
        ("2025-01-02_08h15.avi", "2025-01-02T08:15:00"),
        ("202501020815-amcrest.mp4", "2025-01-02T08:15:00"),
        ("20250102-081500-0830.mp4", "2025-01-02T08:15:00"),
        ("20250102T081500Z.mp4", "2025-01-02T08:15:00+00:00"),
        ("2025-01-02 08-15-00 UTC.mp4", "2025-01-02T08:15:00+00:00"),
        ("2025-10-26 02.30.00+0100.mp4", "2025-10-26T02:30:00+01:00"),
        ("2025-01-02T08:15:00-05:00.mp4", "2025-01-02T08:15:00-05:00"),
        ("20250102081500zone.mp4", "2025-01-02T08:15:00"),
        ("02-01-2025_08-15-00_02-01-2025_08-20-00.mp4", None),
        ("02_01_2025_08_15_00_02_01_2025_08_20_00.mp4", None),
        ("02.01.2025 08.15.00.mp4", None),
        ("20250102_0001.mp4", None),
        ("20251302081500.mp4", None),
        ("2025-01-02.mp4", None),
    ],
)
def test_a_name_gives_its_first_date_and_time_or_nothing(name, written):
    assert repr(time_in_name(name)) == repr(written and datetime.fromisoformat(written))


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(["", "-", "_", ".", " "]),
    st.sampled_from(["", "T", "_", " ", "-", " - "]),
    st.sampled_from(["", "-", ".", ":", "_"]),
    st.sampled_from(["", "ch1_", "Yard ", "cam-12-"]),
)
def test_any_separators_will_do(moment, in_date, between, in_time, before):
    text = f"{in_date.join(['%Y', '%m', '%d'])}{between}{in_time.join(['%H', '%M', '%S'])}"
    assert time_in_name(f"{before}{moment:{text}}_{moment:{text}}.mp4") == moment.replace(microsecond=0)


@pytest.mark.parametrize(
    "path",
    [
        "2025-01-02/001/dav/08/08.15.00-08.20.00[R][0@0][0].dav",
        "case of 2025-03-01/2025/01/02/081500.mp4",
        "20250102/ch1_08h15m00s.mp4",
        "2025010208/02-01-25 08.15.00.mp4",
    ],
)
def test_the_nearest_folders_give_the_date_and_the_name_the_time(path):
    assert time_in_path(PurePath(path)) == datetime(2025, 1, 2, 8, 15)


def test_pieces_are_found_among_other_files_and_the_doubtful_are_named(tmp_path):
    write_piece(tmp_path / "ch1_20250102080000.mp4", ramp(2.6))
    write_piece(tmp_path / "2025-01-02/08.00.02.ts", ramp(2), first_stamp=500)  # it joins, at 2.6 s
    write_piece(tmp_path / "other/clip.MKV", ramp(1), created="2025-01-02T07:01:00Z")
    write_piece(tmp_path / "20250102080200.xyz", ramp(1), layout="avi")
    write_piece(tmp_path / "unknown.mp4", ramp(1))
    write_piece(tmp_path / "2025-10-26 02.30.00.mp4", ramp(1))
    for counter in ("000001", "000002"):
        write_piece(tmp_path / f"2025-01-03/{counter}.mp4", ramp(4))
    for name in ("20250102080300.mp4", "._20250102080000.mp4", "player.exe", "index.bin", "thumb.jpg"):
        (tmp_path / name).write_bytes(b"nothing" * 20)
    (tmp_path / "other/loop").symlink_to(tmp_path)
    starts, notes = read(tmp_path)
    assert starts == [0, 2.6, 60, 120]
    wanted = ["080300.mp4 cannot be read", "02.30.00.mp4: the clocks", "unknown.mp4: neither", "01.mp4: n", "02.mp4: n"]
    assert [part in note for part, note in zip(wanted, notes, strict=True)] == [True] * 5


def test_a_folder_of_frames_has_no_pieces_and_a_lone_piece_takes_the_given_start(tmp_path):
    (tmp_path / "1.png").touch()
    assert read(tmp_path) == (None, [])
    write_piece(tmp_path / "export.mp4", ramp(1))
    assert read(tmp_path, start=EIGHT + 5) == ([5], [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_a_recordings_length_and_excerpts_agree_with_reading_it_whole(tmp_path, name):
    first_stamp = 100 * name.endswith(("mkv", "ts"))
    recording = Recording(write_piece(tmp_path / name, ramp(9), first_stamp=first_stamp), View())
    whole = [(round(frame.time, 2), frame.y[0, 0]) for frame in recording]
    assert recording.seconds == pytest.approx(9, abs=0.05)
    assert [(round(frame.time, 2), frame.y[0, 0]) for frame in recording.excerpt(6.95, 7.45)] == whole[70:75]
    assert recording.decoder.decoded < 60 or name == "a.h264"


def test_a_stream_whose_clock_is_reset_keeps_its_length_and_its_times(tmp_path):
    parts = [write_piece(tmp_path / f"{n}.ts", ramp(8)[n : n + 40], first_stamp=900 - 20 * n) for n in (0, 40)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    recording = Recording(tmp_path / "both.ts", View())
    assert recording.seconds == pytest.approx(8, abs=0.15)
    assert next(recording.excerpt(5.95, 7)).y[0, 0] == pytest.approx(16 + 120 * 219 / 255, abs=3)
