"""Fit the built-in priors and fusion weights on the evaluation footage, and write models/calibration.npz."""

import argparse
import collections
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import SCORES
from sthog.edge.describer import Describer
from sthog.learn.calibration import Calibration, prior_key
from sthog.learn.fusion import Comparison, Fusion, balanced, fit_fusion
from sthog.local.evaluation import track_truth
from sthog.local.labels import person_of
from sthog.local.ranking import centre_on
from sthog.matcher.scoring import Scorer, Seen
from sthog.wire.replies import boot_text
from tools.material import Scene, record_scenes, record_sets, recorded

STIFFNESS = 3e-4
# Whose it is, its track, and the sighting. Each group is one population, seen by several cameras.
Group = list[tuple[str, object, Seen]]


def groups_of(sets: dict, scenes: dict[str, Scene]) -> dict[str, Group]:
    groups = {
        name: [
            (person_of(entry), (camera, entry), Seen(camera, r))
            for camera, entries in cameras.items()
            for entry, r in entries.items()
        ]
        for name, cameras in sets.items()
    }
    for name, scene in scenes.items():
        tracks = [f"{boot_text(a.boot)}-{a.report.track}" for a in scene.arrivals]
        truth, reports = track_truth(dict.fromkeys(tracks), scene.cameras), collections.defaultdict(list)
        for track, arrival in zip(tracks, scene.arrivals, strict=True):
            reports[track].append(Seen(arrival.camera, arrival.report))
        # A track's first report and its last: the live decisions rest on the one, the final ones on the other.
        groups[name] = [(str(truth[t]), t, s) for t in truth for s in dict.fromkeys((reports[t][0], reports[t][-1]))]
    return {name: [member for member in group if member[2].report.cues] for name, group in groups.items()}


def once_each(group: Group) -> list[Seen]:
    """The longest sighting of each person at each camera, as the matcher counts them."""
    return list(
        {(who, seen.camera): seen for who, _, seen in sorted(group, key=lambda m: m[2].report.clear_s)}.values()
    )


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


def comparisons(group: Group, scorer: Scorer, most: int = 60) -> tuple[Comparison, np.ndarray]:
    rng, parts, same = np.random.default_rng(0), [], []
    centre_on(scorer, once_each(group))
    for who, track, seen in group:
        others = [group[n] for n in rng.permutation(len(group)) if group[n][1] != track]
        # Takes of one clip in one camera share a day and a light, which would make the task look too easy.
        others = [other for other in others if isinstance(track, str) or other[2].camera != seen.camera]
        others = [o for o in others if o[0] == who][:12] + [o for o in others if o[0] != who][:most]
        parts.append(scorer.compare(seen, [other for _, _, other in others]))
        same += [other[0] == who for other in others]
    return Comparison.join(parts), np.array(same, float)


def fit(groups: dict[str, Group], keep: Callable[[str, str], bool] = lambda group, person: True) -> Calibration:
    groups = {name: kept for name, group in groups.items() if (kept := [m for m in group if keep(name, m[0])])}
    priors = fit_priors(groups)
    pairs, same = zip(
        *(comparisons(group, Scorer(Calibration(Fusion.plain(), priors))) for group in groups.values()), strict=True
    )
    weights = np.concatenate([balanced(labels) for labels in same]) / len(same)
    return Calibration(
        fit_fusion(Comparison.join(pairs), np.concatenate(same), weights, Fusion.plain(), STIFFNESS), priors
    )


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
