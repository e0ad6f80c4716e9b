"""Fails when accuracy on real footage falls below the figures of docs/accuracy.md.

The networks' last bits differ between processors, so each floor leaves about two probes or one track of room.
"""

import json

import numpy as np
import pytest

from sthog.cues.describer import Describer
from sthog.matcher.core import Settings
from sthog.video.recording import Recording
from sthog.video.view import View
from tests.support.commands import succeed
from tests.support.filming import finals
from tools.bench import casia, live, viper
from tools.material import record_sets

pytestmark = pytest.mark.slow


def evaluate(*arguments):
    return json.loads(succeed("eval", *arguments, "--json"))


def test_rank_1(data):
    kth, ward = evaluate(data / "rank/kth", "--gallery", "outdoor"), evaluate(data / "rank/ward")
    cases = [*(kth[f"{camera}>outdoor"] for camera in ("indoor", "other-clothes", "oblique")), *ward.values()]
    assert np.mean([100 - case["rank1"] for case in cases]) <= 8
    assert np.mean([case["rank1"] for case in ward.values()]) >= 95
    for case in cases[:2]:
        assert case["cues"]["sthog-template"]["rank1"] >= 75
        assert case["cues"]["sthog-sequence"]["rank1"] >= 72


@pytest.mark.parametrize(("scene", "idf1", "reappearances"), [("pets-halves", 84, 75), ("pets-two-views", 84, 75)])
def test_scenes(data, scene, idf1, reappearances):
    figures = evaluate(data / "scenes" / scene)[scene]
    assert figures["idf1"] >= idf1
    assert min(figures["recall"], figures["precision"]) >= 90
    assert figures["matches_right"] >= 88
    assert figures["reappearances_matched"] >= reappearances
    assert figures["matches_revised"] <= 15


def test_pets_halves_gives_the_same_matches_and_tracks_on_either_store(data, tmp_path, postgres):
    sources = [f"{camera}={data}/scenes/pets-halves/{camera}.mp4" for camera in ("west", "east")]
    first = succeed("run", *sources, "--json", "--tracks", tmp_path / "a")
    assert succeed("run", *sources, "--json", "--tracks", tmp_path / "b", "--store", postgres.new_database()) == first
    assert all(
        path.read_text() == (tmp_path / "b" / path.name).read_text() != "" for path in (tmp_path / "a").iterdir()
    )
    walks = {
        (event["from"]["camera"], event["camera"])
        for event in map(json.loads, first.splitlines())
        if event["type"] == "match"
    }
    assert walks >= {("west", "east"), ("east", "west")}


def test_each_of_six_people_who_stop_and_stand_keeps_one_track(data):
    tracks = finals(Recording(data / "odd/one-by-one-person-detection.mp4", View()))
    assert sum(track.path[-1].time - track.start > 2 for track in tracks) == 6


def test_among_500_strangers_and_at_a_home(data):
    describer = Describer()
    figures = live.open_set_figures(
        live.open_set(record_sets(describer)["ward"], live.record_distractors(describer), Settings())
    )
    assert figures["matches_right"] >= 95
    assert figures["true_matches_found"] >= 50
    assert figures["stated"]["0.8 to 0.97"]["right"] >= 85
    passes = live.record_passes(describer)
    for count in (1, 2, 5):
        on, off = (live.residents(passes, count, Settings(centring=centring)) for centring in (True, False))
        assert on >= max(off - 1, 96)


def test_gait_on_casia_a(data):
    assert casia.recognition(casia.templates()) >= 83.6


def test_projection_vectors_on_viper(data):
    vectors = viper.conditioned(viper.features())
    assert np.mean([viper.trial(vectors, viper.FIRST_SEED + split)[0] for split in range(10)]) >= 26.2
