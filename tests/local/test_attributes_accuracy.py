"""The floors lie a little under the figures in docs/attributes.md, and never under their targets."""

import pytest

from sthog.attributes.posture import PostureModel
from sthog.models import builtin
from tools.bench import activity, attributes, posture

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("data")]


@pytest.mark.parametrize(("kind", "floor"), [("masks", 90), ("strips", 88)])
def test_activity_on_weizmann_leaving_one_person_out(kind, floor):
    assert activity.leave_one_out(*activity.examples(kind))["right"] >= floor


def test_kth_walkers_walk():
    figures = attributes.walks()
    assert figures["walking in every event"] >= 0.93 * figures["clips"] > 0


def test_other_kth_actions_are_not_walking():
    walking = {clip for clip, counts in attributes.actions().items() if counts["walking"]}
    assert "person01_walking_d1" in walking
    assert len(walking) <= 2


def test_a_street_raises_few_false_alarms():
    postures = attributes.street()["posture"]
    assert postures["arms raised"] <= 0.07 * postures.total()
    assert postures["striding"] >= 0.5 * postures.total() > 0


def test_raised_arms_are_told_from_lowered_ones():
    figures = posture.arms_on_strips(PostureModel.load(builtin("posture.npz")))
    assert figures["raised"]["right"] >= 90
    assert figures["lowered"]["right"] >= 96


def test_block_pca_beats_shape_contexts_on_unseen_subjects():
    errors = posture.held_out(4000, plain=False)
    assert errors["block PCA"]["body"] <= errors["shape contexts"]["body"] - 1.5
