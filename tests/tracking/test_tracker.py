"""The tracker on drawn figures with given boxes, so that no network takes part."""

import cv2
import numpy as np
import pytest

from sthog.tracking.background import Background
from sthog.tracking.pipeline import Pipeline
from sthog.tracking.track import Life
from sthog.tracking.tracker import Tracker
from sthog.video.frame import Frame
from tests.support import troubles

STREET = troubles.street()


def draw(picture, x, nod=0, arm=0, coat=20):
    """Returns the box. Someone 100 px tall, whose head and one arm can move."""
    x = round(x)
    cv2.rectangle(picture, (x - 13, 88, 26, 44), (coat,) * 3, cv2.FILLED)
    cv2.circle(picture, (x + nod, 79), 8, (215, 215, 215), cv2.FILLED)
    for start, end in (((-7, 130), (-9, 168)), ((7, 130), (9, 168)), ((15, 92), (19 + arm, 125 - 3 * arm))):
        cv2.line(picture, (x + start[0], start[1]), (x + end[0], end[1]), (25, 25, 25), 6)
    return [x - 20, 70, x + 22, 170]


def run(scene, seconds, trouble=troubles.steady, fps=10):
    """`scene` draws and returns rows of box and score. Gives each track's lives in turn, and the tracks."""
    pipeline, lives = Pipeline(lambda *_: pytest.fail("the detector ran")), {}
    for number in range(round(seconds * fps)):
        rows = np.array(scene(picture := STREET.copy(), time := number / fps), float).reshape(-1, 5)
        rows[:, :4] += np.tile((19, -11), 2) * (trouble is troubles.bump and time > 1.5)
        pipeline.step(Frame.from_bgr(time, number, trouble(picture, time)), rows)
        for track in pipeline.tracker.tracks:
            lives.setdefault(track, []).append(track.life)
    return {track: own for track, own in lives.items() if Life.TRACKED in own}


@pytest.mark.parametrize("trouble", troubles.ALL)
def test_a_dummy_is_never_confirmed_and_a_walker_keeps_one_track(trouble):
    def scene(picture, time):
        return [[*draw(picture, 250), 0.95], [*draw(picture, 30 + 35 * time), 0.9]]

    ((walker, lives),) = run(scene, 4, trouble).items()
    assert (walker.start, walker.x < 220) == (0, True)
    assert lives[8:] == [Life.TRACKED] * 32


@pytest.mark.parametrize("movement", [{"nod": 6}, {"arm": 12}])
@pytest.mark.parametrize("trouble", [troubles.steady, troubles.sway, troubles.exposure])
def test_someone_who_moves_only_a_head_or_an_arm_is_confirmed_then_and_dates_from_the_start(movement, trouble):
    ((track, lives),) = run(lambda p, time: [*draw(p, 150, **(movement if time > 5 else {})), 0.9], 7, trouble).items()
    assert track.start == 0
    assert 50 < lives.index(Life.TRACKED) < 62


def test_a_runner_at_a_low_rate_is_confirmed():
    assert len(run(lambda picture, time: [*draw(picture, 25 + 190 * time), 0.9], 1.4, fps=5)) == 1


def test_people_who_pass_a_poster_do_not_bring_it_to_life():
    def scene(picture, time):
        poster, walker = draw(picture, 160, coat=200), draw(picture, 25 + 60 * time)
        return [[*walker, 0.9], *([[*poster, 0.9]] if abs(walker[0] - poster[0]) > 15 else [])]

    (track,) = run(scene, 4.5)
    assert track.x > 270


@pytest.mark.parametrize("score", [0, 0.2])
def test_someone_who_sits_where_the_detector_fails_keeps_their_track_until_they_go(score):
    def scene(picture, time):
        if time > 40:
            return []
        box = draw(picture, 40 + 50 * min(time, 2))
        return [*box, 0.9] if time < 3.5 else [[*box, score]] * bool(score)

    ((track, lives),) = run(scene, 46, fps=4).items()
    assert track.last_seen == pytest.approx(40)
    assert len(lives) < 44 * 4


def test_weak_detections_keep_a_track_going_but_start_none():
    def scene(picture, time):
        return [*draw(picture, 30 + 40 * time), 0.9 if 1 <= time < 3 or time > 5 else 0.25]

    ((track, lives),) = run(scene, 6).items()
    assert (track.start, Life.LOST in lives) == (1, False)


def test_a_track_is_lost_while_its_person_is_hidden_and_found_again():
    ((_, lives),) = run(lambda p, time: [] if 2 < time < 3.05 else [*draw(p, 30 + 50 * time), 0.9], 4).items()
    assert lives[20:32] == [Life.TRACKED, *[Life.LOST] * 10, Life.TRACKED]


@pytest.mark.parametrize(
    ("score", "close_up", "confirmed"), [(0.55, 0.8, True), (0.55, 0.5, False), (0.8, 0, True), (0.42, 0.9, False)]
)
def test_a_doubtful_walker_is_a_person_only_if_close_ups_say_so(score, close_up, confirmed):
    tracker, background = Tracker(), None
    for number in range(30):
        box = draw(picture := STREET.copy(), 30 + 3.5 * number)
        frame = Frame.from_bgr(number / 10, number, picture)
        tracker.predict(frame.time)
        tracker.update(frame, np.array([[*box, score]], float), background := background or Background(frame))
        tracker.confirm(frame, lambda *_: close_up)
    assert [track.confirmed for track in tracker.tracks] == [confirmed]
