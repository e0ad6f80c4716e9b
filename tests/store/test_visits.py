import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.store.database import IN_MEMORY
from sthog.store.history import History
from sthog.store.opening import open_store
from sthog.store.visits import Track, put_tracks
from tests.support.commands import succeed
from tests.support.journeys import check_journeys


def track(number, person, camera, start, end, skew=0):
    return Track(f"t{number}", person, camera, start, end, skew, 1, "{}")


def journey_of(*tracks):
    with open_store(IN_MEMORY) as store:
        put_tracks(store.database, [track(number, 1, *own) for number, own in enumerate(tracks)])
        return [(v.camera, len(v.tracks), v.origin, v.transit_s) for v in History(store.database).all_visits()]


@pytest.mark.parametrize(
    ("tracks", "rest"),
    [
        ([("a", 15, 20)], [("a", 2, None, None)]),
        ([("a", 16, 20)], [("a", 1, None, None), ("a", 1, "a", 6)]),
        ([("b", 11, 13), ("a", 14, 20)], [("a", 1, None, None), ("b", 1, "a", 1), ("a", 1, "b", 1)]),
        ([("b", 2, 12), ("a", 11, 20), ("b", 13, 30)], [("a", 2, None, None), ("b", 2, "a", 0)]),
        ([("b", 18, 20, -18_000)], [("a", 1, None, None), ("b", 1, "a", 8)]),
    ],
    ids=["hidden", "back later", "there and back", "overlapping cameras", "the wall clock steps"],
)
def test_which_tracks_make_a_visit_and_where_it_comes_from(tracks, rest):
    assert journey_of(("a", 0, 10), *tracks) == rest


TRACKS = st.builds(
    lambda number, person, camera, start, seconds: track(number, person, camera, start, start + seconds),
    st.integers(0, 14),
    st.sampled_from([1, 1, 1, 2, None]),
    st.sampled_from("ab"),
    st.integers(0, 70),
    st.integers(0, 12),
)


@given(st.lists(st.lists(TRACKS, min_size=1, max_size=4) | st.integers(0, 30), min_size=8, max_size=25))
def test_the_cache_follows_any_changes_and_expiry(steps):
    with open_store(IN_MEMORY) as store:
        for step in steps:
            if isinstance(step, int):
                store.expire(0, step)
            else:
                with store.transaction():
                    for each in step:
                        store.put_track(each)
            check_journeys(store.database)


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["terrace", "terrace-apart"])
def test_on_real_footage_the_links_are_the_journeys_changes_of_camera(data, tmp_path, scene):
    sources = [f"{video.stem}={video}" for video in sorted((data / "scenes" / scene).glob("*.mp4"))]
    succeed("run", *sources, "--store", tmp_path / "site.db", "--gone-after", "10s")
    with open_store(tmp_path / "site.db") as store:
        walks = check_journeys(store.database)
    assert sum(count for (origin, camera), count in walks.items() if origin != camera) >= 7
