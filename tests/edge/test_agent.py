import itertools

import cv2
import numpy as np
import pytest

from sthog.demo.figure import Looks, Stride, draw_figure, seen_from, walking
from sthog.demo.stage import CAST, Room, Walk
from sthog.edge.agent import Agent
from sthog.video.frame import Frame
from sthog.wire import packet
from tests.support.filming import finals, frames, models, reports


def centres(track):
    return np.array([point.left + point.width / 2 for point in track.path])


def grey(picture):
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def test_a_walker_gives_a_first_report_within_3_s_and_both_take_under_7_kb():
    truth = []
    (first_at, first), *_, (_, last) = reports(frames(Room().film([Walk(4, 0.5, depth=0.2)], 8, truth=truth)))
    assert first_at - truth[0][0] / 10 <= 3
    assert (first.final, last.final, first.track) == (False, True, last.track)
    assert set(last.cues) == {"sthog", "appearance", "gait", "colour"}
    assert (
        sum(len(packet.seal(1, 1, 0, packet.encode_body(packet.Sighted("door", 9, r)))) for r in (first, last)) <= 7000
    )


def test_an_empty_noisy_scene_is_searched_only_at_the_start():
    rng, scenery, searched = np.random.default_rng(0), Room().scenery(), []
    noisy = ((scenery + rng.normal(0, 4, scenery.shape)).clip(0, 255).astype(np.uint8) for _ in range(40))
    agent = Agent(lambda frame, _: searched.append(frame.time) or np.zeros((0, 5)), models()[1])
    assert reports(frames(noisy), agent) == []
    assert max(searched) <= 1


def test_someone_who_stands_still_keeps_one_track_with_bounded_updates():
    made = reports(frames(Room().film([Walk(2, 0, pause=60)], 68, fps=5), 5))
    assert {report.track for _, report in made} == {1}
    assert made[-1][1].path[-1].time > 64
    assert len(made) <= 11


@pytest.mark.parametrize(("size", "tall"), [((1280, 720), 42), ((320, 240), 230)])
def test_people_are_found_from_40_px_to_the_full_frame(size, tall):
    def film():
        scenery, (stride, looks) = Room(size=size).scenery(), CAST[0]
        for time in np.arange(0, 1.9 if tall > 100 else 3, 0.1):
            scale, picture = tall / stride.height, scenery.copy()
            draw_figure(
                picture,
                walking(stride, time),
                looks,
                seen_from(1.3, 0.1, (50 + 0.7 * scale * time, size[1] * 0.98), scale),
            )
            yield picture

    (track,) = finals(frames(film()))
    assert track.pixels == pytest.approx(tall, rel=0.15)


def test_two_people_dressed_alike_cross_without_a_swap_and_the_overlap_is_in_no_description():
    tracks = finals(frames(Room().film([Walk(0, 0, depth=0.3), Walk(0, 0, rightward=False, depth=0.4)], 6)))
    assert len(tracks) >= 2
    for track in tracks:
        steps = np.diff(centres(track))
        assert (steps > -100).all() or (steps < 100).all()
    alone = finals(frames(Room().film([Walk(0, 0, depth=0.3)], 6)))[0]
    assert sum(track.clear_s for track in tracks) < 2 * alone.clear_s - 0.5


def test_a_track_ends_when_its_person_leaves_past_a_dummy_and_the_dummy_gets_none():
    class Shop(Room):
        def scenery(self):
            picture = super().scenery()
            dummy = Looks(1, (200, 200, 200), (60, 60, 60), (60, 60, 60), (40, 40, 40))
            draw_figure(picture, walking(Stride(), 0, 0), dummy, seen_from(0.3, 0.2, (425, 300), 78))
            return picture

    made = reports(frames(Shop().film([Walk(0, 0.5)], 16)))
    assert made[-1][0] < 10
    assert len({report.track for _, report in made}) == 1


def test_infrared_switching_on_makes_no_false_track_and_takes_the_colour_away():
    film = Room().film([Walk(0, 5)], 11)
    night = (cv2.convertScaleAbs(grey(picture), alpha=0.6, beta=10) for picture in film)
    (track,) = finals(frames(itertools.chain(itertools.islice(film, 30), night)))
    assert 5 < track.start < 6.3
    assert not track.colour
    assert "colour" not in track.cues


def test_a_track_that_goes_from_colour_to_infrared_is_described_in_one_of_them():
    film = Room().film([Walk(2, 0, pause=3)], 10)
    made = reports(frames(itertools.chain(itertools.islice(film, 45), map(grey, film))))
    assert [(report.colour, "colour" in report.cues) for _, report in (made[0], made[-1])] == [
        (True, True),
        (False, False),
    ]


def test_a_black_or_tiny_picture_does_no_harm():
    rng = np.random.default_rng(0)
    pictures = [np.zeros((32, 32, 3), np.uint8)] * 5 + [rng.integers(0, 256, (34, 600, 3), np.uint8) for _ in range(20)]
    assert finals(Frame.from_bgr(n / 10, n, picture) for n, picture in enumerate(pictures)) == []
