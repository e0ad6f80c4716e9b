"""Learns a site's own metric and fusion, and checks them on people that they did not learn from."""

import collections
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats, unit
from sthog.errors import UserError
from sthog.evaluation.pairs import Known, joined, labelled_pairs, once_each
from sthog.evaluation.ranking import centre_on
from sthog.identity.observation import Observation
from sthog.identity.scoring import Scorer, metric_key
from sthog.learn.calibration import Calibration
from sthog.learn.fusion import Comparison, Fusion, balanced, fit_fusion, log_loss
from sthog.learn.measures import ranking
from sthog.learn.projection import learn_projection
from sthog.matcher.records import decode_record
from sthog.progress import Progress
from sthog.store.damage import readable
from sthog.store.site import Store

FEWEST_PEOPLE = 9  # seen more than once
FEWEST_FOR_METRIC = 8  # with fewer, a metric has so few columns that strangers coincide
MOST_PEOPLE, MOST_VIEWS = 300, 8
SURE = 0.95
STIFFNESS = 0.02  # for one person's worth of data


class Result(NamedTuple):
    """How well a calibration does on the people held out."""

    rank1: float
    mean_ap: float
    log_loss: float


class Outcome(NamedTuple):
    """A learned calibration, with the figures that say whether to use it."""

    calibration: Calibration
    before: Result
    after: Result
    learned_from: int
    tested_on: int

    @property
    def is_better(self) -> bool:
        no_worse = self.after.rank1 >= self.before.rank1 and self.after.mean_ap >= self.before.mean_ap
        return no_worse and self.after.log_loss < self.before.log_loss


def known_from_store(store: Store) -> list[Known]:
    """The matcher's surest decisions stand in for labels, with the operator's corrections."""
    records = readable(store.all_of("sighting"), decode_record)
    sure = (
        (track, r)
        for track, r in records
        if r.person and r.report.cues and (r.verdict == "new" or r.probability >= SURE)
    )
    return [Known(str(r.person), track, Observation(r.camera, r.report), frozenset(r.apart)) for track, r in sure]


def _by_person(group: list[Known]) -> list[list[Known]]:
    """Those who were seen again or corrected, in an order that is random but the same every time."""
    people = collections.defaultdict(list)
    for known in group:
        people[known.person].append(known)
    useful = [
        own
        for _, own in sorted(people.items())
        if len({known.visit for known in own}) > 1 or any(k.rivals for k in own)
    ]
    if (again := sum(len({known.visit for known in own}) > 1 for own in useful)) < FEWEST_PEOPLE:
        raise UserError(f"calibrating needs {FEWEST_PEOPLE} people who were seen more than once, and there are {again}")
    rng = np.random.default_rng(0)
    ordered = sorted((useful[n] for n in rng.permutation(len(useful))), key=lambda own: len(own) == 1)
    return [[own[n] for n in rng.permutation(len(own))[:MOST_VIEWS]] for own in ordered[:MOST_PEOPLE]]


def _metric(group: list[Known], scorer: Scorer) -> dict[str, Floats]:
    centred = [(known.person, scorer.portrait([known.seen]).descriptions) for known in group]
    usual = collections.Counter(kind for _, own in centred for kind in own if kind.cue in ("appearance", "sthog"))
    kinds = sorted({kind.cue: kind for kind, _ in reversed(usual.most_common())}.values())
    rows = [
        (person, np.concatenate([unit(own[k].vector) for k in kinds]))
        for person, own in centred
        if kinds and own.keys() >= set(kinds)
    ]
    people = np.unique([person for person, _ in rows], return_inverse=True)[1]
    if len(set(people)) < FEWEST_FOR_METRIC or np.bincount(people).max() < 2:
        return {}
    projection = learn_projection(np.array([row for _, row in rows]), people)
    projection /= np.abs(projection).max() + 1e-30  # only cosines are taken
    parts = np.split(projection.astype(np.float32), np.cumsum([kind.length for kind in kinds])[:-1])
    return dict(zip(map(metric_key, kinds), parts, strict=True))


def _result(pairs: list[tuple[Comparison, Floats]], fusion: Fusion) -> Result:
    ranks = [ranking(fusion.evidence(comparison).sum(1)[None], same[None]) for comparison, same in pairs if same.any()]
    comparison, same = joined(pairs)
    loss = log_loss(fusion.evidence(comparison).sum(1), same, balanced(same))
    return Result(
        100 * float(np.mean([r.cmc[0] for r in ranks])), 100 * float(np.mean([r.mean_ap for r in ranks])), loss
    )


def calibrate(group: list[Known], current: Calibration) -> Outcome:
    people, scorer = _by_person(group), Scorer(current)
    centre_on(scorer, once_each(known for own in people for known in own))
    first, second, test = ([known for own in people[fold::3] for known in own] for fold in range(3))

    def pairs_of(part: list[Known], metric: dict[str, Floats]) -> list[tuple[Comparison, Floats]]:
        scorer.calibration = replace(current, metric=metric)
        bar.update()
        return labelled_pairs(part, scorer)

    with Progress(desc="learning", total=4) as bar:
        before = _result(pairs_of(test, current.metric), current.fusion)
        # A metric looks perfect on its own people, so its weight is fitted on each half under the other's metric.
        metrics = _metric(second, scorer), _metric(first, scorer)
        comparison, same = joined(pairs_of(first, metrics[0]) + pairs_of(second, metrics[1]))
        weights = current.fusion.weights.copy()
        weights[:, -1] = Fusion.plain().weights[:, -1]
        learners = len(people) - len(people[2::3])
        fusion = fit_fusion(
            comparison, same, balanced(same), replace(current.fusion, weights=weights), STIFFNESS / learners
        )
        learned = Calibration(fusion, scorer.priors, _metric(first + second, scorer) if all(metrics) else {})
        after = _result(pairs_of(test, learned.metric), fusion)
    return Outcome(learned, before, after, learners, len(people) - learners)


def install(store: Store, calibration: Calibration | None) -> None:
    """Running matchers take it up within a second. None goes back to the built-in one."""
    with store.transaction():
        if calibration:
            store.put("setting", "calibration", 0, calibration.to_bytes())
        else:
            store.drop("setting", "calibration")
        store.site.epoch += 1
