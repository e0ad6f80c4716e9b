"""Visits and walks, which follow from the tracks' numbers and times. The table `visits` is only a cache of them."""

import itertools
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sthog.store.database import Database, Row

VISIT_GAP_S = 5.0  # someone who is unseen at a camera for longer has left it


class Track(NamedTuple):
    """A row of the table `tracks`. Times are on the site's clock."""

    id: str
    person: int | None
    camera: str
    start: float
    end: float
    skew: float  # from the site's clock to the time of day
    probability: float
    cues: str  # as JSON
    context: str = "{}"  # the same, of the other evidence


@dataclass
class Stay:
    """One person's tracks at one camera that make one visit, in order of their starts."""

    tracks: list[Track]
    last: Track  # to end


def group(tracks: Iterable[Track]) -> list[Stay]:
    """One person's visits, in the order in which they began."""
    ordered = sorted(tracks, key=lambda track: (track.start, track.id))
    stays: list[Stay] = []
    latest: dict[str, Stay] = {}
    for place, track in enumerate(ordered):
        stay = latest.get(track.camera)
        if stay and _continues(stay, ordered, place):
            stay.tracks.append(track)
            stay.last = max(stay.last, track, key=lambda own: own.end)
        else:
            latest[track.camera] = Stay([track], track)
            stays.append(latest[track.camera])
    return stays


def _continues(stay: Stay, ordered: Sequence[Track], place: int) -> bool:
    """Whether the gap before a track is short, and holds no whole track at another camera."""
    left, back = stay.last.end, ordered[place].start
    within = itertools.takewhile(lambda other: other.start > left, (ordered[n] for n in reversed(range(place))))
    return back - left <= VISIT_GAP_S and not any(other.end <= back for other in within)


def rebuild(database: Database, person: int, since: float = -math.inf) -> None:
    """Bring a person's visits in line with their tracks, of which none that starts before `since` has changed."""
    sql, cleared = "DELETE FROM visits WHERE person = ? AND time >= ? RETURNING start", math.inf
    while since < cleared:  # back to a moment that no visit spans
        cleared, since = since, min([since, *(start for (start,) in database.run(sql, person, since - VISIT_GAP_S))])
    kept = database.run("SELECT place, camera, time FROM visits WHERE person = ? ORDER BY place DESC LIMIT 1", person)
    place, origin, left = kept[0] if kept else (0, None, 0)
    rows: list[Row] = []
    tracks = database.run("SELECT * FROM tracks WHERE person = ? AND start >= ?", person, since)
    for stay in group(map(Track._make, tracks)):
        first, last, place = stay.tracks[0], stay.last, place + 1
        times = (first.start, last.end, first.start + first.skew, last.end + last.skew)
        transit = None if origin is None else round(max(first.start - left, 0), 2)
        ids = json.dumps([track.id for track in stay.tracks])
        rows.append((person, place, first.camera, *times, origin, transit, first.probability, first.cues, ids))
        origin, left = first.camera, last.end
    database.insert("visits", rows)


def rebuild_all(database: Database) -> None:
    database.run("DELETE FROM visits")
    for (person,) in database.run("SELECT DISTINCT person FROM tracks WHERE person IS NOT NULL"):
        rebuild(database, person)


def put_tracks(database: Database, tracks: Sequence[Track]) -> None:
    """Add or replace tracks. With `delete_tracks` it is the only way to change them, so visits cannot go stale."""
    changed = [(track.person, track.start) for track in tracks]
    for track in tracks:
        changed += database.run("DELETE FROM tracks WHERE track = ? RETURNING person, start", track.id)
    database.insert("tracks", tracks)
    _rebuild_for(database, changed)


def delete_tracks(database: Database, condition: str, *values: object) -> list[str]:
    """Returns their ids."""
    rows = database.run(f"DELETE FROM tracks WHERE {condition} RETURNING track, person, start", *values)
    database.run_many("DELETE FROM paths WHERE track = ?", [row[:1] for row in rows])
    _rebuild_for(database, [row[1:] for row in rows])
    return [row[0] for row in rows]


def _rebuild_for(database: Database, changed: Iterable[Row]) -> None:
    earliest: dict[int, float] = {}
    for person, start in changed:
        if person is not None:
            earliest[person] = min(earliest.get(person, math.inf), start)
    for person, since in earliest.items():
        rebuild(database, person, since)


def stored_track(database: Database, track: str) -> Track | None:
    return next(map(Track._make, database.run("SELECT * FROM tracks WHERE track = ?", track)), None)


def tracks_of_person(database: Database, person: int) -> list[Track]:
    return list(map(Track._make, database.run("SELECT * FROM tracks WHERE person = ? ORDER BY start, track", person)))


def tracks_near(database: Database, camera: str, time: float, seconds: float) -> list[Track]:
    """Those in view within `seconds` of a time of day, the nearest first."""
    sql = "SELECT * FROM tracks WHERE camera = ? AND start + skew <= ? AND time + skew >= ?"
    tracks = map(Track._make, database.run(sql, camera, time + seconds, time - seconds))
    return sorted(
        tracks, key=lambda track: (max(track.start + track.skew - time, time - track.end - track.skew), track.id)
    )


def cameras_in(database: Database) -> list[str]:
    return sorted(camera for (camera,) in database.run("SELECT DISTINCT camera FROM tracks"))


def tracks_of_visit(database: Database, track: str) -> list[str]:
    """All tracks of the visit that holds this one, or else just itself."""
    sql = (
        "SELECT visits.tracks FROM tracks JOIN visits USING (person, camera)"
        " WHERE track = ? AND visits.start <= tracks.start AND visits.time >= tracks.time"
    )
    return next((json.loads(ids) for (ids,) in database.run(sql, track)), [track])
