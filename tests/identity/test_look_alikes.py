"""Whatever the crowd, deciding ends, every track is announced, and no number is in one camera twice at once."""

import collections
import itertools

import numpy as np
import pytest

from sthog.identity.candidates import HAND_OVER_S
from sthog.local.tracks import final_people
from sthog.matcher.core import Settings
from sthog.wire.replies import boot_text
from tools import crowd
from tools.material import replay


def look_alikes(seed):
    """Forty tracks of three looks, so that several contend for each number. On odd seeds one camera is 20 s late."""
    rng, site, reports = np.random.default_rng(seed), crowd.Cameras(), []
    for track in range(1, 41):
        look, start, seconds = rng.integers(3), rng.uniform(0, 60), rng.uniform(5, 12)
        camera, y = rng.integers(2), rng.uniform(0, 0.7)
        for share in (0.4, 1):
            cues = crowd.cues_of(look, track, noise=rng.uniform(0.3, 1.5))
            report = crowd.report(look, track, start, share * seconds, final=share == 1, y=y, cues=cues)
            reports.append((report.path[-1].time + 20 * camera * (seed % 2), f"camera {camera}", report))
    return [site.arrival(camera, report) for _, camera, report in sorted(reports, key=lambda sent: sent[0])]


@pytest.mark.parametrize("seed", range(12))
def test_look_alikes_do_not_take_turns_at_one_number(seed):
    arrivals = look_alikes(seed)
    events = replay(arrivals, Settings())
    people, last = final_people(events), {f"{boot_text(a.boot)}-{a.report.track}": a for a in arrivals}
    assert people.keys() == last.keys()
    assert max(collections.Counter(event.track for event in events).values()) <= 16
    for (a, ours), (b, theirs) in itertools.combinations(last.items(), 2):
        together = min(ours.time, theirs.time) - max(ours.report.start, theirs.report.start)
        if ours.camera == theirs.camera and together > HAND_OVER_S:
            assert people[a] is None or people[a] != people[b]
