"""Crossings, stays and visitors on the labelled scenes, for docs/zones.md.

The labels are judged by the plain rule, written again here so that it shares no code with what it checks.
"""

import argparse
import collections
import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent, seen_in
from sthog.local.labels import read_scene
from sthog.matcher.core import Settings
from sthog.matcher.intake import Arrival
from sthog.reports.build import Question, build_report
from sthog.tracking.detector import load_detector
from sthog.wire.shapes import Line, Shapes, Zone
from sthog.zones.lookout import Lookout
from sthog.zones.walker import Bridging
from tools.footage import SCENES, data
from tools.material import events_of, recorded, scratch_matcher, varied

CLEAR_HEIGHTS = 0.15
ABSENT_S = 1.0  # a longer gap in someone's labels ends their way through the picture
# Two upright lines by their place across the picture, and a level one by the share of labelled feet above it.
LAYOUTS = [(1 / 3, 2 / 3, 0.5), (0.25, 0.5, 0.3), (0.5, 0.75, 0.7)]
LOWEST_LINE = 0.9


@dataclass
class Take:
    """One camera's run: for each frame its time, what the lookout is shown, and the reports."""

    camera: str
    size: tuple[int, int]
    fps: float
    truth: np.ndarray
    frames: list[tuple]
    layout: tuple[float, float, float] = LAYOUTS[0]

    @property
    def level(self) -> float:
        feet = np.quantile(self.truth[:, 3] + self.truth[:, 5], self.layout[2])
        return min(round(float(feet) / self.size[1], 2), LOWEST_LINE)

    @property
    def shapes(self) -> Shapes:
        """The three lines, and as zones all between the upright ones and all below the level one."""
        (left, right), y, camera = self.layout[:2], self.level, self.camera
        return (
            Line(name="left", camera=camera, points=((left, 1), (left, 0))),
            Line(name="right", camera=camera, points=((right, 1), (right, 0))),
            Line(name="level", camera=camera, points=((0, y), (1, y))),
            Zone(name="middle", camera=camera, points=((left, 0), (right, 0), (right, 1), (left, 1))),
            Zone(name="near", camera=camera, points=((0, y), (1, y), (1, 1), (0, 1))),
        )


def record_takes(describer: Describer, name: str, variant: int) -> list[Take]:
    takes = []
    for camera, (video, labels) in read_scene(data() / "scenes" / name).items():
        agent, frames, (pictures, truth) = Agent(load_detector(None), describer), [], varied(video, labels, variant)
        for frame in pictures:
            reports = agent.feed(frame)
            frames.append((frame.time, seen_in(frame, agent.tracks), [t.number for t in agent.tracks], reports))
        frames.append((frame.time, None, [], agent.finish()))
        takes.append(Take(camera, frame.size, (frame.number - 1) / frame.time, truth[truth[:, 6] > 0], frames))
    return takes


def _ways(take: Take):
    """Each labelled person's unbroken ways: times, the feet's x and y, and the rule's distance, in pixels."""
    for person in np.unique(take.truth[:, 1]):
        own = take.truth[take.truth[:, 1] == person]
        own = own[own[:, 0].argsort()]
        for rows in np.split(own, np.flatnonzero(np.diff(own[:, 0]) > ABSENT_S * take.fps) + 1):
            frame, _, left, top, width, height = rows[:, :6].T
            yield frame / take.fps, left + width / 2, np.minimum(top + height, take.size[1]), CLEAR_HEIGHTS * height


