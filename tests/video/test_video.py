import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.local.tracks import BoxLog
from sthog.video.frame import Frame, cut
from sthog.video.recording import Recording
from sthog.video.view import View, parse_masks
from sthog.wire.replies import boot_text
from tests.support.filming import finals, models
from tools.servers import program

QUICK = "-preset ultrafast"


def convert(clips, path, flags, seconds=4.5):
    command = [program("ffmpeg"), "-v", "error", "-y", "-ss", "7", "-t", str(seconds), "-i", clips / "hall.mp4"]
    subprocess.run([*command, *flags.split(), path], check=True)
    return path


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("h265.mp4", f"-c:v libx265 {QUICK} -x265-params log-level=none"),
        ("mjpeg.avi", "-c:v mjpeg -q:v 4"),
        ("odd.mkv", f"-vf scale=481:357 -pix_fmt yuv444p {QUICK}"),
        ("odd.y4m", "-vf scale=481:357"),
        ("grey.mkv", "-pix_fmt gray -c:v ffv1"),
        ("ten-bit.mkv", f"-pix_fmt yuv420p10le {QUICK}"),
        ("5fps.mp4", f"-r 5 {QUICK}"),
        ("60fps.mp4", f"-r 60 {QUICK}"),
        ("variable.mkv", f"-vf select=not(eq(mod(n\\,7)\\,2)+eq(mod(n\\,5)\\,1)) -fps_mode vfr {QUICK}"),
        ("late-start.ts", f"-output_ts_offset 5000 {QUICK}"),
        ("bare.h264", QUICK),
        ("4k.mp4", f"-vf scale=3840:2160:flags=fast_bilinear -r 5 {QUICK}"),
    ],
)
def test_footage_as_users_have_it_gives_the_one_walker(clips, tmp_path, name, flags):
    (track,) = finals(Recording(convert(clips, tmp_path / name, flags), View()))
    assert 0.3 < track.start < 1.8
    assert "sthog" in track.cues
    assert track.colour == ("colour" in track.cues) == (name != "grey.mkv")


def test_a_rotation_flag_is_obeyed(clips, tmp_path):
    upright = Recording(convert(clips, tmp_path / "plain.mp4", QUICK, 0.3), View()).first
    lying = convert(clips, tmp_path / "lying.mp4", f"-vf transpose=clock {QUICK}", 0.3)
    flagged = bytearray(lying.read_bytes())
    matrix = flagged.index(b"tkhd") + 44
    flagged[matrix : matrix + 20] = np.array([0, -65536, 0, 65536, 0], ">i4").tobytes()
    (tmp_path / "flagged.mp4").write_bytes(flagged)
    for frame in (Recording(tmp_path / "flagged.mp4", View()).first, Recording(lying, View(rotate=270)).first):
        assert cv2.absdiff(frame.y, upright.y).mean() < 3


@pytest.mark.parametrize("name", ["10:30 door.avi", "take%d.avi", "T\udcfcr.avi"])
def test_a_name_or_title_that_means_something_to_ffmpeg_or_is_not_utf_8_is_just_a_file(
    clips, tmp_path, monkeypatch, name
):
    convert(clips, tmp_path / "plain.avi", "-metadata title=T\udcfcr", 0.3).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(list(Recording(Path(name), View()))) >= 3


def test_full_range_video_looks_the_same(clips, tmp_path):
    plain, full = (
        Recording(convert(clips, tmp_path / n, f, 0.3), View()).first
        for n, f in (("a.y4m", ""), ("b.avi", "-c:v mjpeg -q:v 2"))
    )
    assert cv2.absdiff(plain.y, full.y).mean() < 2


