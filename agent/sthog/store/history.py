"""Read-only questions about what has happened, for the page and its API."""

import csv
import io
import json
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sthog.store.database import Database, Row
from sthog.wire.events import moment

END = 2**62
BUSIEST = 300  # links whose usual walk is worked out


@dataclass
class Visit:
    track: str
    person: int | None
    camera: str
    began: str
    ended: str
    origin: str | None
    transit_s: float | None
    probability: float
    cues: dict[str, float]

    @classmethod
    def of(cls, row: Row) -> "Visit":
        track, person, camera, _, began, ended, origin, transit, probability, cues = row
        return cls(
            track,
            person,
            camera,
            moment(began),
            moment(ended),
            origin,
            transit,
            round(probability, 3),
            json.loads(cues),
        )


@dataclass
class Person:
    person: int
    visits: int
    cameras: int
    first: str
    last: str


@dataclass
class Traffic:
    origin: str
    camera: str
    count: int
    median_transit_s: float | None


class History:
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
        sql = "SELECT * FROM visits WHERE person = ? ORDER BY began DESC, track LIMIT ? OFFSET ?"
        return list(map(Visit.of, self._run(sql, person, limit, skip)))

    def traffic(self) -> list[Traffic]:
        counts = self._run(
            "SELECT origin, camera, COUNT(*) FROM visits WHERE origin IS NOT NULL GROUP BY origin, camera"
        )
        middle = "SELECT transit FROM visits WHERE origin = ? AND camera = ? ORDER BY transit LIMIT 1 OFFSET ?"
        links = [
            Traffic(origin, camera, count, None) for origin, camera, count in sorted(counts, key=lambda row: -row[2])
        ]
        for link in links[:BUSIEST]:
            link.median_transit_s = next(
                (row[0] for row in self._run(middle, link.origin, link.camera, link.count // 2)), None
            )
        return links

    def all_visits(self) -> Iterator[Visit]:
        """By person and time, a thousand people at a time, so that no long read holds up an erasure."""
        last = 0
        while first := self._run("SELECT MIN(person) FROM visits WHERE person > ?", last)[0][0]:
            last = first + 999
            yield from map(
                Visit.of,
                self._run("SELECT * FROM visits WHERE person BETWEEN ? AND ? ORDER BY person, began", first, last),
            )


def as_csv(heading: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """With a byte-order mark, or Excel garbles names; and with no cell that a spreadsheet would run."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(heading)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row
        )
        if buffer.tell() > 1 << 16:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
