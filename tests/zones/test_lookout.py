"""Paths are in fractions of a square picture, and a person is 0.2 tall, so the rule's distance is 0.03."""

import itertools
import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.wire.shapes import Line, Zone
from sthog.zones.geometry import Area, Fence
from sthog.zones.lookout import Lookout, Seen
from sthog.zones.steps import Step

SIDE, STEP_S = 1000, 0.25
DOOR = Line(name="door", camera="c", points=((0.2, 0.5), (0.7, 0.5)))
TILL = Zone(name="till", camera="c", points=((0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)), loiter_s=10, tag="staff")


class Scene:
    def __init__(self, *shapes):
        self.lookout, self.time, self.notes, self._starts = Lookout(shapes), 0.0, [], {}

    def see(self, places, *, confirmed=True, predecessor=None, height=0.2, occlusion=0):
        """One frame, with the feet of each track."""
        self.time += STEP_S
        seen = []
        for track, (x, y) in places.items():
            box = np.multiply((x - height / 5, y - height, x + height / 5, y), SIDE).tolist()
            step = Step.of(self.time, track, self._starts.setdefault(track, self.time), box, (SIDE, SIDE), occlusion)
            seen.append(Seen(step, confirmed, predecessor))
        self.lookout.watch(self.time, seen, list(places))
        self.notes += self.lookout.take_notes()

    def walk(self, *corners, track=1, **more):
        """At 0.02 a frame."""
        for a, b in itertools.pairwise(corners):
            for place in np.linspace(a, b, max(round(math.dist(a, b) / 0.02), 1) + 1)[:-1].tolist():
                self.see({track: place}, **more)
        self.see({track: corners[-1]}, **more)
        return self

    def wait(self, seconds, places=(), **more):
        for _ in range(round(seconds / STEP_S)):
            self.see(dict(places), **more)
        return self

    @property
    def kinds(self):
        return [note.kind for note in self.notes]


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ([(0.4, 0.4), (0.4, 0.6)], ["in"]),
        ([(0.4, 0.6), (0.4, 0.4), (0.5, 0.6)], ["out", "in"]),
        ([(0.4, 0.4), (0.4, 0.525), (0.4, 0.4)], []),
        ([(0.4, 0.48), (0.4, 0.6)], []),
        ([(0.4, 0.4), *[(0.4, 0.525), (0.4, 0.475)] * 9, (0.4, 0.6)], ["in"]),
        ([(0.4, 0.4), (0.8, 0.4), (0.8, 0.6), (0.4, 0.6)], []),
        ([(0.6, 0.4), (0.6, 0.51), (0.8, 0.51), (0.8, 0.4)], []),
        ([(0.8, 0.4), (0.8, 0.6), (0.4, 0.6), (0.4, 0.4)], ["out"]),
    ],
    ids=["in", "and back", "turns back", "starts on it", "hovers", "round", "through and round", "round and through"],
)
def test_a_crossing_runs_through_the_line_from_well_on_one_side_to_well_on_the_other(corners, expected):
    assert Scene(DOOR).walk(*corners).kinds == expected


def test_a_box_that_flutters_in_a_crowd_crosses_nothing_but_a_walk_through_the_crowd_counts():
    scene = Scene(DOOR).wait(1, {1: (0.4, 0.5)})
    for y in (0.455, 0.545) * 5:
        scene.see({1: (0.4, y)}, occlusion=0.5)
    assert scene.kinds == []
    assert scene.walk((0.4, 0.5), (0.4, 0.4), (0.4, 0.57), occlusion=0.5).kinds == ["in"]


def test_someone_who_is_lost_from_view_just_past_a_line_has_crossed_it():
    assert Scene(DOOR).walk((0.4, 0.6), (0.4, 0.468)).wait(0.25).kinds == ["out"]


