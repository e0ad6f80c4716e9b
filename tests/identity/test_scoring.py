import numpy as np

from sthog.identity.observation import Observation
from sthog.identity.scoring import Scorer
from sthog.learn.calibration import Calibration
from sthog.learn.fusion import Fusion
from tools import crowd

BUILT_IN, VIEWS = Calibration.load(), [Observation("door", crowd.report(7, take, 0)) for take in (1, 2)]


def evidence(calibration):
    scorer = Scorer(calibration)
    shares = scorer.evidence(scorer.portrait(VIEWS[:1]), [scorer.portrait(VIEWS[1:])])
    return np.nansum(shares), any(map(scorer.is_unlearned, VIEWS[0].descriptions))


def test_a_calibration_from_before_the_embedder_is_set_aside_and_said_to_be():
    earlier = {key: prior for key, prior in BUILT_IN.priors.items() if not key.startswith("appearance")}
    assert evidence(Calibration(Fusion.plain(), earlier)) == (evidence(BUILT_IN)[0], True)


def test_a_calibration_for_this_embedder_is_used():
    own, unlearned = evidence(Calibration(Fusion.plain(), BUILT_IN.priors))
    assert (abs(own - evidence(BUILT_IN)[0]) > 1, unlearned) == (True, False)
