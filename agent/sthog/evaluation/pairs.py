"""Sightings whose person is known, and the labelled pairs that fitting draws from them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from sthog.arrays import Floats
from sthog.identity.observation import Observation
from sthog.identity.scoring import Scorer
from sthog.learn.fusion import Comparison
from sthog.local.labels import person_of
from sthog.wire.packet import Report

SAME, DIFFERENT = 12, 60  # pairs drawn for each sighting


class Known(NamedTuple):
    """An observation whose person is known."""

    person: str
    visit: str  # sightings of one visit are not paired: they would make the task look too easy
    seen: Observation
    rivals: frozenset[str] = frozenset()  # visits that an operator has told apart from this one


def known_entries(cameras: Mapping[str, Mapping[str, Report]]) -> list[Known]:
    """One person's takes at one camera share a day and a light, so they count as one visit."""
    named = (
        (person_of(entry), camera, report) for camera, entries in cameras.items() for entry, report in entries.items()
    )
    return [
        Known(person, f"{camera}/{person}", Observation(camera, report))
        for person, camera, report in named
        if report.cues
    ]


def once_each(group: Iterable[Known]) -> list[Observation]:
    """The longest sighting of each person at each camera, as the matcher counts them."""
    return list(
        {(k.person, k.seen.camera): k.seen for k in sorted(group, key=lambda k: k.seen.report.clear_s)}.values()
    )


def labelled_pairs(group: list[Known], scorer: Scorer) -> list[tuple[Comparison, Floats]]:
    """For each sighting: its comparison with others, and which of them are the same person."""
    rng = np.random.default_rng(0)
    pairs: list[tuple[Comparison, Floats]] = []
    visits: dict[str, set[str]] = {}
    for known in group:
        visits.setdefault(known.person, set()).add(known.seen.camera + known.visit)
    same_camera_too = len({(k.person, k.seen.camera) for k in group}) < sum(map(len, visits.values()))
    portraits = {known.seen: scorer.portrait([known.seen]) for known in group}
    for known in group:
        others = [group[n] for n in rng.permutation(len(group)) if group[n].visit != known.visit]
        others = [other for other in others if same_camera_too or other.seen.camera != known.seen.camera]
        others.sort(key=lambda other: other.visit not in known.rivals)
        same = [portraits[other.seen] for other in others if other.person == known.person][:SAME]
        different = [portraits[other.seen] for other in others if other.person != known.person][:DIFFERENT]
        if same or different:
            pairs.append(
                (
                    scorer.compare(portraits[known.seen], same + different),
                    np.r_[np.ones(len(same)), np.zeros(len(different))],
                )
            )
    return pairs


def joined(pairs: list[tuple[Comparison, Floats]]) -> tuple[Comparison, Floats]:
    return Comparison.join([comparison for comparison, _ in pairs]), np.concatenate([same for _, same in pairs])
