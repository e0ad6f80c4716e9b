import numpy as np

from sthog.tracking.association import THUMBNAIL, Costs, associate
from sthog.tracking.track import Detection, Life, Track

RED, BLUE = (90, 100, 200), (90, 200, 100)


def seen(x, colour=RED, score=0.9, height=100):
    return Detection((x - 20, 0, x + 20, height), score, np.full((*THUMBNAIL[::-1], 3), colour, np.float32))


def walker(x, speed, colour=RED, unseen_s=0.25):
    """A track that is expected at `x` now."""
    track = Track(1, -2, seen(x - 2 * speed, colour))
    for time in np.arange(-1.75, -unseen_s + 0.01, 0.25):
        track.filter.predict(time)
        track.hit(seen(x + time * speed, colour))
    track.filter.predict(0)
    track.life = Life.TRACKED
    return track


def owners(tracks, detections):
    paired = associate(tracks, detections, Costs())
    return [tracks.index(paired[index]) if index in paired else None for index in range(len(detections))]


def test_people_who_have_crossed_keep_their_tracks_by_their_course():
    assert owners([walker(115, 90), walker(85, -90)], [seen(85), seen(115)]) == [1, 0]


def test_where_the_course_cannot_tell_colours_do():
    tracks = [walker(98, 0, RED, 1), walker(102, 0, BLUE, 1)]
    assert owners(tracks, [seen(90, BLUE), seen(110, RED)]) == [1, 0]


def test_a_weak_detection_serves_only_a_track_that_expects_it_just_there():
    track = walker(100, 50)
    assert [owners([track], [seen(x, score=score)]) for x, score in ((103, 0.2), (128, 0.2), (128, 0.9))] == [
        [0],
        [None],
        [0],
    ]


def test_a_half_hidden_person_is_still_the_same_but_a_far_smaller_one_is_not():
    assert [owners([walker(100, 0)], [seen(100, height=height)]) for height in (62, 25)] == [[0], [None]]


def test_with_nothing_on_one_side_there_are_no_pairs():
    assert (owners([], [seen(0)]), owners([walker(0, 0)], [])) == ([None], [])
