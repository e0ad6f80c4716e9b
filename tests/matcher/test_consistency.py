"""Whatever happens to a site, what subscribers are told and what the store shows stay one story."""

import collections
import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sthog.errors import UserError
from sthog.matcher.core import Matcher, Settings
from sthog.matcher.corrections import Corrections
from sthog.store.database import IN_MEMORY
from sthog.store.erasure import forget
from sthog.store.opening import open_store
from tests.support.journeys import check_journeys
from tools import crowd

SETTINGS = Settings(gone_s=30)


def arrivals_of(rng):
    """Three looks at three cameras. A first glimpse may mislead, and a third of the tracks come late."""
    site, sent = crowd.Cameras(), []
    for track in range(1, 25):
        look, camera, y = rng.integers(3), f"camera {rng.integers(3)}", rng.uniform(0, 0.7)
        start, seconds, delay = rng.uniform(0, 200), rng.uniform(4, 12), 60 * (rng.random() < 1 / 3)
        for share, seen in ((0.2, rng.choice([look, look, 3 + track])), (1, look)):
            cues = crowd.cues_of(seen, track, noise=rng.uniform(0.3, 1.5))
            report = crowd.report(look, track, start, share * seconds, final=share == 1, y=y, cues=cues)
            sent.append((report.path[-1].time + delay * share, camera, report))
    ordered = sorted(sent, key=lambda each: each[0])
    return [site.arrival(camera, report)._replace(received=time) for time, camera, report in ordered]


class Listener:
    """Applies events as docs/mqtt.md says, and holds each against those before."""

    def __init__(self):
        self.people, self.present, self.ids, self.happened = {}, set(), set(), collections.Counter()
        self._number = 0

    def hear(self, store):
        events, self._number = store.events_after(self._number), store.read_site().event
        for event in events:
            assert event.id not in self.ids
            self.ids.add(event.id)
            self.happened.update([event.type, *["late"] * event.late])
            if event.type == "gone":
                self.present.discard(event.person)
                continue
            if event.type == "revised":
                assert (event.replaces in self.ids, event.was) == (True, self.people[event.track])
                self.happened["merged"] += bool(event.was and event.person and not event.origin and not event.cues)
            else:
                assert self.people.get(event.track) in (None, event.person)
            self.people[event.track] = event.person
            if event.type == "new":
                self.present.add(event.person)


def live_through(seed, *, erasing):
    rng, listener = np.random.default_rng(seed), Listener()
    with open_store(IN_MEMORY) as store:
        matcher = Matcher(store, SETTINGS)
        for arrival in arrivals_of(rng):
            assert matcher.process([arrival], arrival.received) == [None]
            listener.hear(store)
            chance, tracks = rng.random(), sorted(matcher.gallery.sightings)
            chosen = matcher.gallery.sightings[rng.choice(tracks)] if tracks else None
            with contextlib.suppress(UserError):  # many of these are refused
                if chosen and chance < 0.08:
                    Corrections(matcher, arrival.received).split(chosen.id, whole_visit=chance < 0.04)
                    listener.happened["split"] += 1
                elif chosen and erasing and chance < 0.14:
                    forget(store, **{"person": chosen.person or 1} if chance < 0.13 else {"camera": chosen.camera})
                    listener.happened["erased"] += 1
                elif chance > 0.97:
                    matcher = Matcher(store, SETTINGS)
            listener.hear(store)
            check_journeys(store.database)
        matcher.process([], 1000)
        listener.hear(store)
        stored = dict(store.database.run("SELECT track, person FROM tracks"))
        assert stored == {track: sighting.person for track, sighting in matcher.gallery.sightings.items()}
    assert {track: listener.people[track] for track in stored} == stored
    if not listener.happened["erased"]:
        assert listener.people == stored
        assert listener.present.isdisjoint(stored.values())
    return listener.happened


def test_a_subscriber_ends_with_the_stores_numbers_and_journeys_agree_with_counts():
    happened = collections.Counter()

    @settings(max_examples=20)
    @given(st.integers(0, 2**32), st.booleans())
    def holds(seed, erasing):
        happened.update(live_through(seed, erasing=erasing))

    holds()
    print(happened)
    assert min(happened[what] for what in ("merged", "split", "late", "erased", "revised", "gone")) >= 5
