"""Read-only questions about what has happened, for the page and its API."""

import heapq
import json
import statistics
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sthog.store.database import Database, Row
from sthog.wire.events import moment

END = 2**62
BUSIEST_LINKS = 300  # whose usual walk is worked out, unless all are asked for
PAGE_PEOPLE = 1000
FEW_ROWS = 20_000  # that are quicker to sort than to meet in order among the rest
VISITS = "SELECT person, camera, began, ended, origin, transit, probability, cues, tracks FROM visits"
WALKS = "FROM visits WHERE origin IS NOT NULL"


class Where(NamedTuple):
    sql: str
    values: tuple[object, ...]


def _where(tests: dict[str, object]) -> Where:
    """All the conditions whose value is not None."""
    given = {test: value for test, value in tests.items() if value is not None}
    values = tuple(value for test, value in given.items() for _ in range(test.count("?")))
    return Where(" AND ".join(given) or "TRUE", values)


def _busiest_first(counts: Iterable[Row]) -> list[Row]:
    return sorted(counts, key=lambda row: (-row[2], row))


@dataclass(frozen=True)
class Filter:
    """Times are Unix times, of an event or of a visit's beginning. `since` is included and `until` is not."""

    camera: str | None = None
    person: int | None = None
    since: float | None = None
    until: float | None = None

    def of_visits(self, camera_test: str = "camera = ?") -> dict[str, object]:
        # Half a millisecond, since a time is shown rounded and must be found as it is shown.
        since, until = (None if time is None else time - 0.0005 for time in (self.since, self.until))
        return {camera_test: self.camera, "person = ?": self.person, "began >= ?": since, "began < ?": until}

    def of_visits_unindexed(self, camera_test: str = "camera || '' = ?") -> Where:
        """The sums and joins keep the planner off the index by time, which does not hold all that is asked for."""
        sql, values = _where(self.of_visits(camera_test))
        return Where(sql.replace("began", "began + 0"), values)

    def of_moments(self) -> dict[str, object]:
        since, until = (None if time is None else moment(time) for time in (self.since, self.until))
        return {"moment >= ?": since, "moment < ?": until}


