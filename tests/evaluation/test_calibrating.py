import contextlib
import time
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from sthog.arrays import unit
from sthog.cues.base import from_bytes, to_bytes
from sthog.cues.describer import Describer
from sthog.errors import UserError
from sthog.evaluation.calibrating import Outcome, Result, calibrate, known_from_store
from sthog.evaluation.pairs import Known, known_entries
from sthog.identity.observation import Observation
from sthog.learn.calibration import Calibration
from sthog.learn.fusion import Fusion
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store.collect import SPARE_S, begin_collecting, collecting
from sthog.store.opening import open_database
from sthog.store.site import Store
from sthog.wire.packet import CueData
from tests.support.commands import call, invoke
from tools import crowd
from tools.material import events_of, record_sets


def under_flickering_light(person, take):
    """A site's own nuisance: two directions of the embedding that change with every sighting."""
    plain = crowd.cues_of(person, take)["appearance"]
    light = np.random.default_rng((7, person, take)).normal(0, 1, 2) @ unit(
        np.random.default_rng(1).normal(size=(2, 256))
    )
    report = crowd.report(
        person, take, 0, cues={"appearance": CueData(plain.fingerprint, to_bytes(from_bytes(plain.content) + light))}
    )
    return Known(str(person), f"{person}/{take}", Observation(f"camera {take}", report))


def test_a_sites_nuisance_is_learned_and_the_gain_shows_on_other_people():
    outcome = calibrate(
        [under_flickering_light(person, take) for person in range(60) for take in range(3)], Calibration.load()
    )
    assert (outcome.learned_from, outcome.tested_on, outcome.is_better) == (40, 20, True)
    assert outcome.after.rank1 > outcome.before.rank1 + 10
    assert (
        Calibration.from_bytes(outcome.calibration.to_bytes()).metric.keys()
        == outcome.calibration.metric.keys()
        != set()
    )


def test_too_few_people_are_refused():
    with pytest.raises(UserError, match="there are 4"):
        calibrate(
            [under_flickering_light(person, take) for person in range(4) for take in range(3)], Calibration.load()
        )


@pytest.fixture
def matcher(tmp_path):
    with contextlib.closing(open_database(str(tmp_path / "site.db"))) as database:
        matcher, site, start = Matcher(Store(database), Settings()), crowd.Cameras(), time.time() - 1000
        for n in range(72):
            matcher.process([arrival := site.passes(f"camera {n // 24}", n % 24, start + 12 * n)], arrival.time)
        yield matcher


def test_the_stores_matches_and_corrections_are_the_labels(matcher):
    wrong = next(event for event in reversed(events_of(matcher)) if event.type == "match")
    Corrections(matcher, time.time()).split(wrong.track, whole_visit=False)
    known = {k.visit: k for k in known_from_store(matcher.store)}
    assert len({k.person for k in known.values()}) == 25
    assert {known[rival].person for rival in known[wrong.track].rivals} == {str(wrong.person)}


def test_the_command_reports_installs_and_resets_and_a_running_matcher_follows(matcher, tmp_path):
    for arguments, has_metric in (([], True), (["--reset"], False)):
        done = call("calibrate", "--store", tmp_path / "site.db", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        matcher.catch_up()
        assert bool(matcher.gallery.scorer.calibration.metric) == has_metric


@pytest.mark.parametrize("after", [Result(89, 95, 0.1), Result(95, 89, 0.1), Result(95, 95, 0.3)])
def test_a_model_that_is_worse_by_any_measure_is_no_better(after):
    assert not Outcome(None, Result(90, 90, 0.2), after, 6, 3).is_better


@pytest.mark.slow
def test_real_sightings_improve_a_model_that_was_not_fitted_on_them(data):
    unfitted = replace(Calibration.load(), fusion=Fusion.plain())
    for cameras in record_sets(Describer()).values():
        outcome = calibrate(known_entries(cameras), unfitted)
        assert outcome.is_better
        assert outcome.after.mean_ap >= outcome.before.mean_ap + 2


def test_a_model_that_does_not_gain_is_not_written(matcher, tmp_path, monkeypatch):
    worse = Outcome(Calibration.load(), Result(90, 90, 0.2), Result(89, 95, 0.1), 6, 3)
    monkeypatch.setattr("sthog.cli.calibrate.calibrate", lambda *_: worse)
    done = invoke("calibrate", "--store", tmp_path / "site.db", "--out", tmp_path / "a.npz")
    assert "before" in done.stdout
    assert (done.exit_code, "nothing was changed" in done.stderr) == (1, True)
    assert not (tmp_path / "a.npz").exists()


def test_collecting_ends_with_the_command_or_lapses_without_it(matcher, tmp_path):
    assert "no description is erased" in call("calibrate", "--store", tmp_path / "site.db", "--collect", 0.0003).stderr
    assert collecting(matcher.store, time.time()) is None
    begin_collecting(matcher.store, 100)
    assert [collecting(matcher.store, time.time() + later) is None for later in (99, 101 + SPARE_S)] == [False, True]


def test_a_file_that_is_no_calibration_is_named():
    for content in (b"", b"junk", msgspec.json.encode({"a": 1})):
        with pytest.raises(UserError, match="not a calibration file"):
            Calibration.from_bytes(content)
