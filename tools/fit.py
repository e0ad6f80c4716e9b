"""Fit the built-in priors and fusion weights on the evaluation footage, and write models/calibration.npz."""

import argparse
import collections
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import DEFAULT, SCORES, scores_of
from sthog.cues.describer import Describer
from sthog.evaluation.figures import track_truth
from sthog.evaluation.pairs import Known, joined, known_entries, labelled_pairs, once_each
from sthog.evaluation.ranking import centre_on
from sthog.identity.scoring import Observation, Scorer
from sthog.learn.calibration import Calibration, prior_key
from sthog.learn.fusion import COLUMNS, Fusion, balanced, fit_fusion
from sthog.wire.replies import boot_text
from tools.material import Scene, record_scenes, record_sets, recorded

STIFFNESS = 1e-4
# The cues that a pair is shown with, and how often, so that the odds hold whichever of them a camera sends.
CHOICES = {DEFAULT: 0.8, SCORES: 0.05, ("appearance",): 0.05, ("sthog",): 0.05, ("sthog", "gait", "colour"): 0.05}
# In grey one dark coat is like another. Left free, the fit lets that outvote the walk of someone who has changed.
STEEPEST = np.full((2, len(COLUMNS), 2), 99.0)
STEEPEST[1, COLUMNS.index("appearance")] = 2, 8
Group = list[Known]  # one population, seen by several cameras


def groups_of(sets: dict, scenes: dict[str, Scene]) -> dict[str, Group]:
    groups = {name: known_entries(cameras) for name, cameras in sets.items()}
    for name, scene in scenes.items():
        reports = collections.defaultdict(list)
        for arrival in scene.arrivals:
            reports[f"{boot_text(arrival.boot)}-{arrival.report.track}"].append(
                Observation(arrival.camera, arrival.report)
            )
        # A track's first report and its last: the live decisions rest on the one, the final ones on the other.
        groups[name] = [
            Known(str(person), track, seen)
            for track, person in track_truth(reports, scene.cameras).items()
            for seen in dict.fromkeys((reports[track][0], reports[track][-1]))
            if seen.report.cues
        ]
    return groups


def fit_priors(groups: dict[str, Group]) -> dict[str, np.ndarray]:
    vectors = collections.defaultdict(lambda: collections.defaultdict(list))
    for seen in itertools.chain.from_iterable(map(once_each, groups.values())):
        for kind, description in seen.descriptions.items():
            # Folders of crops have no true motion and no margins, so their STHOG is unlike a camera's.
            moving = kind.cue not in ("appearance", "colour")
            if not moving or sum(seen.report.heading) > 0 or len(groups) == 1:
                for colour in (True, False) if moving else (seen.report.colour,):
                    vectors[prior_key(kind.cue, kind.fingerprint, colour)][seen.camera].append(description.vector)
    return {key: np.mean([np.mean(own, 0) for own in cameras.values()], 0) for key, cameras in vectors.items()}


def fit(groups: dict[str, Group], keep: Callable[[str, str], bool] = lambda group, person: True) -> Calibration:
    groups = {name: kept for name, group in groups.items() if (kept := [k for k in group if keep(name, k.person)])}
    priors, parts = fit_priors(groups), []
    for group in groups.values():
        centre_on(scorer := Scorer(Calibration(Fusion.plain(), priors)), once_each(group))
        parts.append(joined(labelled_pairs(group, scorer)))
    # Colour and grey have weights of their own, so each half is worth the same however many groups it has.
    greys = [pairs.grey.mean() > 0.5 for pairs, _ in parts]
    weights = np.concatenate(
        [balanced(same) / (2 * greys.count(grey)) for (_, same), grey in zip(parts, greys, strict=True)]
    )
    pairs, same = joined(parts)
    shown = np.array([[score in scores_of(choice) for score in COLUMNS] for choice in CHOICES])
    pairs.scores[~shown[np.random.default_rng(0).choice(len(shown), len(same), p=list(CHOICES.values()))]] = np.nan
    return Calibration(fit_fusion(pairs, same, weights, Fusion.plain(), STIFFNESS, STEEPEST), priors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--also", type=Path, metavar="ONNX", help="another embedder to hold priors for, such as OSNet")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--out", type=Path, default=Path("models/calibration.npz"))
    args = parser.parse_args()

    def gather(describer: Describer) -> dict[str, Group]:
        return groups_of(recorded(record_sets, describer, args.cache), recorded(record_scenes, describer, args.cache))

    calibration = fit(gather(Describer(SCORES)))
    if args.also:
        calibration.priors.update(fit_priors(gather(Describer(["appearance"], args.also))))
    args.out.write_bytes(calibration.to_bytes())


if __name__ == "__main__":
    main()
