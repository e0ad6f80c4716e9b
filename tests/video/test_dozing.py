"""A figure crosses an otherwise empty picture, in streams as cameras code them."""

import itertools

import av
import cv2
import numpy as np
import pytest

from sthog.tracking.pipeline import Pipeline
from sthog.video.recording import Recording
from sthog.video.view import View
from tests.support import troubles

FPS, SECONDS, STREET = 10, 30, troubles.street()
X264 = "libx264", "x264-params", "keyint=20:scenecut=0:"
X265 = "libx265", "x265-params", "log-level=none:pools=none:frame-threads=1:keyint=20:scenecut=0:"
CONSTANT = "bitrate=300:vbv-maxrate=300:vbv-bufsize=300"
DOZING = {
    "h264, variable rate": (X264, "crf=23"),
    "h264, constant rate": (X264, f"{CONSTANT}:nal-hrd=cbr"),
    "h264, reordered": (X264, "bframes=3"),
    "h265, variable rate": (X265, "bframes=0:crf=23"),
    "h265, constant rate": (X265, f"bframes=0:{CONSTANT}:strict-cbr=1"),
}
WAKEFUL = {
    "rare key frames": (X264, "keyint=50"),
    "open groups": (X265, "bframes=3:b-adapt=0:keyint=18:open-gop=1"),
    "intra refresh": (X264, "intra-refresh=1"),
}


def write(path, coding, visit, height=40, clock=False):
    (encoder, option, usual), more = coding
    with av.open(path, "w") as out:
        stream = out.add_stream(encoder, FPS, options={"preset": "ultrafast", option: usual + more})
        stream.codec_context.height, stream.codec_context.width = STREET.shape[:2]
        grain = np.random.default_rng(0).integers(0, 4, (7, *STREET.shape[:2], 1), np.uint8)
        for number in range(SECONDS * FPS):
            picture, share = STREET + grain[number % 7], (number / FPS - visit[0]) / (visit[1] - visit[0])
            if 0 <= share <= 1:
                cv2.rectangle(picture, (round(300 * share), 90, height // 3, height), (10, 10, 10), cv2.FILLED)
            if clock:
                cv2.rectangle(picture, (8, 4, 30, 16), (0, 0, 0), cv2.FILLED)
                cv2.putText(picture, f"{number // FPS:02}", (9, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        out.mux(stream.encode())
    return path


def watched(path):
    """The frames that a pipeline is given, by number."""
    recording, pipeline, given = Recording(path, View()), Pipeline(lambda *_: np.zeros((0, 5))), {}
    recording.doze_for(pipeline)
    for frame in recording:
        pipeline.step(frame)
        given[frame.number] = frame
    assert recording.decoder.faults == 0
    return given


def check_against_decoding_all(path, given, visit):
    every = {frame.number: frame for frame in Recording(path, View())}
    assert all(a < b for a, b in itertools.pairwise(given))
    assert {number for number, frame in every.items() if visit[0] <= frame.time <= visit[1]} <= given.keys()
    assert max(given) == max(every)
    for number, frame in given.items():
        assert (frame.time, frame.after_break) == (pytest.approx(every[number].time), False)
        assert np.array_equal(frame.y, every[number].y)


@pytest.mark.parametrize("coding", DOZING)
def test_empty_video_gives_its_key_frames_and_a_visit_all_of_its_own(tmp_path, coding):
    given = watched(path := write(tmp_path / "a.mkv", DOZING[coding], visit := (16.1, 18.1)))
    check_against_decoding_all(path, given, visit)
    assert len(given) < 0.55 * SECONDS * FPS
    assert max(frame.held_s for frame in given.values()) <= 2


@pytest.mark.parametrize("coding", WAKEFUL)
def test_a_stream_that_key_frames_cannot_stand_for_is_decoded_whole(tmp_path, coding):
    assert len(watched(write(tmp_path / "a.mkv", WAKEFUL[coding], (16.1, 18.1)))) == SECONDS * FPS


def test_someone_who_dashes_by_between_two_key_frames_shows_in_the_size_of_the_packets(tmp_path):
    given = watched(path := write(tmp_path / "a.mkv", (X264, "crf=30"), visit := (16.4, 17.6), height=140))
    check_against_decoding_all(path, given, visit)
    assert len(given) < 0.55 * SECONDS * FPS


def test_a_clock_in_the_picture_does_not_keep_the_decoder_awake(tmp_path):
    given = watched(path := write(tmp_path / "a.mkv", DOZING["h264, constant rate"], (26.1, 28.1), clock=True))
    check_against_decoding_all(path, given, (26.1, 28.1))
    assert sum(12 < frame.time < 26 for frame in given.values()) < 4 * FPS