def test_the_same_walk_in_another_codec_depth_or_range_gives_the_same_boxes(clips, tmp_path):
    def boxes(name, flags):
        agent, log = Agent(*models()), BoxLog(0)
        for frame in Recording(convert(clips, tmp_path / name, flags), View()):
            agent.feed(frame)
            log.note(frame, agent.tracks)
        return {row[0]: row[2:] for row in log.rows({f"{boot_text(0)}-{n}": 1 for n in range(9)})}

    plain = boxes("plain.y4m", "")
    for name, flags, stretch in (
        ("full-range.avi", "-c:v mjpeg -q:v 3", 1),
        ("ten-bit.mkv", f"-pix_fmt yuv420p10le {QUICK}", 1),
        ("half-width.mkv", f"-vf scale=iw/2:ih,setsar=2 {QUICK}", 2),
    ):
        other = boxes(name, flags)
        assert len(other) == pytest.approx(len(plain), rel=0.1)
        errors = [
            np.abs(other[n] * (stretch, 1, stretch, 1) - plain[n]).max() / plain[n][3]
            for n in plain.keys() & other.keys()
        ]
        assert np.percentile(errors, 90) < 0.1


@pytest.mark.parametrize("matrix", ["bt470bg", "bt709", "bt2020nc"])
@pytest.mark.parametrize("layout", ["yuv420p", "yuvj422p"])
def test_colours_are_read_by_the_matrix_that_the_video_names(tmp_path, matrix, layout):
    cv2.imwrite(str(tmp_path / "flat.png"), np.full((64, 64, 3), colour := (40, 190, 70), np.uint8))
    scale = f"scale=out_color_matrix={matrix.removesuffix('nc').replace('470bg', '601')}"
    flags = ["-vf", scale, "-pix_fmt", layout, "-colorspace", matrix, "-c:v", "libx264", "-qp", "0"]
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", tmp_path / "flat.png", *flags, tmp_path / "a.mkv"], check=True
    )
    assert Recording(tmp_path / "a.mkv", View()).first.bgr((0, 0, 64, 64), (2, 2))[0, 0].tolist() == pytest.approx(
        colour, abs=3
    )


def test_a_lying_picture_with_wide_pixels_is_stretched_the_right_way(clips, tmp_path):
    frame = Recording(convert(clips, tmp_path / "a.mkv", "-vf scale=240:360,setsar=2", 0.2), View(rotate=90)).first
    assert (frame.size, frame.stored_size) == ((360, 480), (360, 240))


def test_frames_after_a_gap_in_the_recording_keep_their_true_times(clips, tmp_path):
    flags = f"-vf setpts=PTS+gte(N\\,5)*60/TB,trim=end_frame=10 -fps_mode passthrough {QUICK}"
    times = [frame.time for frame in Recording(convert(clips, tmp_path / "gap.mkv", flags, 1), View())]
    assert times[4:7] == pytest.approx([0.4, 60.5, 60.6])


@pytest.mark.parametrize(("name", "stated_fps"), [("bare.mjpeg", None), ("bare.h264", 10)])
def test_a_bare_stream_follows_the_rate_given_or_says_what_it_assumes(clips, tmp_path, caplog, name, stated_fps):
    path = convert(clips, tmp_path / name, "", 1)
    assert [frame.time for frame in Recording(path, View(), 5)] == pytest.approx(np.arange(10) / 5)
    assert not caplog.text
    last = list(Recording(path, View()))[-1]
    assert last.time == pytest.approx((last.number - 1) / (stated_fps or 25))
    assert ("25 a second is assumed: give --fps" in caplog.text) == (not stated_fps)


def test_fast_video_is_thinned_evenly_and_keeps_its_frame_numbers(clips, tmp_path):
    frames = list(Recording(convert(clips, tmp_path / "fast.mp4", f"-r 60 {QUICK}", 1), View()))
    assert [frame.number for frame in frames[:4]] == [1, 5, 9, 13]
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / 15)


