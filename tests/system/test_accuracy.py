"""Fails when accuracy on real footage falls over 3 points below the figures of docs/accuracy.md.

The networks' last bits differ between processors, which moves a single run, so scenes are judged on means.
"""

import json

import numpy as np
import pytest

from sthog.cues.describer import Describer
from sthog.learn.calibration import Calibration
from sthog.matcher.core import Settings
from sthog.video.recording import Recording
from sthog.video.view import View
from tests.support.commands import succeed
from tests.support.filming import finals
from tools.bench import casia, live, scenes, viper
from tools.footage import SCENES
from tools.material import VARIANTS, record_scene, record_sets, recorded_scenes

pytestmark = pytest.mark.slow

ROOM = 3
DOCUMENTED = {
    "pets-halves": {"idf1": 95.3, "recall": 97.2, "precision": 95.3},
    "pets-two-views": {"idf1": 95.8, "recall": 96.9, "precision": 97.1},
    "shopfront": {"idf1": 72.9, "recall": 74.3, "precision": 97.3},
    "terrace": {"idf1": 88.1, "recall": 89.6, "precision": 95.8},
    "terrace-apart": {"idf1": 90.7, "recall": 90.5, "precision": 97.1},
    "all": {"idf1": 88.5, "matches_right": 94.9, "reappearances_matched": 90.9, "tracks_prompt": 95.1},
}


def evaluate(*arguments):
    return json.loads(succeed("eval", *arguments, "--json"))


def test_rank_1(data):
    kth, ward = evaluate(data / "rank/kth", "--gallery", "outdoor"), evaluate(data / "rank/ward")
    cases = [*(kth[f"{camera}>outdoor"] for camera in ("indoor", "other-clothes", "oblique")), *ward.values()]
    assert np.mean([100 - case["rank1"] for case in cases]) <= 4.1 + ROOM
    assert np.mean([case["rank1"] for case in ward.values()]) >= 100 - ROOM
    for cue, documented in (("sthog-template", 85.8), ("sthog-sequence", 86.8), ("gait", 57.5)):
        assert np.mean([case["cues"][cue]["rank1"] for case in cases[:2]]) >= documented - ROOM
    stills = evaluate(data / "stills/pku")
    assert np.mean([stills[f"{side}>right"]["rank1"] for side in ("back", "left")]) >= 85.1 - ROOM


def test_scenes(data):
    shipped = dict.fromkeys(SCENES.values(), Calibration.load())
    describer = Describer()
    recorded = recorded_scenes(None, describer, 3)
    measured = dict(scenes.figures(recorded, shipped))
    # The shop front is short, and one swap moves it by ten points.
    shopfronts = [scene for scene in recorded if scene.name == "shopfront"]
    shopfronts += [record_scene(describer, "shopfront", run) for run in range(len(shopfronts), len(VARIANTS))]
    measured["shopfront"] = dict(scenes.figures(shopfronts, shipped))["shopfront"]
    fallen = {
        (scene, name): measured[scene][name]
        for scene, figures in DOCUMENTED.items()
        for name, documented in figures.items()
        if measured[scene][name] < documented - ROOM
    }
    assert not fallen
    assert measured["all"]["revised"] <= 6
    assert measured["all"]["false_new_a_person"] <= 0.17
    assert 0.9 <= measured["all"]["numbers_a_person"] <= 1.1


@pytest.mark.parametrize("clip", ["cars", "deer"])
def test_nobody_is_new_where_there_is_nobody(data, clip):
    events = succeed("run", f"yard={data}/nobody/{clip}.mp4", "--json").splitlines()
    assert "new" not in [json.loads(event)["type"] for event in events]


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
    assert figures["matches_right"] >= 98.8 - ROOM
    assert figures["true_matches_found"] >= 80.0 - ROOM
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
