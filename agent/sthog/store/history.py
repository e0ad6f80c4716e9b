"""Read-only questions about what has happened, for the page and its API."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sthog.store.database import Database, Row
from sthog.wire.events import moment

END = 2**62
BUSIEST_LINKS = 300  # whose usual walk is worked out
PAGE_PEOPLE = 1000
VISITS = "SELECT person, camera, began, ended, origin, transit, probability, cues, tracks FROM visits"


@dataclass
class Visit:
    """One person's stay at one camera. `track`, `probability` and `cues` are its first track's."""

    track: str
    person: int | None
    camera: str
    began: str
    ended: str
    origin: str | None
    transit_s: float | None
    probability: float
    cues: dict[str, float]
    tracks: list[str]

    @classmethod
    def of(cls, row: Row) -> "Visit":
        person, camera, began, ended, origin, transit, probability, cues, ids = row
        tracks, times, sure = json.loads(ids), (moment(began), moment(ended)), round(probability, 3)
        return cls(tracks[0], person, camera, *times, origin, transit, sure, json.loads(cues), tracks)


@dataclass
class Person:
    person: int
    visits: int
    cameras: int
    first: str
    last: str


@dataclass
class Traffic:
    """The walks from one camera to another."""

    origin: str
    camera: str
    count: int
    median_transit_s: float | None


class History:
    """Queries on a connection of its own, which the page's threads share."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()

    def _run(self, sql: str, *values: object) -> list[Row]:
        with self._lock:
            return self._database.run(sql, *values)

    def events(self, after: int | None, before: int, limit: int, **equal: object) -> list[tuple[int, dict[str, Any]]]:
        """Newest first, or with `after` oldest first. `equal` filters by column."""
        filters = {column: value for column, value in equal.items() if value is not None}
        where = "".join(f" AND {column} = ?" for column in filters)
        order = "DESC" if after is None else "ASC"
        sql = f"SELECT number, body FROM events WHERE number > ? AND number < ?{where} ORDER BY number {order} LIMIT ?"
        return [
            (number, json.loads(body)) for number, body in self._run(sql, after or 0, before, *filters.values(), limit)
        ]

    def people(self, before: int, limit: int) -> list[Person]:
        sql = (
            "SELECT person, COUNT(*), COUNT(DISTINCT camera), MIN(began), MAX(ended) FROM visits"
            " WHERE person < ? GROUP BY person ORDER BY person DESC LIMIT ?"
        )
        return [Person(row[0], row[1], row[2], moment(row[3]), moment(row[4])) for row in self._run(sql, before, limit)]

    def journey(self, person: int, skip: int, limit: int) -> list[Visit]:
        sql = f"{VISITS} WHERE person = ? ORDER BY place DESC LIMIT ? OFFSET ?"
        return list(map(Visit.of, self._run(sql, person, limit, skip)))

    def traffic(self) -> list[Traffic]:
        counts = self._run(
            "SELECT origin, camera, COUNT(*) FROM visits WHERE origin IS NOT NULL GROUP BY origin, camera"
        )
        middle = "SELECT transit FROM visits WHERE origin = ? AND camera = ? ORDER BY transit LIMIT 1 OFFSET ?"
        links = [
            Traffic(origin, camera, count, None) for origin, camera, count in sorted(counts, key=lambda row: -row[2])
        ]
        for link in links[:BUSIEST_LINKS]:
            link.median_transit_s = next(
                (row[0] for row in self._run(middle, link.origin, link.camera, link.count // 2)), None
            )
        return links

    def all_visits(self) -> Iterator[Visit]:
        """By person and time, a thousand people at a time, so that no long read holds up an erasure."""
        last = 0
        while first := self._run("SELECT MIN(person) FROM visits WHERE person > ?", last)[0][0]:
            last = first + PAGE_PEOPLE - 1
            yield from map(
                Visit.of,
                self._run(f"{VISITS} WHERE person BETWEEN ? AND ? ORDER BY person, place", first, last),
            )
