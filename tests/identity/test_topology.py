import msgspec
import numpy as np
import pytest

from sthog.errors import UserError
from sthog.matcher.core import Settings
from sthog.matcher.links import read_links
from sthog.wire.packet import Point
from tools import crowd
from tools.crowd import Cameras
from tools.material import replay

LINKS = '[[link]]\nbetween = ["door", "hall"]\nseconds = [8, 12]\n'


def twins_then_one_of_them(site, start, gap):
    """Two people who look the same leave the door 25 s apart; `gap` after the first, one comes to the hall."""
    same = crowd.cues_of(77, 0)
    return [
        site.passes("door", 77, start, cues=same),
        site.passes("door", 77, start + 1, 28, y=0.1, cues=same),
        site.passes("hall", 77, start + 29 + gap),
    ]


def test_a_learned_walking_time_tells_twins_apart():
    site = Cameras()
    lessons = [
        site.passes(camera, person, 40 * person + at)
        for person in range(6)
        for camera, at in (("door", 0), ("hall", 34))
    ]
    taught, untaught = (replay(before + twins_then_one_of_them(site, 300, 5), Settings()) for before in (lessons, []))
    assert (taught[-2].type, taught[-2].transit_s) == ("match", 30)
    assert untaught[-2].probability < 0.7 < 0.9 < taught[-2].probability


def test_a_given_link_does_the_same_from_the_first_person(tmp_path):
    (tmp_path / "links.toml").write_bytes(b"\xef\xbb\xbf" + LINKS.replace("\n", "\r\n").encode())
    events = replay(twins_then_one_of_them(Cameras(), 0, 10), Settings(links=read_links(tmp_path / "links.toml")))
    assert (events[-2].type, events[-2].person) == ("match", 2)


def test_overlapping_cameras_learn_the_ground_and_then_match_by_place_alone():
    site, rng, arrivals = Cameras(), np.random.default_rng(0), []
    for person in range(9):
        ends = rng.uniform((1000, 1000), (8000, 6500), (2, 2))
        for camera, warp in (("a", lambda x, y: (x, y)), ("b", lambda x, y: (9000 - x, 0.7 * y + 0.2 * x))):
            path = [
                Point(20 * person + t / 2, *map(int, warp(*(ends[0] + t / 10 * (ends[1] - ends[0])))), 700, 2000)
                for t in range(11)
            ]
            made = crowd.report(person, person, 20 * person, 5, cues={} if (person, camera) == (8, "b") else None)
            arrivals.append(site.arrival(camera, msgspec.structs.replace(made, path=path)))
    last = replay(arrivals, Settings())[-2]
    assert (last.type, last.person, last.transit_s, last.cues) == ("match", 9, 0, {})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (LINKS * 2, "twice"),
        (LINKS.replace("8", "80"), "quickest"),
        (LINKS.replace("seconds", "secs"), "secs"),
        ("between door", "line 1"),
    ],
)
def test_a_bad_links_file_is_refused_with_the_cause(tmp_path, text, reason):
    (tmp_path / "links.toml").write_text(text)
    with pytest.raises(UserError, match=reason):
        read_links(tmp_path / "links.toml")
