import msgspec
import pytest

from sthog.matcher.core import Settings
from sthog.wire.repeats import Repeats
from tools import crowd
from tools.material import scratch_matcher


def reports(**looks):
    """Of one track, with the same cues each time."""
    return [crowd.report(1, 1, 100, seconds, final=seconds == 8, **looks) for seconds in (2, 5, 8)]


def test_an_unchanged_walk_is_sent_once_and_the_matcher_keeps_it():
    repeats, site, whole = Repeats(), crowd.Cameras(), reports()
    sent = [repeats.left_out(report) for report in whole]
    assert [sorted(whole[0].cues.keys() - report.cues.keys()) for report in sent] == [[], *[["gait", "sthog"]] * 2]
    with scratch_matcher(Settings()) as matcher:
        for report, meant in zip(sent, whole, strict=True):
            arrival = site.arrival("west", report)
            assert matcher.process([arrival], arrival.time) == [None]
            assert matcher.gallery.sightings[arrival.track].report == meant


def test_a_changed_walk_and_the_next_track_of_that_number_go_whole():
    repeats, (first, second, last) = Repeats(), reports()
    second = msgspec.structs.replace(second, cues=crowd.cues_of(1, 2))
    assert [repeats.left_out(report) for report in (first, second, last, last)] == [first, second, last, last]


@pytest.mark.parametrize("looks", [{"colour": False}, {"cues": {"sthog": crowd.cues_of(1, 1)["sthog"]}}])
def test_a_walk_that_a_match_may_rest_on_is_always_sent(looks):
    repeats = Repeats()
    assert [repeats.left_out(report) for report in reports(**looks)] == reports(**looks)
