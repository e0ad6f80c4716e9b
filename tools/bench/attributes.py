"""The built-in attribute models through `sthog run` on KTH and PETS, and what they add to processor time."""

import argparse
import collections
import json
import time
from pathlib import Path

from click.testing import CliRunner
from tqdm import tqdm

from sthog.attributes.watcher import NAMES, Attributes
from sthog.cli.main import commands
from sthog.cues.catalogue import DEFAULT
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.tracking.detector import load_detector
from sthog.video.recording import Recording
from sthog.video.view import View
from tools.footage import data

AT_ONCE = 12  # clips, each as a camera of its own


def events_of(clips: list[Path]) -> dict[Path, list[dict[str, str]]]:
    """The events of each clip that carry attributes."""
    events = {clip: [] for clip in clips}
    for first in tqdm(range(0, len(clips), AT_ONCE), "running", leave=False, disable=None):
        cameras = {f"c{place}": clip for place, clip in enumerate(clips[first : first + AT_ONCE])}
        sources = [f"{name}={clip}" for name, clip in cameras.items()]
        ran = CliRunner().invoke(
            commands, ["run", "--json", "--attributes", ",".join(NAMES), *sources], catch_exceptions=False
        )
        if ran.exit_code:
            raise RuntimeError(ran.output)
        for event in map(json.loads, ran.stdout.splitlines()):
            if "activity" in event:
                events[cameras[event["camera"]]].append(event)
    return events


def verdict(events: list[dict[str, str]]) -> str:
    """What most of a clip's events say, `unknown` aside. A tie or no word at all is `unknown`."""
    counts = collections.Counter(event["activity"] for event in events if event["activity"] != "unknown").most_common(2)
    return counts[0][0] if counts and (len(counts) == 1 or counts[0][1] > counts[1][1]) else "unknown"


def walks() -> dict[str, object]:
    events = events_of(sorted(data().glob("rank/kth/*/*.mp4")))
    return {
        "clips": len(events),
        "verdicts": collections.Counter(map(verdict, events.values())),
        "walking in every event": sum({e["activity"] for e in some} == {"walking"} for some in events.values()),
    } | {name: collections.Counter(event[name] for some in events.values() for event in some) for name in NAMES}


def actions() -> dict[str, dict[str, int]]:
    events = events_of(sorted(data().glob("papers/kth-actions/*.mp4")))
    return {clip.stem: collections.Counter(event["activity"] for event in some) for clip, some in events.items()}


def street() -> dict[str, dict[str, int]]:
    """PETS, at 7 fps: people walk or stand about, often side by side, and nobody holds their arms up."""
    events = [event for some in events_of(sorted(data().glob("scenes/pets-halves/*.mp4"))).values() for event in some]
    return {name: collections.Counter(event[name] for event in events) for name in NAMES}


def cost(clips: list[Path], rounds: int = 3) -> dict[str, float]:
    """From decoding to reports; the least of some rounds, taken in turn."""
    models, spent = (load_detector(), Describer(DEFAULT, None)), collections.defaultdict(list)
    for name, attributes in [("off", None), ("on", Attributes(NAMES))] * rounds:
        began = time.process_time()
        for clip in clips:
            agent = Agent(*models, attributes)
            for frame in Recording(clip, View()):
                agent.feed(frame)
            agent.finish()
        spent[name].append(time.process_time() - began)
    off, on = min(spent["off"]), min(spent["on"])
    return {"off_s": round(off, 2), "on_s": round(on, 2), "added_percent": round(100 * (on / off - 1), 1)}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for figures in (walks, actions, street):
        print(json.dumps(figures()), flush=True)
    for pattern in ("scenes/pets-halves/east.mp4", "rank/kth/outdoor/*.mp4", "papers/kth-actions/*.mp4"):
        print(json.dumps({pattern: cost(sorted(data().glob(pattern)))}))


if __name__ == "__main__":
    main()