EVERYTHING = Filter()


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
        self.database, self.lock = database, threading.RLock()

    def _run(self, sql: str, *values: object) -> list[Row]:
        with self.lock:
            return self.database.run(sql, *values)

    def revision(self) -> int:
        """It changes whenever any answer may have."""
        return int(self._run("SELECT revision FROM site")[0][0])

    def cameras(self) -> list[str]:
        """Those that have events, found by skipping along the index."""
        names: list[str] = []
        while name := self._run("SELECT MIN(camera) FROM events WHERE camera > ?", names[-1] if names else "")[0][0]:
            names.append(name)
        return names

    def events(
        self, after: int | None, before: int, limit: int, wanted: Filter = EVERYTHING, types: Sequence[str] = ()
    ) -> list[tuple[int, dict[str, Any]]]:
        """Newest first, or with `after` oldest first."""
        newest_first, after, times = after is None, after or 0, _where(wanted.of_moments())
        if times.values and wanted.person is None:  # numbers follow times closely, so only a stretch needs looking at
            ends = f"SELECT MIN(number + 0), MAX(number + 0) FROM events WHERE {times.sql}"  # by the index of times
            first, last = self._run(ends, *times.values)[0]
            after, before = max(after, (first or END) - 1), min(before, (last or 0) + 1)
        # Each query follows one index in order of number. Joining '' on keeps the planner off the others.
        tests: dict[str, object] = {"number > ?": after, "number < ?": before, "person = ?": wanted.person}
        tests["camera = ?" if wanted.person is None else "camera || '' = ?"] = wanted.camera
        tests |= {test.replace("moment", "moment || ''"): value for test, value in wanted.of_moments().items()}
        if types and wanted.camera is None and wanted.person is None:
            queries = [_where(tests | {"type = ?": kind}) for kind in set(types)]
        else:
            sql, values = _where(tests)
            among = f" AND type || '' IN ({', '.join('?' * len(types))})" if types else ""
            queries = [Where(sql + among, (*values, *types))]
        select = (
            f"SELECT number, body FROM events WHERE {{}} ORDER BY number {'DESC' if newest_first else 'ASC'} LIMIT ?"
        )
        with self.lock, self.database.snapshot():  # or one type's query could see events that another's had missed
            found = [self._run(select.format(sql), *values, limit) for sql, values in queries]
        rows = list(heapq.merge(*found, reverse=newest_first))[:limit]
        return [(number, json.loads(body)) for number, body in rows]

    def people(self, before: int, limit: int, wanted: Filter = EVERYTHING) -> list[Person]:
        """Those with a visit that fits, each with the figures of all their visits."""
        numbers = self._visitors(before, limit, wanted)
        sql = (
            "SELECT person, COUNT(*), COUNT(DISTINCT camera), MIN(began), MAX(ended) FROM visits"
            f" WHERE person IN ({', '.join('?' * len(numbers))}) GROUP BY person ORDER BY person DESC"
        )
        rows = self._run(sql, *numbers) if numbers else []
        return [Person(row[0], row[1], row[2], moment(row[3]), moment(row[4])) for row in rows]

    def _visitors(self, before: int, limit: int, wanted: Filter) -> list[int]:
        sql, values = _where(wanted.of_visits())
        if (
            values
            and len(rows := self._run(f"SELECT person FROM visits WHERE {sql} LIMIT ?", *values, FEW_ROWS)) < FEW_ROWS
        ):
            return heapq.nlargest(limit, {person for (person,) in rows if person < before})
        if values:
            before = min(before, (self._run(f"SELECT MAX(person + 0) FROM visits WHERE {sql}", *values)[0][0] or 0) + 1)
        sql, values = wanted.of_visits_unindexed()
        ordered = f"SELECT DISTINCT person FROM visits WHERE person < ? AND {sql} ORDER BY person DESC LIMIT ?"
        return [person for (person,) in self._run(ordered, before, *values, limit)]

    def journey(self, person: int, skip: int, limit: int) -> list[Visit]:
        sql = f"{VISITS} WHERE person = ? ORDER BY place DESC LIMIT ? OFFSET ?"
        return list(map(Visit.of, self._run(sql, person, limit, skip)))

    def traffic(self, wanted: Filter = EVERYTHING, medians: int | None = BUSIEST_LINKS) -> list[Traffic]:
        """Busiest first. A camera's are the walks both to it and from it."""
        return self.links(self._counts(wanted), wanted, medians)

    def _counts(self, wanted: Filter) -> list[Row]:
        sql, values = wanted.of_visits_unindexed("(camera || '' = ? OR origin || '' = ?)")
        counts = self._run(f"SELECT origin, camera, COUNT(*) {WALKS} AND {sql} GROUP BY origin, camera", *values)
        return _busiest_first(counts)

    def walk_counts(self, wanted: Filter) -> tuple[list[Row], list[Row]]:
        """Origin, camera and count, busiest first: of all walks, and of those that fit. One pass gives both."""
        if wanted.person is not None:  # the index of links does not hold the person, whose own walks are few
            return self._counts(EVERYTHING), self._counts(wanted)
        sql, values = wanted.of_visits_unindexed()
        counts = f"SELECT origin, camera, COUNT(*), COUNT(*) FILTER (WHERE {sql}) {WALKS} GROUP BY origin, camera"
        rows = self._run(counts, *values)
        return _busiest_first(row[:3] for row in rows), _busiest_first((*row[:2], row[3]) for row in rows if row[3])

    def links(self, counts: Sequence[Row], wanted: Filter, medians: int | None = BUSIEST_LINKS) -> list[Traffic]:
        links = [Traffic(origin, camera, count, None) for origin, camera, count in counts]
        for link in links[:medians]:
            sql, values = _where(wanted.of_visits() | {"camera = ?": link.camera, "origin = ?": link.origin})
            middle = f"SELECT transit FROM visits WHERE {sql} ORDER BY transit LIMIT ? OFFSET ?"
            if rows := self._run(middle, *values, 2 - link.count % 2, (link.count - 1) // 2):
                link.median_transit_s = round(statistics.mean(transit for (transit,) in rows), 3)
        return links

    def all_visits(self, wanted: Filter = EVERYTHING) -> Iterator[Visit]:
        """By person and time, a thousand people at a time, so that no long read holds up an erasure."""
        last, (sql, values) = 0, wanted.of_visits_unindexed()
        while first := self._run("SELECT MIN(person) FROM visits WHERE person > ?", last)[0][0]:
            last = first + PAGE_PEOPLE - 1
            page = f"{VISITS} WHERE person BETWEEN ? AND ? AND {sql} ORDER BY person, place"
            yield from map(Visit.of, self._run(page, first, last, *values))
