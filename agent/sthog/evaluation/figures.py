"""Accuracy on labelled footage: rankings between cameras, and the identities and live events of whole scenes."""

import collections
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sthog.arrays import Floats
from sthog.evaluation.ranking import at_camera, centre_on, fused, tables, total
from sthog.identity.scoring import Scorer
from sthog.learn.fusion import COLUMNS
from sthog.learn.measures import identity_scores, ranking, true_people
from sthog.local.labels import person_of
from sthog.local.tracks import BoxLog, final_numbers
from sthog.wire.events import Event
from sthog.wire.packet import Report


def percent(part: float, whole: float = 1) -> float | None:
    return round(float(100 * part / whole), 1) if whole else None


def rank_figures(scorer: Scorer, probes: Mapping[str, Report], gallery: Mapping[str, Report]) -> dict[str, Any]:
    ours, theirs = at_camera("probes", probes), at_camera("gallery", gallery)
    centre_on(scorer, ours, theirs)
    scores, shares = tables(scorer, ours, theirs)
    same = np.equal.outer(*(np.array(list(map(person_of, names))) for names in (probes, gallery)))
    overall, used = (
        ranking(fused(scores, shares), same),
        [n for n in range(len(COLUMNS)) if not np.isnan(shares[..., n]).all()],
    )
    # A cue's share is its part in the gap that the evidence opens between true and false pairs.
    gaps = np.nan_to_num(shares[same]).sum(0) / max(same.sum(), 1) - np.nan_to_num(shares[~same]).sum(0) / max(
        (~same).sum(), 1
    )
    alone = {COLUMNS[n]: ranking(total(scores[..., n : n + 1]), same) for n in used}
    return {
        "probes": overall.probes,
        "gallery": len(gallery),
        "rank1": percent(overall.cmc[0]),
        "rank5": percent(overall.cmc[:5][-1]),
        "map": percent(overall.mean_ap),
        "cmc": [percent(share) for share in overall.cmc],
        "cues": {
            name: {
                "rank1": percent(r.cmc[0]),
                "share": percent(gaps[COLUMNS.index(name)], float(gaps.sum())),
                "cmc": [percent(s) for s in r.cmc],
            }
            for name, r in alone.items()
        },
    }


def camera_pairs(cameras: Iterable[str], gallery: str | None) -> list[tuple[str, str]]:
    return (
        [(camera, gallery) for camera in cameras if camera != gallery]
        if gallery
        else list(itertools.combinations(cameras, 2))
    )


def track_truth(tracks: Iterable[str], cameras: Iterable[tuple[Floats, BoxLog]]) -> dict[str, int]:
    """The true person of each track that mostly follows one."""
    names = ["", *tracks]
    numbers = {track: number for number, track in enumerate(names)}
    return {
        names[n]: person for truth, boxes in cameras for n, person in true_people(truth, boxes.rows(numbers)).items()
    }


def scene_figures(events: list[Event], cameras: list[tuple[Floats, BoxLog]]) -> dict[str, Any]:
    numbers = final_numbers(events)
    figures = identity_scores([(truth, boxes.rows(numbers)) for truth, boxes in cameras])
    return {name: percent(share) for name, share in figures.items()} | link_figures(
        events, track_truth(numbers, cameras)
    )


def link_figures(events: list[Event], truth: Mapping[str, int]) -> dict[str, Any]:
    """Judges each track's first decision by what was known then, as a subscriber met it.

    A match is right if most tracks that then had that number were this person. A reappearance is a track of someone
    who already had one, unless it was rightly rejoined, which by design gives no `match`.
    """
    holders: dict[str, int | None] = {}
    members: dict[int | None, set[str]] = collections.defaultdict(set)
    tracks_of: dict[int | None, set[str]] = collections.defaultdict(set)
    first: dict[str, tuple[str, bool]] = {}
    returning, revised, evidence = set(), set(), collections.Counter[str]()
    for event in events:
        track, who = event.track, truth.get(event.track)
        if track not in holders and who is not None and tracks_of[who]:
            returning.add(track)
        tracks_of[who].add(track)
        if track in first and event.type == "revised":
            revised.add(track)
        elif track not in first and event.person:
            votes = collections.Counter(truth.get(other) for other in members[event.person] - {track})
            first[track] = (event.type, who is not None and votes[who] == max(votes.values(), default=-1))
            if event.type == "match":
                evidence.update(event.cues or {})
        members[holders.get(track)].discard(track)
        members[event.person].add(track)
        holders[track] = event.person
    matches = {track: right for track, (kind, right) in first.items() if kind == "match"}
    returning -= {track for track, (kind, right) in first.items() if kind in ("left", "revised") and right}
    found = sum(matches.get(track, False) for track in returning)
    return {
        "tracks": len(holders),
        "matches": len(matches),
        "false_links": len(matches) - sum(matches.values()),
        "missed_links": len(returning) - found,
        "matches_right": percent(sum(matches.values()), len(matches)),
        "reappearances_matched": percent(found, len(returning)),
        "matches_revised": percent(len(revised & matches.keys()), len(matches)),
        "cues": {cue: {"share": percent(amount, evidence.total())} for cue, amount in evidence.items()},
    }