def test_a_bent_line_is_crossed_on_either_stretch_and_at_its_corner():
    bent = Line(name="bent", camera="c", points=((0.2, 0.5), (0.5, 0.5), (0.3, 0.8)))
    assert Scene(bent).walk((0.3, 0.4), (0.3, 0.6), (0.6, 0.7)).kinds == ["in", "out"]
    assert Scene(bent).walk((0.62, 0.44), (0.38, 0.56)).kinds == ["in"]


@pytest.mark.parametrize("y", [0.985, 1])
def test_the_bottom_edge_stands_in_for_the_distance(y):
    line = Line(name="sill", camera="c", points=((0, y), (1, y)))
    assert Scene(line).walk((0.5, 0.9), (0.5, 1.1), (0.5, 0.9)).kinds == ["in", "out"]


def test_the_side_stands_in_for_someone_who_comes_and_goes_there():
    line = Line(name="side", camera="c", points=((0.02, 1), (0.02, 0)))
    assert Scene(line).walk((0.04, 0.5), (0.3, 0.5), (0.04, 0.5)).wait(0.25).kinds == ["in", "out"]


def test_feet_below_the_picture_cross_an_upright_line_once_however_they_hover():
    line = Line(name="upright", camera="c", points=((0.5, 1), (0.5, 0)))
    hovering = [(0.52, 1.1), (0.48, 1.1)] * 5
    assert Scene(line).walk((0.4, 1.1), *hovering, (0.6, 1.1)).kinds == ["in"]


def test_what_a_track_did_before_it_was_confirmed_counts_only_if_it_is():
    scene = Scene(DOOR).walk((0.4, 0.44), (0.4, 0.56), confirmed=False)
    assert scene.kinds == []
    assert scene.walk((0.4, 0.58)).kinds == ["in"]


def test_a_stay_is_entered_tagged_loitering_and_exited_once_each():
    edge = [(0.28, 0.5), (0.32, 0.5)] * 4
    scene = Scene(TILL).walk((0.2, 0.5), *edge, (0.5, 0.5)).wait(30, {1: (0.5, 0.5)})
    assert scene.lookout.inside() == {TILL.key: 1}
    scene.walk((0.5, 0.5), *edge, (0.2, 0.5))
    entered, tagged, loitering, exited = scene.notes
    assert (scene.kinds, scene.lookout.inside()) == (["entered", "tagged", "loitering", "exited"], {})
    assert (tagged.point.time - entered.point.time, loitering.seconds) == (5, 10)
    assert exited.seconds == exited.point.time - entered.point.time


def test_someone_who_keeps_just_inside_has_entered_and_a_narrow_zone_can_be_entered():
    assert Scene(TILL).walk((0.2, 0.5), (0.31, 0.5)).wait(3, {1: (0.31, 0.5)}).kinds == ["entered"]
    step = Zone(name="step", camera="c", points=((0.2, 0.5), (0.8, 0.5), (0.8, 0.55), (0.2, 0.55)))
    assert Scene(step).walk((0.5, 0.3), (0.5, 0.8)).kinds == ["entered", "exited"]


def test_a_zone_that_reaches_the_edge_holds_feet_below_it_until_they_walk_out_there():
    near = Zone(name="near", camera="c", points=((0, 0.8), (1, 0.8), (1, 1), (0, 1)))
    assert Scene(near).walk((0.5, 1.1), (0.9, 1.1)).kinds == ["entered"]
    assert Scene(near).walk((0.5, 0.9), (0.5, 1.16)).wait(0.25).kinds == ["entered", "exited"]


def test_a_stay_and_a_crossing_survive_a_broken_track():
    scene = Scene(TILL).walk((0.2, 0.5), (0.5, 0.5)).wait(2, {1: (0.5, 0.5)}).wait(8)
    scene.walk((0.52, 0.5), (0.8, 0.5), track=2)
    assert [(note.kind, note.track) for note in scene.notes if note.kind != "tagged"] == [
        ("entered", 1),
        ("loitering", 2),
        ("exited", 2),
    ]
    assert Scene(DOOR).walk((0.4, 0.3), (0.4, 0.46)).wait(1).walk((0.4, 0.56), (0.4, 0.7), track=2).kinds == ["in"]


