"""Live decisions on WARD's real crops: among many strangers, and at a home with few residents."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from sthog.cues.describer import Describer
from sthog.evaluation.figures import percent
from sthog.identity.assignment import Assignment
from sthog.identity.candidates import CandidateFinder
from sthog.identity.sighting import Sighting
from sthog.identity.topology import Topology
from sthog.local.entries import describe_folder
from sthog.local.labels import person_of
from sthog.matcher.core import Settings
from sthog.matcher.intake import Arrival
from sthog.tracking.detector import load_detector
from sthog.video.recording import pictures_in
from sthog.wire.packet import Report
from sthog.wire.replies import boot_text
from tools.footage import archived_pictures, data
from tools.material import events_of, known, replay, scratch_matcher

DISTRACTORS = 500
APART_S = 1000  # between sightings, so that time and place say nothing


def record_distractors(describer: Describer) -> list[Report]:
    """VIPeR's people, on whom no network was trained."""
    with tempfile.TemporaryDirectory() as scratch:
        for path, picture in sorted(archived_pictures("viper.tar.xz", "cam_a"), key=lambda pair: pair[0])[:DISTRACTORS]:
            cv2.imwrite(f"{scratch}/{path.stem}.png", picture)
        # They are stills, but must be trusted as much as a whole track or they would distract nobody.
        return [
            msgspec.structs.replace(r, clear_s=3)
            for r in describe_folder(Path(scratch), load_detector(), describer).values()
        ]


def arrival_of(camera: str, report: Report, number: int) -> Arrival:
    offset = number * APART_S
    return Arrival(offset + report.path[-1].time, camera, 1, number, offset, report)


def open_set(
    ward: dict[str, dict[str, Report]], distractors: list[Report], settings: Settings, probes_of=lambda person: True
) -> list[tuple]:
    """For each probe: whether its person is in the gallery, whether a `match` was said, whether the likeliest
    candidate is right, and that candidate's probability. Each half of the people is left out in turn."""
    outcomes = []
    for probes, gallery, half in ((a, b, half) for a in ward for b in ward if a < b for half in (0, 1)):
        entries = [(gallery, person_of(entry), report) for entry, report in list(ward[gallery].items())[half::2]]
        entries += [("elsewhere", None, report) for report in distractors]
        with scratch_matcher(replace(settings, retention_s=1e9, gone_s=1e9)) as matcher:
            for number, (camera, _, report) in enumerate(entries, 1):
                matcher.identifier.restore(known(f"{boot_text(number)}-0", camera, report, number))
            numbers = {person: number for number, (_, person, _) in enumerate(entries, 1)}
            for number, (entry, report) in enumerate(ward[probes].items(), 1000):
                arrival, true = arrival_of(probes, report, number), numbers.get(person_of(entry))
                matcher.gallery.put(probe := Sighting("probe", probes, report, offset=arrival.offset))
                candidates = CandidateFinder(matcher.gallery, Topology({})).candidates(probe, arrival.time)[0]
                chances = Assignment([{None: 0} | {c.person: c.log_odds for c in candidates}]).chances(0)
                best = candidates[0].person
                matcher.gallery.remove(probe)
                matcher.process([arrival], arrival.time)
                said = next(event for event in events_of(matcher) if event.track.startswith(boot_text(number)))
                if probes_of(person_of(entry)):
                    matched = said.type == "match"
                    outcomes.append(
                        (true is not None, matched, (said.person if matched else best) == true, chances[best])
                    )
    return outcomes


def open_set_figures(outcomes: list[tuple]) -> dict[str, object]:
    present, matched, right, stated = np.array(outcomes, float).T
    bands = {
        f"{low} to {high}": (stated >= low) & (stated < high + (high == 1))
        for low, high in ((0.2, 0.8), (0.8, 0.97), (0.97, 1))
    }
    return {
        "probes": len(outcomes),
        "matches_right": percent(matched @ right, matched.sum()),
        "true_matches_found": percent(matched @ right, present.sum()),
        "stated": {
            name: {
                "probes": int(band.sum()),
                "said": percent(stated @ band, band.sum()),
                "right": percent(right @ band, band.sum()),
            }
            for name, band in bands.items()
        },
    }


def record_passes(describer: Describer) -> dict[str, list[tuple[str, Report]]]:
    """Many short passes of ten people: every run of 6 crops that starts at an even place."""
    passes = {}
    for camera in sorted((data() / "rank/ward").iterdir()):
        with tempfile.TemporaryDirectory() as scratch:
            for entry in sorted(camera.iterdir())[:10]:
                crops = pictures_in(entry)
                for first in range(0, len(crops) - 5, 2):
                    (folder := Path(scratch, f"{entry.name}_{first}")).mkdir()
                    for crop in crops[first : first + 6]:
                        (folder / crop.name).symlink_to(crop)
            for name, report in describe_folder(Path(scratch), load_detector(), describer).items():
                passes.setdefault(person_of(name), []).append((camera.name, report))
    return passes


def residents(
    passes: dict[str, list[tuple[str, Report]]], count: int, settings: Settings, trials: int = 10
) -> float | None:
    """The share of 50 passes decided rightly, from an empty store, when one of `count` people makes 90% of them."""
    right = 0
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        home = np.roll(sorted(passes), trial)[:count]
        story = rng.permutation([home[0]] * 45 + [home[1 + n % (count - 1) if count > 1 else 0] for n in range(5)])
        arrivals = [
            arrival_of(*passes[person][rng.integers(len(passes[person]))], n) for n, person in enumerate(story, 1)
        ]
        first = {
            e.track: e
            for e in reversed(replay(arrivals, replace(settings, retention_s=1e9, gone_s=1e9)))
            if e.type != "left"
        }
        owners: dict[int | None, str] = {}
        for number, person in enumerate(story, 1):
            event = first[f"{boot_text(number)}-0"]
            right += event.type == "new" and person not in story[: number - 1]
            right += event.type == "match" and owners.get(event.person) == person
            owners.setdefault(event.person, person)
    return percent(right, 50 * trials)