def labelled(take: Take) -> tuple[collections.Counter, dict[str, list[float]]]:
    """Crossings by line and direction, and the seconds of the stays in each zone."""
    crossings, stays = collections.Counter(), collections.defaultdict(list)
    (left, right), level = np.multiply(take.layout[:2], take.size[0]), take.level * take.size[1]
    for times, x, y, clear in _ways(take):
        below = np.where(y >= take.size[1] - 1, np.inf, y - level)
        for name, beyond in (("left", x - left), ("right", x - right), ("level", below)):
            sides = (beyond > 0)[np.abs(beyond) > clear]
            crossings.update((name, "in" if now else "out") for was, now in itertools.pairwise(sides) if was != now)
        for name, within in (("middle", np.minimum(x - left, right - x)), ("near", below)):
            sure = np.abs(within) > clear
            changes = np.r_[times[sure], times[-1]][np.diff(np.r_[False, within[sure] > 0, False])]
            stays[name] += (changes[1::2] - changes[::2]).tolist()
    return crossings, stays


def arrivals_of(take: Take, boot: int, limits: Bridging | None = None) -> list[Arrival]:
    lookout, sent = Lookout(take.shapes, limits), []
    for time, seen, alive, reports in take.frames:
        lookout.finish() if seen is None else lookout.watch(time, seen, alive)
        sent += [(time, report) for report in (*lookout.take_notes(), *reports)]
    return [Arrival(time, take.camera, number, boot, 0, report) for number, (time, report) in enumerate(sent, 1)]


def measure(takes: list[Take]) -> dict:
    """One run of one scene, through the matcher and the report."""
    arrivals = sorted((a for boot, take in enumerate(takes, 1) for a in arrivals_of(take, boot)), key=lambda a: a[:3])
    with scratch_matcher(Settings(shapes=tuple(shape for take in takes for shape in take.shapes))) as matcher:
        for arrival in arrivals:
            matcher.process([arrival], arrival.time)
        report = build_report(matcher.store.database, Question(ZoneInfo("UTC")))
        stays = [event.seconds for event in events_of(matcher) if event.type == "exited"]
    found, true, true_stays, zone_errors = collections.Counter(), collections.Counter(), [], []
    medians = {(zone.camera, zone.name): zone.total.median_s or 0 for zone in report.zones}
    for line in report.lines:
        found[line.camera, line.name, "in"] = line.total.inward or 0
        found[line.camera, line.name, "out"] = line.total.outward or 0
    for take in takes:
        crossings, by_zone = labelled(take)
        true.update({(take.camera, *key): count for key, count in crossings.items()})
        true_stays += itertools.chain(*by_zone.values())
        zone_errors += [abs(medians[take.camera, z] / np.median(own) - 1) for z, own in by_zone.items() if own]
    return {
        "crossings": true.total(),
        "too many": (found - true).total(),
        "too few": (true - found).total(),
        "people": len({person for take in takes for person in take.truth[:, 1]}),
        "visitors": report.total.visitors,
        "stays": stays,
        "labelled stays": true_stays,
        "zone errors": zone_errors,
    }


def summary(results: list[dict], runs: int) -> dict:
    sums = {key: sum((result[key] for result in results), type(value)()) for key, value in results[0].items()}
    counts = {key: round((len(v) if isinstance(v, list) else v) / runs, 1) for key, v in sums.items()}
    return counts | {
        "crossing error %": round(100 * (sums["too many"] + sums["too few"]) / sums["crossings"], 1),
        "median stay s": [round(float(np.median(sums[key])), 2) for key in ("stays", "labelled stays")],
        "zone errors": f"{np.median(sums['zone errors']):.1%} at the median",
    }


def figures(cache: Path | None, runs: int) -> dict[str, dict]:
    describer = Describer()
    results = collections.defaultdict(list)
    for name, run in itertools.product(SCENES, range(runs)):
        takes = recorded(cache, record_takes, describer, name, run)
        results[name] += [measure([replace(take, layout=layout) for take in takes]) for layout in LAYOUTS]
    results["all"] = list(itertools.chain(*results.values()))
    return {name: summary(own, runs * len(LAYOUTS)) for name, own in results.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="A folder for the recorded tracks.")
    parser.add_argument("--runs", type=int, default=4, help="Of each scene, shifted and mirrored.")
    options = parser.parse_args()
    for name, found in figures(options.cache, options.runs).items():
        print(name, json.dumps(found))


if __name__ == "__main__":
    main()
