"""One damaged thing never stops the site."""

import cv2
import numpy as np
import pytest

from sthog.errors import UserError
from sthog.learn.calibration import Calibration
from sthog.matcher.core import Matcher, Settings
from sthog.store.opening import open_store
from sthog.video.recording import Recording
from sthog.video.view import View
from tests.support.live import matcher
from tools import crowd
from tools.servers import until


def cut_records(store, kind):
    cameras, first = crowd.Cameras(), Matcher(store, Settings())
    for camera, looks, start in (("door", 1, 0), ("door", 2, 10), ("hall", 1, 20)):
        arrival = cameras.passes(camera, looks, start)
        first.process([arrival], arrival.time, offsets={"door/1": 5.5})
    key, body = store.all_of(kind)[0]
    store.database.run("UPDATE records SET body = ? WHERE key = ?", body[: len(body) // 2], key)
    return cameras


@pytest.mark.parametrize("kind", ["sighting", "transit", "boot"])
def test_a_cut_record_is_set_aside_and_the_rest_are_matched_and_erased(tmp_path, kind):
    with open_store(tmp_path / "site.db") as store:
        arrival = cut_records(store, kind).passes("hall", 2, 30)
        restarted = Matcher(store, Settings())
        restarted.process([arrival], arrival.time)
        assert ("match", 2) in [(event.type, event.person) for event in store.committed_events]
        assert len(restarted.damaged) == 1
        assert restarted.forget(1) == 2
        assert len(store.all_of("sighting")) == 2


def test_health_reports_a_cut_sighting(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("sthog.store.site.Store.expire", lambda *_: None)  # the sightings are from 1970
    with open_store(tmp_path / "site.db") as store:
        cut_records(store, "sighting")
    with matcher(mosquitto.broker, tmp_path / "site.db") as service:
        until(lambda: "set aside" in str(service.health.problems))


def test_a_calibration_with_any_byte_inverted_is_named_or_unharmed():
    fusion = Calibration.load().fusion
    content = Calibration(fusion, {"a": np.ones(2), "b": np.ones(2)}).to_bytes()
    for place in range(0, len(content), 3):
        spoiled = content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]
        try:
            read = Calibration.from_bytes(spoiled, "site.npz")
            assert (list(read.priors), read.fusion.weights.tolist()) == (["a", "b"], fusion.weights.tolist())
        except UserError as error:
            assert str(error).startswith("site.npz is")


def test_a_folder_of_frames_has_the_size_limit_of_a_video(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((40, 9000), np.uint8))
    with pytest.raises(UserError, match=r"1\.png .*8192"):
        Recording(tmp_path, View())
