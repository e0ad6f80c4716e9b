"""How much of each labelled person `sthog find` lists, from each of their visits in turn."""

import argparse
import collections
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sthog.case.finding import Finder, Visit
from sthog.cues.catalogue import DEFAULT, SCORES
from sthog.cues.describer import Describer
from sthog.evaluation.figures import percent
from sthog.local.labels import read_scene
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.store.visits import VISIT_GAP_S
from sthog.video.recording import Recording
from sthog.video.view import View
from tools.footage import data
from tools.material import VARIANTS, Scene, record_scene, recorded, scratch_matcher

SCENES, SUGGESTED, RUNS = ("terrace-apart", "pets-halves"), 5, 4
LISTED, THEIRS = 0.95, 0.9  # the aims


def labelled_visits(scene: Scene) -> Iterator[tuple[int, str, float, float]]:
    """Person, camera, first and last time: a stay ends when they are unlabelled for as long as a visit's may be."""
    videos = read_scene(data() / "scenes" / scene.name)
    for (camera, (video, _)), (truth, _) in zip(videos.items(), scene.cameras, strict=True):
        rate, rows = Recording(video, View()).rate, truth[truth[:, 6:7].all(1)]
        for person in np.unique(rows[:, 1]):
            times = np.sort(rows[rows[:, 1] == person, 0] - 1) / rate
            for stay in np.split(times, np.flatnonzero(np.diff(times) > VISIT_GAP_S) + 1):
                yield int(person), camera, stay[0], stay[-1]


def count(scene: Scene, matcher: Matcher) -> collections.Counter:
    finder, sightings, counts = Finder(matcher, SUGGESTED), matcher.gallery.sightings, collections.Counter()
    labelled = list(labelled_visits(scene))

    def seconds_of(track: str, stay: tuple) -> float:
        person, camera, first, last = stay
        seen = sightings[track]
        return (scene.truth.get(track) == person and seen.camera == camera) * (
            min(last, seen.end) - max(first, seen.start)
        )

    def shows(visits: list[Visit], stay: tuple) -> bool:
        return any(seconds_of(track, stay) > 0 for visit in visits for track in visit.tracks)

    def whose(visit: Visit) -> int | None:
        seconds = collections.Counter()
        for track in visit.tracks:
            seconds[scene.truth.get(track)] += sightings[track].end - sightings[track].start
        return seconds.most_common(1)[0][0]

    for stay in labelled:
        if seconds_of(track := max(sightings, key=lambda track: seconds_of(track, stay)), stay) <= 0:
            continue
        found, others = finder.visit(track), [other for other in labelled if other[0] == stay[0] and other != stay]
        own = {
            "others": len(others),
            "tracked": sum(any(seconds_of(track, other) > 0 for track in sightings) for other in others),
            "in_journey": sum(shows(found.journey, other) for other in others),
            "listed": sum(shows(found.journey + found.suggestions, other) for other in others),
            "journey": len(found.journey),
            "theirs": sum(whose(visit) == stay[0] for visit in found.journey),
        }
        counts.update(own | {(what, stay[0]): number for what, number in own.items()})
        for visit in found.suggestions:
            likely = "likely" if visit.probability >= 0.5 else "unlikely"
            counts.update({likely: 1, f"{likely} right": whose(visit) == stay[0]})
    return counts


def figures(scenes: list[Scene]) -> dict[str, float | None]:
    counts = collections.Counter()
    for scene in scenes:
        with scratch_matcher(replace(KEEP_ALL, cues=DEFAULT)) as matcher:
            for arrival in scene.arrivals:
                matcher.process([arrival], arrival.time)
            counts.update(count(scene, matcher))
    people = [key[1] for key, total in counts.items() if key[0] == "others" and total]
    return {
        "worst_person_listed": min(percent(counts["listed", who], counts["others", who]) for who in people),
        "worst_person_theirs": min(percent(counts["theirs", who], counts["journey", who]) for who in people),
        "people_on_target": sum(
            counts["listed", who] >= LISTED * counts["others", who]
            and counts["theirs", who] >= THEIRS * counts["journey", who]
            for who in people
        ),
        "people": len(people),
        "listed": percent(counts["listed"], counts["others"]),
        "in_journey": percent(counts["in_journey"], counts["others"]),
        "tracked": percent(counts["tracked"], counts["others"]),
        "journey_theirs": percent(counts["theirs"], counts["journey"]),
        "suggestions_right_from_50": percent(counts["likely right"], counts["likely"]),
        "suggestions_right_under_50": percent(counts["unlikely right"], counts["unlikely"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=RUNS, choices=range(1, len(VARIANTS) + 1))
    parser.add_argument("--scenes", nargs="+", default=SCENES)
    parser.add_argument("--cache", type=Path)
    args, describer = parser.parse_args(), Describer(SCORES)
    for name in args.scenes:
        print(name, figures([recorded(args.cache, record_scene, describer, name, n, None) for n in range(args.runs)]))


if __name__ == "__main__":
    main()