def test_a_folder_of_frames_is_read_in_natural_order(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), np.full((40, 40, 3), 20 * number, np.uint8))
    (tmp_path / "._frame1.PNG").write_text("left by macOS")
    levels = [int(frame.y[0, 0]) for frame in Recording(tmp_path, View())]
    assert len(levels) == 3
    assert levels == sorted(levels)


def test_the_raw_bottom_up_avi_reads_whole_and_upright(data):
    recording = Recording(data / "odd/raw-bottom-up.avi", View())
    assert len(finals(recording)) == 1
    assert recording.decoder.decoded == 43


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("gone.mp4", None, "does not exist"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"hello" * 99, "cannot be read"),
        ("a.txt", b"hello\n" * 999, "video"),
    ],
)
def test_what_is_not_video_is_named(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=reason):
        Recording(tmp_path / name, View())


def test_damage_is_counted_and_makes_no_false_track(clips, tmp_path):
    content = bytearray(convert(clips, tmp_path / "whole.ts", f"-g 10 {QUICK}").read_bytes())
    for place in range(len(content) // 3, 2 * len(content) // 3, 9000):
        content[place : place + 1500] = np.random.default_rng(place).bytes(1500)
    (tmp_path / "damaged.ts").write_bytes(content)
    recording = Recording(tmp_path / "damaged.ts", View())
    tracks = finals(recording)
    assert recording.decoder.faults > 0
    assert tracks
    assert all(
        abs(point.top + point.height - 7900) < 900 for track in tracks for point in track.path
    )  # on the walker's line


def test_a_change_of_resolution_ends_the_tracks_and_starts_afresh(clips, tmp_path):
    parts = [
        convert(clips, tmp_path / f"{n}.h264", f"-vf scale={size} {QUICK}", 3.5)
        for n, size in enumerate(("480:360", "640:400"))
    ]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    first, second = finals(Recording(tmp_path / "both.h264", View()))
    assert first.path[-1].time < 3.5 < second.start
    assert (first.aspect, second.aspect) == pytest.approx((4 / 3, 1.6))


def test_clips_that_differ_only_under_a_mask_give_the_same_frames_and_reports(clips):
    view, rng = View(masks=parse_masks("0.31,0.1,0.33,0.23; 0.4,0.2,0.9,0.2,0.9,0.3")), np.random.default_rng(0)
    plain, marked = list(Recording(clips / "door.mp4", View())), []
    for frame in plain:
        y, u = frame.y.copy(), frame.u.copy()
        y[36:119, 149:307], u[18:60, 74:154] = rng.integers(0, 256, (83, 158)), rng.integers(0, 256, (42, 80))
        marked.append(replace(frame, y=y, u=u))
    plain, marked = ([view.apply(frame) for frame in frames] for frames in (plain, marked))
    assert all(np.array_equal(a.y, b.y) and np.array_equal(a.u, b.u) for a, b in zip(plain, marked, strict=True))
    assert finals(plain) == finals(marked) != []


@pytest.mark.parametrize("text", ["0,0,1", "0,0,200,100", "a,b,c,d", "0,0,0,0.5", "0,0,nan,1", "0,1,0,1,0,3,0,5"])
def test_a_mask_that_makes_no_sense_is_refused(text):
    with pytest.raises(ValueError, match=text[:3]):
        parse_masks(text)


@given(*[st.integers(-30, 40)] * 2, *[st.integers(1, 30)] * 2)
def test_a_cut_anywhere_repeats_the_edge(left, top, width, height):
    plane = np.arange(120, dtype=np.uint8).reshape(10, 12)
    wanted = np.pad(plane, 80, "edge")[80 + top : 80 + top + height, 80 + left : 80 + left + width]
    assert np.array_equal(cut(plane, (left, top, left + width, top + height)), wanted)


def test_an_evenly_tinted_picture_has_no_colour():
    grey = np.random.default_rng(0).integers(40, 200, (64, 64, 1))
    assert not Frame.from_bgr(0, 1, (grey + np.array([25, 0, 20])).astype(np.uint8)).has_colour()
