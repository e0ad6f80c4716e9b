"""What outlives the events: each hour's and day's visitors, crossings and stays, with no person's number.

A track or a passage is added here in the transaction in which it expires. So nothing is both an event and a total,
and a report is the sum of the two.
"""

import collections
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

from sthog.localtime import Unit, period_of
from sthog.store.database import Database
from sthog.store.passages import expire_tags, tags_of

VISITORS = 0  # in place of a shape's number
SEVERAL_CAMERAS = ""
BIN_RATIO, SHORTEST_STAY_S = 1.1, 0.1  # so a stay is kept to within 5%
PAGE_PASSAGES = 5000


@dataclass(frozen=True)
class Keeping:
    """How totals are kept."""

    timezone: ZoneInfo
    before: float  # the time of day before which they have expired


class Period(NamedTuple):
    unit: Unit
    began: int
    ended: int


class Total(NamedTuple):
    """What a row of the table `totals` counts."""

    period: Period
    shape: int
    camera: str  # of visitors, the one camera that saw them, so that they can be erased with it
    bin: int  # a crossing's direction, or the length of a stay
    tags: str  # as JSON


def bin_of(seconds: float) -> int:
    return round(math.log(max(seconds, SHORTEST_STAY_S), BIN_RATIO))


def add_expiring(database: Database, before: float, zone: ZoneInfo) -> None:
    """Within the transaction that goes on to delete the events and tracks from before that time."""
    for totals in (*_passages(database, before, zone), _visitors(database, before, zone)):
        database.run_many(
            "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (unit, began, shape, camera, bin, tags)"
            " DO UPDATE SET count = totals.count + excluded.count",
            [(*total.period, *total[1:], count) for total, count in totals.items()],
        )
    expire_tags(database, before)


def _periods(began: float, ended: float, zone: ZoneInfo) -> Iterator[Period]:
    for unit in get_args(Unit):
        time = began
        while time <= ended:
            yield (period := Period(unit, *period_of(time, unit, zone)))
            time = period.ended


def _passages(database: Database, before: float, zone: ZoneInfo) -> Iterator[collections.Counter[Total]]:
    """A page at a time, since after a long stop a week's may be due at once."""
    first, last = database.run("SELECT MIN(number + 0), MAX(number + 0) FROM events WHERE time < ?", before)[0]
    sql = (
        "SELECT shape, kind, shapes.camera, at, value, track, COALESCE(tracks.person, events.person)"
        " FROM passages JOIN shapes USING (shape) JOIN events USING (number, track) LEFT JOIN tracks USING (track)"
        " WHERE number >= ? AND number < ? AND events.time + 0 < ?"
    )
    tagging = bool(database.run("SELECT 1 FROM tags LIMIT 1"))
    for number in range(first, last + 1, PAGE_PASSAGES) if first is not None else ():
        totals: collections.Counter[Total] = collections.Counter()
        for shape, kind, camera, at, value, *who in database.run(sql, number, number + PAGE_PASSAGES, before):
            place = int(value) if kind == "line" else bin_of(value)
            tags = json.dumps(tags_of(database, *who) if tagging else [])
            totals.update(Total(period, shape, camera, place, tags) for period in _periods(at, at, zone))
        yield totals


def _cameras_by_period(tracks: Iterable[tuple[str, float, float]], zone: ZoneInfo) -> dict[Period, set[str]]:
    cameras = collections.defaultdict(set)
    for camera, began, ended in tracks:
        for period in _periods(began, ended, zone):
            cameras[period].add(camera)
    return cameras


def _visitors(database: Database, before: float, zone: ZoneInfo) -> collections.Counter[Total]:
    """Someone is added to a period when their last track in it expires.

    Until then the table `roamers` remembers that an expired one was at another camera, though not at which.
    """
    run, totals = database.run, collections.Counter[Total]()
    sql = "SELECT camera, start + skew, time + skew FROM tracks WHERE person = ? AND time + 0 {} ?"
    for person in {person for (person,) in run("SELECT person FROM tracks WHERE time < ?", before) if person}:
        going, staying = (_cameras_by_period(run(sql.format(sign), person, before), zone) for sign in ("<", ">="))
        roamed = {
            Period(*row) for row in run("DELETE FROM roamers WHERE person = ? RETURNING unit, began, ended", person)
        }
        roamed.update(period for period in going if len(going[period] | staying.get(period, set())) > 1)
        database.insert("roamers", [(person, *period) for period in roamed & staying.keys()])
        tags = json.dumps(tags_of(database, "", person))
        for period in going.keys() - staying.keys():
            totals[Total(period, VISITORS, SEVERAL_CAMERAS if period in roamed else min(going[period]), 0, tags)] += 1
    return totals


def erase_totals(database: Database, camera: str | None) -> bool:
    """All that is counted of one camera, or with None of the site. Says whether there was any."""
    condition, *values = ("camera = ?", camera) if camera else ("TRUE",)
    found = database.run(f"SELECT 1 FROM coverage WHERE {condition} LIMIT 1", *values)
    found += database.run(f"SELECT 1 FROM totals WHERE {condition} LIMIT 1", *values)
    for table in ("totals", "coverage", "shapes"):
        database.run(f"DELETE FROM {table} WHERE {condition}", *values)
    return bool(found)
