"""Fit the built-in priors and fusion weights on the evaluation footage, and write models/calibration.npz."""

import argparse
import collections
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import DEFAULT, SCORES, scores_of
from sthog.cues.describer import Describer
from sthog.evaluation.pairs import Known, joined, known_entries, labelled_pairs, once_each
from sthog.evaluation.ranking import centre_on
from sthog.identity.candidates import are_two
from sthog.identity.gallery import Gallery
from sthog.identity.observation import Observation
from sthog.identity.scoring import Scorer
from sthog.identity.sighting import Decision, Sighting
from sthog.learn.calibration import Calibration, prior_key
from sthog.learn.fusion import COLUMNS, Comparison, Fusion, balanced, fit_fusion
from tools.footage import SCENES
from tools.material import Scene, record_sets, recorded, recorded_scenes, track_of

STIFFNESS = 1e-4
RUNS = 6  # of each scene, shifted and mirrored: with fewer, the weights follow the chance of single runs
# The cues that a pair is shown with, and how often, so that the odds hold whichever of them a camera sends.
CHOICES = {DEFAULT: 0.8, SCORES: 0.05, ("appearance",): 0.05, ("sthog",): 0.05, ("sthog", "gait", "colour"): 0.05}
# In grey one dark coat is like another. Left free, the fit lets that outvote the walk of someone who has changed.
STEEPEST = np.full((2, len(COLUMNS), 2), 99.0)
STEEPEST[1, COLUMNS.index("appearance")] = 2, 8
# In colour, what the other cues seem to add differs from site to site, and does not carry over.
STEEPEST[0, [column != "appearance" for column in COLUMNS]] = 4, 1
Pairs = tuple[Comparison, np.ndarray]  # and which of them are one person


def known_tracks(scene: Scene) -> list[Known]:
    last = {track_of(arrival): arrival for arrival in scene.arrivals}
    return [
        Known(str(person), track, Observation(f"{scene.name}/{last[track].camera}", last[track].report))
        for track, person in scene.truth.items()
    ]


def as_met(scene: Scene, scorer: Scorer) -> Iterator[Pairs]:
    """Each report against each person as known until then, which is what a live matcher has to judge."""
    gallery = Gallery(scorer)
    for arrival in scene.arrivals:
        if (person := scene.truth.get(track := track_of(arrival))) is None or not arrival.report.cues:
            continue
        probe = Sighting(track, arrival.camera, arrival.report, decision=Decision(person + 1, "new"))
        views = {
            other: [view for view in gallery.around(other, probe) if view.id != track and not are_two(view, probe, 0)]
            for other in gallery.people
        }
        if others := {other: scorer.portrait(own) for other, own in views.items() if own}:
            comparison = scorer.compare(scorer.portrait([probe]), list(others.values()))
            yield comparison, np.equal(list(others), probe.person).astype(float)
        gallery.put(probe)


def fit_priors(groups: list[list[Known]]) -> dict[str, np.ndarray]:
    vectors = collections.defaultdict(lambda: collections.defaultdict(list))
    for seen in itertools.chain.from_iterable(map(once_each, groups)):
        for kind, vector in seen.vectors.items():
            # Folders of crops have no true motion and no margins, so their STHOG is unlike a camera's.
            moving = kind.cue not in ("appearance", "colour")
            if not moving or sum(seen.report.heading) > 0:
                for colour in (True, False) if moving else (seen.report.colour,):
                    vectors[prior_key(kind.cue, kind.fingerprint, colour)][seen.camera].append(vector)
    return {key: np.mean([np.mean(own, 0) for own in cameras.values()], 0) for key, cameras in vectors.items()}


def fit(sets: dict, scenes: list[Scene], keep: Callable[[str, str], bool] = lambda name, person: True) -> Calibration:
    """`keep` chooses among the people of the sets."""
    groups = {name: [k for k in known_entries(cameras) if keep(name, k.person)] for name, cameras in sets.items()}
    priors, by_site = fit_priors([*groups.values(), *map(known_tracks, scenes)]), collections.defaultdict(list)
    scorer = Scorer(Calibration(Fusion.plain(), priors))
    for name, group in groups.items():
        centre_on(scorer, once_each(group))
        by_site[name] += labelled_pairs(group, scorer)
    for scene in scenes:
        by_site[SCENES[scene.name]] += as_met(scene, scorer)
    parts = [joined(own) for own in by_site.values() if own]
    # Colour and grey have weights of their own, so each half is worth the same however many sites it has.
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
    parser.add_argument("--also", type=Path, nargs="+", default=[], metavar="ONNX", help="embedders to hold priors for")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--out", type=Path, default=Path("models/calibration.npz"))
    args = parser.parse_args()
    describer = Describer(SCORES)
    calibration = fit(recorded(args.cache, record_sets, describer), recorded_scenes(args.cache, describer, RUNS))
    for other in (Describer(["appearance"], path) for path in args.also):
        sets, scenes = recorded(args.cache, record_sets, other), recorded_scenes(args.cache, other, 1)
        calibration.priors.update(fit_priors([*map(known_entries, sets.values()), *map(known_tracks, scenes)]))
    # Agents that have not been upgraded, and users' other embedders, still need theirs.
    priors = Calibration.load().priors | calibration.priors
    args.out.write_bytes(Calibration(calibration.fusion, priors).to_bytes())


if __name__ == "__main__":
    main()
