"""The five scenes, as means over shifted and mirrored runs, each with its site left out of the fit."""

import argparse
import collections
import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

import numpy as np

from sthog.cues.catalogue import DEFAULT, SCORES
from sthog.cues.describer import Describer
from sthog.evaluation.figures import percent
from sthog.learn.calibration import Calibration
from sthog.learn.measures import identity_scores
from sthog.local.tracks import final_numbers, final_people
from sthog.matcher.core import Settings
from sthog.wire.events import Event
from tools.fit import RUNS, fit
from tools.footage import SCENES
from tools.material import VARIANTS, Scene, record_sets, recorded, recorded_scenes, replay, track_of

PROMPT_S, CLEAR_S = 6, 1


def heard(scene: Scene, events: list[Event]) -> collections.Counter:
    """Counts of what a subscriber hears. A number stands for whomever most of its announcements were about."""
    counts, votes = collections.Counter(), collections.defaultdict(collections.Counter)
    lasting = {person for person, (first, last) in scene.in_view.items() if last - first >= PROMPT_S}
    prompt, numbered_at, revised, returning = set(), {}, set(), set()
    for event in events:
        who, seconds = scene.truth.get(event.track), datetime.fromisoformat(event.at).timestamp()
        owners = {number: own.most_common(1)[0][0] for number, own in votes.items()}
        if event.type == "revised" and event.was:
            revised.add(event.track)
        if event.type == "gone" or event.person is None or (event.type == "left" and event.track in numbered_at):
            continue
        right = who is not None and owners.get(event.person) == who
        if event.track not in numbered_at and who in owners.values() and (event.type in ("new", "match") or not right):
            returning.add(event.track)
            counts["returns matched"] += right
        numbered_at.setdefault(event.track, seconds)
        counts["false new"] += event.type == "new" and who is not None and who in owners.values()
        for least in (0, 0.9, 0.99) if event.type == "match" and who is not None else ():
            counts.update({("matches", least): event.probability >= least})
            counts.update({("right", least): event.probability >= least and right})
        if event.person not in votes and who in lasting and seconds - scene.in_view[who][0] <= PROMPT_S:
            prompt.add(who)
        if who is not None:
            votes[event.person][who] += 1
    told = {event.track for event in events if event.type not in ("left", "gone")}  # a rejoined track is silent
    clear = {track_of(a): a.report.start for a in scene.arrivals if a.report.clear_s >= CLEAR_S and track_of(a) in told}
    counts.update(
        {
            "people": len(scene.in_view),
            "lasting": len(lasting),
            "prompt": len(prompt),
            "numbered tracks": len(numbered_at),
            "revised": len(revised),
            "returns": len(returning),
            "numbers": len(set(final_people(events).values()) - {None}),
            "clear tracks": len(clear),
            "prompt tracks": sum(numbered_at.get(track, np.inf) - start <= PROMPT_S for track, start in clear.items()),
        }
    )
    return counts


def live_figures(counts: collections.Counter) -> dict[str, float | None]:
    return {
        "matches_right": percent(counts["right", 0], counts["matches", 0]),
        "right_at_0.9": percent(counts["right", 0.9], counts["matches", 0.9]),
        "right_at_0.99": percent(counts["right", 0.99], counts["matches", 0.99]),
        "reappearances_matched": percent(counts["returns matched"], counts["returns"]),
        "revised": percent(counts["revised"], counts["numbered tracks"]),
        "false_new_a_person": round(counts["false new"] / counts["people"], 2),
        "people_prompt": percent(counts["prompt"], counts["lasting"]),
        "tracks_prompt": percent(counts["prompt tracks"], counts["clear tracks"]),
        "numbers_a_person": round(counts["numbers"] / counts["people"], 2),
    }


def held_out(sets: dict, scenes: list[Scene]) -> dict[str, Calibration]:
    """For each site, a calibration that has not seen it."""
    fitted = scenes[: RUNS * len(SCENES)]
    return {site: fit(sets, [s for s in fitted if SCENES[s.name] != site]) for site in set(SCENES.values())}


def figures(scenes: list[Scene], calibrations: Mapping[str, Calibration], cues=DEFAULT) -> Iterator[tuple[str, dict]]:
    runs, counts = collections.defaultdict(list), collections.Counter()
    for scene in scenes:
        events = replay(scene.arrivals, Settings(calibration=calibrations[SCENES[scene.name]], cues=cues))
        numbers = final_numbers(events)
        runs[scene.name].append(identity_scores([(truth, boxes.rows(numbers)) for truth, boxes in scene.cameras]))
        counts.update(heard(scene, events))
    for name, own in runs.items():
        means = {what: percent(np.mean([run[what] for run in own])) for what in own[0]}
        yield name, means | {"worst_idf1": percent(min(run["idf1"] for run in own))}
    yield (
        "all",
        {"idf1": percent(np.mean([run["idf1"] for own in runs.values() for run in own]))} | live_figures(counts),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=len(VARIANTS), choices=range(1, len(VARIANTS) + 1))
    parser.add_argument("--cues", nargs="+", default=[], help="also measure with each of these alone")
    parser.add_argument("--detector", type=Path, metavar="ONNX")
    parser.add_argument("--embedder", type=Path, metavar="ONNX")
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    describer = Describer(SCORES, args.embedder)
    scenes = recorded_scenes(args.cache, describer, args.runs, args.detector)
    calibrations = held_out(recorded(args.cache, record_sets, describer), scenes)
    for cues in (DEFAULT, *([cue] for cue in args.cues)):
        for name, value in figures(scenes, calibrations, cues):
            print(f"{','.join(cues):30}{name:16}{json.dumps(value)}", flush=True)


if __name__ == "__main__":
    main()
