"""A made-up week of a large site, as the matcher would have stored it but in far less time."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sthog.matcher.core import Matcher, Settings
from sthog.store.coverage import Span, add_spans
from sthog.store.opening import open_store
from sthog.store.passages import number_of
from sthog.wire.events import Event, Origin, moment
from sthog.wire.shapes import Line, Zone

WEEK_S, EVENTS = 7 * 86400, 1_000_000
CAMERAS = [f"camera-{n}" for n in range(50)]
PLAIN, WITH_SHAPES = ("match", "left"), ("match", "crossed", "entered", "exited", "left")  # the events of each track
TRACKS_EACH, STAFF_SHARE, PAGE_TRACKS = 4, 0.2, 10_000
POINTS = ((0, 0), (1, 0), (1, 1))
CUES = {"sthog": 1.2, "appearance": 3.4, "gait": 0.2, "colour": 0.6}
DETAILS = {"crossed": {"line": "line", "direction": "in"}, "entered": {"zone": "zone"}}
DETAILS["exited"] = {"zone": "zone", "seconds": 20}


def event_row(number: int, kind: str, track: str, person: int, camera: str, time: float, walk: tuple) -> tuple:
    at, (origin, transit), more = moment(time), walk, DETAILS.get(kind, {})
    if kind == "match" and origin:
        more = {"probability": 0.97, "origin": Origin(origin, at), "transit_s": transit, "cues": CUES}
    elif kind == "match":
        kind, more = "new", {"probability": 0.97}
    names = {"type": kind, "id": f"{track}-{number}", "person": person, "camera": camera, "track": track}
    event = Event(schema=1, at=at, box=(0.42, 0.31, 0.06, 0.22), **names, **more)
    return number, event.id, kind, track, camera, person, time, msgspec.json.encode(event).decode(), at


def fill(location: str, began: float, types: Sequence[str], events: int = EVENTS) -> None:
    """People go from any camera to any other, so that there are as many links as there can be."""
    random, count = np.random.default_rng(0), events // len(types)
    shapes = {
        camera: (
            *(Line(name=f"line {n}", camera=camera, points=POINTS, entrance=not n) for n in range(3)),
            Zone(name="zone", camera=camera, points=POINTS, tag="staff"),
        )
        for camera in (CAMERAS if "crossed" in types else ())
    }
    keys = {camera: [number_of(shape.key) for shape in own] for camera, own in shapes.items()}
    with open_store(location) as store:
        Matcher(store, Settings(shapes=sum(shapes.values(), ()))).process([], began)
        database, origin = store.database, None
        for first in range(0, count, PAGE_TRACKS):
            rows = {table: [] for table in ("tracks", "visits", "events", "passages", "tags")}
            for n in range(first, min(first + PAGE_TRACKS, count)):
                (person, place), camera = divmod(n + TRACKS_EACH, TRACKS_EACH), CAMERAS[random.integers(len(CAMERAS))]
                track, start, stay = f"{n * 7919 % 50:016x}-{n}", began + n * WEEK_S / count, random.lognormal(3)
                times, numbers = (start, start + stay), dict(zip(types, range(n * len(types) + 1, 2**62), strict=False))
                rows["tracks"].append((track, person, camera, *times, 0.0, 1.0, "{}", "{}"))
                walk = (origin, round(10 * random.random(), 2)) if place else (None, None)
                rows["visits"].append((person, place, camera, *times, *times, *walk, 1.0, "{}", f'["{track}"]'))
                rows["events"] += [event_row(numbers[kind], kind, track, person, camera, start, walk) for kind in types]
                if shapes:
                    rows["passages"].append((numbers["crossed"], keys[camera][n % 3], start, float(n % 2 or -1), track))
                    rows["passages"].append((numbers["exited"], keys[camera][3], start + stay, stay, track))
                    rows["tags"] += [(track, "staff", start)] * (not place and random.random() < STAFF_SHARE)
                origin = camera
            with database.transaction():
                for table, own in rows.items():
                    database.insert(table, own)
        with store.transaction():
            add_spans(database, [Span(name, began, began + WEEK_S, own, final=True) for name, own in shapes.items()])
            store.site.person, store.site.event = person, count * len(types)
        if database.shared:
            database.run("VACUUM ANALYZE")  # as autovacuum would have