def test_a_cut_track_goes_on_but_earns_its_own_tag():
    scene = Scene(TILL).wait(6, {1: (0.5, 0.5)}).wait(5.25, {2: (0.5, 0.5)}, predecessor=1)
    assert [(n.kind, n.track) for n in scene.notes] == [("entered", 1), ("tagged", 1), ("loitering", 2), ("tagged", 2)]


def test_someone_who_vanishes_has_exited_when_last_seen_and_another_does_not_take_their_stay():
    scene = Scene(TILL).wait(2, {1: (0.35, 0.35)}).wait(2, {2: (0.65, 0.65)}).wait(16)
    assert [(n.kind, n.track, n.point.time) for n in scene.notes if n.kind == "exited"] == [
        ("exited", 1, 2),
        ("exited", 2, 4),
    ]
    assert not scene.lookout.inside()


@pytest.mark.parametrize("start", [(0.5, 1.02), (0.5, 0.68)], ids=["from the edge", "from nearby"])
def test_the_next_caller_does_not_carry_on_the_stay_of_one_who_went_in_at_the_door(start):
    step = Zone(name="step", camera="c", points=((0.2, 0.6), (0.8, 0.6), (0.8, 1), (0.2, 1)), loiter_s=12)
    scene = Scene(step).wait(5, {1: (0.5, 0.94)}).wait(6).walk(start, (0.5, 0.94), track=2).wait(16)
    assert sorted((n.track, n.kind) for n in scene.notes) == [(t, k) for t in (1, 2) for k in ("entered", "exited")]


def test_a_change_of_shapes_ends_only_the_stays_in_zones_that_changed():
    scene = Scene(TILL).wait(1, {1: (0.5, 0.4)})
    scene.lookout.change((TILL, DOOR))
    assert scene.walk((0.5, 0.4), (0.5, 0.6)).kinds == ["entered", "in"]
    scene.lookout.change((DOOR,))
    assert scene.wait(1, {1: (0.5, 0.6)}).kinds[2:] == ["exited"]


PLACES = st.tuples(st.floats(0.06, 0.94), st.floats(0.21, 0.94))


@given(st.lists(PLACES, min_size=2, max_size=8))
def test_any_path_crosses_a_whole_line_as_the_plain_rule_says_and_leaves_each_zone_that_it_enters(places):
    scene = Scene(Line(name="whole", camera="c", points=((0, 0.5), (1, 0.5))), TILL)
    places = [(x, y) for x, y in places if abs(abs(y - 0.5) - 0.03) > 1e-3]
    for place in places:
        scene.wait(2, {1: place})
    scene.wait(20)
    sides = [y > 0.5 for _, y in places if abs(y - 0.5) > 0.03]
    expected = ["in" if now else "out" for before, now in itertools.pairwise(sides) if now != before]
    assert [kind for kind in scene.kinds if kind in ("in", "out")] == expected
    stays = [kind for kind in scene.kinds if kind in ("entered", "exited")]
    assert stays == ["entered", "exited"] * (len(stays) // 2)


@given(st.lists(st.floats(0.05, 0.45), min_size=3, max_size=64), PLACES)
def test_distances_agree_with_opencv(radii, place):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    points = (0.5 + np.c_[np.cos(angles), np.sin(angles)] * np.c_[radii]).astype(np.float32)
    corners, expected = list(map(tuple, points.tolist())), cv2.pointPolygonTest(points, place, True)
    assert Area(corners, 1).offset(place).distance == pytest.approx(expected, abs=1e-5)
    if abs(expected) > 1e-4 and math.dist(place, corners[0]) > abs(expected) + 1e-4:
        assert Fence([*corners, corners[0]], 1).offset(place).distance == pytest.approx(expected, abs=1e-5)
