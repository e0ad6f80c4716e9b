"""Ranking, the open set and the residents of docs/accuracy.md, with the fitted parts fitted on other people."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import DEFAULT, SCORES
from sthog.cues.describer import Describer
from sthog.evaluation.figures import percent
from sthog.evaluation.pairs import known_entries
from sthog.evaluation.ranking import at_camera, centre_on, fused, tables
from sthog.identity.scoring import Scorer
from sthog.learn.calibration import Calibration
from sthog.learn.measures import ranking
from sthog.local.labels import person_of
from sthog.matcher.core import Settings
from tools.bench import live, sthog_variants
from tools.fit import RUNS, fit, fit_priors
from tools.footage import RANK_CASES, STILLS_CASES
from tools.material import record_sets, recorded, recorded_scenes

FOLDS = 3


def fold_of(person: str) -> int:
    return int(person) % FOLDS


def rank1(sets: dict, calibrations: list[Calibration], cues=DEFAULT, norm: float = 2, cases=RANK_CASES) -> list[float]:
    """Each probe is ranked under the calibration of its person's fold, against the whole gallery."""
    figures = []
    for name, probes, gallery in cases:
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


def figures(cache: Path | None, embedder: Path | None, *, thorough: bool) -> Iterator[tuple[str, object]]:
    describer = Describer(SCORES)
    sets, scenes = recorded(cache, record_sets, describer), recorded_scenes(cache, describer, RUNS)
    folds = [fit(sets, scenes, lambda _, person, fold=fold: fold_of(person) != fold) for fold in range(FOLDS)]
    shipped, stills = Calibration.load(), recorded(cache, record_sets, describer, None, ("stills",))

    yield "rank-1 by case, then mean error: shipped", rank1(sets, [shipped])
    yield "rank-1: held out", rank1(sets, folds)
    yield "rank-1 on stills, which are never fitted on", rank1(stills, [shipped], cases=STILLS_CASES)
    for cues in (["sthog"], *([score] for score in SCORES), ["appearance", "sthog"], ["appearance", "gait"]):
        yield f"rank-1, only {' and '.join(cues)}: held out", rank1(sets, folds, cues)
    yield "rank-1 on stills, only appearance", rank1(stills, [shipped], ["appearance"], cases=STILLS_CASES)
    distractors, passes = (recorded(cache, work, describer) for work in (live.record_distractors, live.record_passes))
    held = Settings(calibration=fit(sets, scenes, lambda name, _: name != "ward"), cues=DEFAULT)
    yield "open set: held out", live.open_set_figures(live.open_set(sets["ward"], distractors, held))
    for centring in (True, False):
        shares = [live.residents(passes, count, replace(held, centring=centring)) for count in (1, 2, 5)]
        yield f"1, 2 and 5 residents, centring {'on' if centring else 'off'}: held out", shares
    if embedder:
        theirs = recorded(cache, record_sets, Describer(SCORES, embedder), None, ("rank", "stills"))
        yield "rank-1 with --embedder: shipped", rank1(theirs, [shipped], cases=RANK_CASES + STILLS_CASES)
    if thorough:
        for norm in (1, 0.5, 0.3, 0.1):
            yield f"rank-1, sthog-sequence under L{norm}", rank1(sets, [shipped], ["sthog-sequence"], norm)
        yield from sthog_variants.figures(shipped, rank1)
        suppressed = recorded(cache, record_sets, Describer(["sthog"], suppress_background=True))
        own = replace(shipped, priors=fit_priors([known_entries(suppressed["kth"])]))
        yield "rank-1, sthog with the background suppressed", rank1(suppressed, [own], ["sthog"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder", type=Path, metavar="ONNX", help="also measure with this model, such as OSNet")
    parser.add_argument("--thorough", action="store_true", help="also measure STHOG's variants")
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    for name, value in figures(args.cache, args.embedder, thorough=args.thorough):
        print(f"{name:56}{json.dumps(value)}", flush=True)


if __name__ == "__main__":
    main()
