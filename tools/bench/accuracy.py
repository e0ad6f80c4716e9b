"""Every accuracy figure of docs/accuracy.md, both as shipped and with the fitted parts fitted on other people."""

import argparse
import collections
import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import DEFAULT, SCORES
from sthog.cues.describer import Describer
from sthog.evaluation.figures import percent, scene_figures
from sthog.evaluation.ranking import at_camera, centre_on, fused, tables
from sthog.identity.scoring import Scorer
from sthog.learn.calibration import Calibration
from sthog.learn.measures import ranking
from sthog.local.labels import person_of
from sthog.matcher.core import Settings
from tools.bench import live, sthog_variants
from tools.fit import fit, fit_priors, groups_of
from tools.footage import RANK_CASES
from tools.material import record_scenes, record_sets, recorded, replay

FOLDS = 3


def fold_of(person: str) -> int:
    return int(person) % FOLDS


def rank1(sets: dict, calibrations: list[Calibration], cues=DEFAULT, norm: float = 2) -> list[float]:
    """Each probe is ranked under the calibration of its person's fold, against the whole gallery."""
    figures = []
    for name, probes, gallery in RANK_CASES:
        ours, theirs, hits = sets[name][probes], sets[name][gallery], 0
        for fold, calibration in enumerate(calibrations):
            own = {
                entry: report for entry, report in ours.items() if fold_of(person_of(entry)) % len(calibrations) == fold
            }
            centre_on(scorer := Scorer(calibration, cues, norm), at_camera("a", ours), at_camera("b", theirs))
            same = np.equal.outer(*(np.array(list(map(person_of, entries))) for entries in (own, theirs)))
            hits += ranking(fused(*tables(scorer, at_camera("a", own), at_camera("b", theirs))), same).cmc[0] * len(own)
        figures.append(percent(hits, len(ours)))
    return [*figures, round(100 - float(np.mean(figures)), 1)]


def spread(describer: Describer, calibration: Calibration) -> Iterator[tuple[str, object]]:
    """One swap in a huddle moves IDF1 by points, so each scene is also run from 6 first frames, and mirrored."""
    runs, settings = collections.defaultdict(list), Settings(calibration=calibration, cues=DEFAULT)
    for skip, mirror in itertools.product(range(6), (False, True)):
        for name, scene in record_scenes(describer, skip, mirror=mirror).items():
            runs[name].append(scene_figures(replay(scene.arrivals, settings), scene.cameras))
    for name, own in runs.items():
        for what in ("idf1", "matches_right", "reappearances_matched", "matches_revised"):
            values = [run[what] for run in own]
            yield f"{name}, 12 variants held out: {what}", f"{np.mean(values):.1f} ({min(values)} to {max(values)})"


def figures(cache: Path | None, embedder: Path | None, *, thorough: bool) -> Iterator[tuple[str, object]]:
    describer = Describer(SCORES)
    sets, scenes = recorded(record_sets, describer, cache), recorded(record_scenes, describer, cache)
    groups, shipped = groups_of(sets, scenes), Calibration.load()
    folds = [
        fit(groups, lambda name, person, fold=fold: name in scenes or fold_of(person) != fold) for fold in range(FOLDS)
    ]
    without_pets = fit(groups, lambda name, _: name not in scenes)  # the two scenes show the same people

    yield "rank-1 by case, then mean error: shipped", rank1(sets, [shipped])
    yield "rank-1: held out", rank1(sets, folds)
    for name, scene in scenes.items():
        for how, calibration in (("shipped", shipped), ("held out", without_pets)):
            yield (
                f"{name}: {how}",
                scene_figures(replay(scene.arrivals, Settings(calibration=calibration, cues=DEFAULT)), scene.cameras),
            )
    distractors, passes = (
        recorded(live.record_distractors, describer, cache),
        recorded(live.record_passes, describer, cache),
    )
    on, held = (Settings(calibration=c, cues=DEFAULT) for c in (shipped, fit(groups, lambda name, _: name != "ward")))
    for how, settings in (("shipped", on), ("held out", held)):
        yield f"open set: {how}", live.open_set_figures(live.open_set(sets["ward"], distractors, settings))
        for centring in (True, False):
            own = replace(settings, centring=centring)
            yield (
                f"1, 2 and 5 residents, centring {'on' if centring else 'off'}: {how}",
                [live.residents(passes, n, own) for n in (1, 2, 5)],
            )
    for cue in ("sthog", *SCORES):
        yield f"rank-1, {cue} alone: shipped", rank1(sets, [shipped], [cue])
        yield f"rank-1, {cue} alone: held out", rank1(sets, folds, [cue])
    if embedder:
        theirs = recorded(record_sets, Describer(SCORES, embedder), cache)
        yield "rank-1 with --embedder: shipped", rank1(theirs, [shipped])
        their_groups = groups_of(theirs, {})
        for fold, calibration in enumerate(folds):
            priors = fit_priors(
                {name: [k for k in group if fold_of(k.person) != fold] for name, group in their_groups.items()}
            )
            calibration.priors.update({key: prior for key, prior in priors.items() if key not in calibration.priors})
        yield "rank-1 with --embedder: held out", rank1(theirs, folds)
    if thorough:
        yield from spread(describer, without_pets)
        for norm in (1, 0.5, 0.4, 0.3, 0.2, 0.1):
            yield f"rank-1, sthog-sequence under L{norm}", rank1(sets, [shipped], ["sthog-sequence"], norm)
        yield from sthog_variants.figures(shipped, rank1)
        suppressed = recorded(record_sets, Describer(["sthog"], suppress_background=True), cache)
        own = replace(shipped, priors=fit_priors(groups_of({"kth": suppressed["kth"]}, {})))
        yield "rank-1, sthog with the background suppressed", rank1(suppressed, [own], ["sthog"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder", type=Path, metavar="ONNX", help="also measure with this model, such as OSNet")
    parser.add_argument("--thorough", action="store_true", help="also measure the scenes' spread, and STHOG's variants")
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    for name, value in figures(args.cache, args.embedder, thorough=args.thorough):
        print(f"{name:56}{json.dumps(value)}", flush=True)


if __name__ == "__main__":
    main()
