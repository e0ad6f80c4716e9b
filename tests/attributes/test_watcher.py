from dataclasses import replace

import numpy as np
import pytest

from sthog.attributes import activity, stored
from sthog.attributes.watcher import NAMES, Attributes
from sthog.demo.stage import Room, Walk
from sthog.errors import UserError
from sthog.models import builtin
from sthog.tracking.track import Detection, Track
from sthog.video.frame import Frame


def watched(names=NAMES, fps=10, start=1.5, pause=0, *, clear=True):
    """Two seconds of one of the demo's people, with true boxes."""
    room, watcher, track = Room(), Attributes(names).watcher(), None
    scenery = room.scenery()
    for number, time in enumerate(np.arange(start, start + 2, 1 / fps)):
        box = room.draw(picture := scenery.copy(), Walk(0, 0, pause=pause), time)
        detection = Detection(box, 1, np.zeros(1))
        track = track or Track(1, time, detection)
        track.filter.predict(time)
        track.hit(detection)
        frame = Frame.from_bgr(time, number, picture)
        watcher.observe(frame, track, Frame.from_bgr(0, 0, scenery).y, clear=clear)
    return watcher, track


@pytest.mark.parametrize("fps", [5, 10, 15])
def test_a_walker_walks_and_strides_at_any_rate(fps):
    watchers = [watched(fps=fps, start=start)[0] for start in (1.2, 1.5, 1.7)]
    assert {watcher.posture for watcher in watchers} == {"striding"}
    # The model learned from real people, and is not always sure of a drawn one.
    assert sorted(watcher.activity for watcher in watchers) in (["walking"] * 3, ["unknown", "walking", "walking"])


def test_someone_who_pauses_stands_and_their_figure_is_in_their_box():
    watcher, track = watched(start=5, pause=6)
    assert (watcher.activity, watcher.posture) == ("standing", "standing")
    points = watcher.figure.reshape(-1, 2)
    assert (*points.min(0), *points.max(0)) == pytest.approx(track.box, abs=0.15 * track.height)


def test_someone_never_in_clear_view_is_unknown():
    watcher, _ = watched(fps=5, clear=False)
    assert (watcher.activity, watcher.posture, watcher.figure) == ("unknown", "unknown", None)


def test_what_is_off_stays_none():
    watcher, _ = watched(["activity"], 5)
    assert (watcher.posture, watcher.figure) == (None, None)
    assert watched(["posture"], 5)[0].activity is None


@pytest.mark.parametrize(
    ("biases", "label"), [((1, -1), "a"), ((-1, 0.5), "b"), ((-0.8, -2), "unknown"), ((0.6, 0.5), "unknown")]
)
def test_a_weak_or_contested_activity_is_unknown(biases, label):
    model = activity.ActivityModel.load(builtin("activity.npz"))
    model = replace(model, labels=["a", "b"], weights=0 * model.weights[:, :2], biases=np.array(biases))
    still = [activity.flow.Glimpse(time, np.zeros(activity.CANVAS[::-1], np.uint8)) for time in (0, 0.3)]
    assert model.label([activity.Unit.of(still, 0.4)]) == label


@pytest.mark.parametrize("kind", NAMES)
def test_a_file_that_is_no_model_is_named(kind, tmp_path):
    path, good = tmp_path / "model.npz", builtin(f"{kind}.npz").read_bytes()
    with np.load(builtin(f"{kind}.npz")) as file:
        arrays = dict(file)

    def refused(reason=f"model.npz is not a model from `sthog train {kind}`"):
        with pytest.raises(UserError, match=reason):
            Attributes([kind], path, path)

    other = builtin(f"{NAMES[kind == NAMES[0]]}.npz").read_bytes()
    for content in (b"", b"text", good[:5000], good[:5000] + bytes(99) + good[5099:], other):
        path.write_bytes(content)
        refused()
    for fault in ({"weights": arrays["weights"][1:]}, {"biases": arrays["biases"] * np.nan}, {"labels": [{}]}):
        np.savez(path, **arrays | fault)
        refused()
    np.savez(path, **arrays | {"version": stored.VERSION + 1})
    refused("newer release")
