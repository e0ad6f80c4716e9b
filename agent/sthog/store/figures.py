"""Reads what a report is made from, as arrays: a week of a large site has too many rows to take one by one."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sthog.arrays import Floats, Ints
from sthog.localtime import Unit
from sthog.store.database import Database

MS = 1000
LONGEST_PERIOD_S = 2 * 86400


class StoredShape(NamedTuple):
    number: int
    kind: str
    camera: str
    name: str
    entrance: int


class StoredSpan(NamedTuple):
    camera: str
    began: float
    ended: float
    shapes: list[int]
    final: bool


@dataclass
class Sightings:
    """Tracks, by the time of day."""

    person: Ints  # 0 for one with no number
    began: Floats
    ended: Floats
    wanted: NDArray[np.bool_]  # False for those whose tag is left out


@dataclass
class Passages:
    shape: Ints
    at: Floats
    value: Floats


@dataclass
class Totals:
    began: Ints
    ended: Ints
    shape: Ints
    bin: Ints
    count: Ints


class Figures:
    """One report's queries, which leave out the people who carry any of the tags `without`."""

    def __init__(self, database: Database, without: Collection[str] = ()) -> None:
        self._database, self._without = database, list(without)
        self._among = f"tag IN ({', '.join('?' * len(without))})" if without else "FALSE"

    def _columns(self, names: list[str], source: str, *values: object) -> list[Ints]:
        """Each column comes as one text, which is many times quicker than a tuple for each row."""
        join = self._database.types["join"]
        joined = ", ".join(f"{join}(CAST(CAST({name} AS BIGINT) AS TEXT), ' ')" for name in names)
        row = self._database.run(f"SELECT {joined} FROM {source}", *values)[0]
        return [np.fromstring(text or "", np.int64, sep=" ") for text in row]

    def extent(self) -> tuple[float, float] | None:
        """From the first time of day of which anything is known to the last."""
        queries = (
            "SELECT MIN(began), MAX(ended) FROM coverage",
            "SELECT MIN(began) FROM totals WHERE unit = 'day'",  # together, SQLite would read them all
            "SELECT MAX(began) FROM totals WHERE unit = 'day'",
            "SELECT start + skew, time + skew FROM tracks ORDER BY time LIMIT 1",
            "SELECT start + skew, time + skew FROM tracks ORDER BY time DESC LIMIT 1",
        )
        times = [time for sql in queries for row in self._database.run(sql) for time in row if time is not None]
        return (min(times), max(times)) if times else None

    def shapes(self) -> list[StoredShape]:
        rows = self._database.run("SELECT shape, kind, camera, name, entrance FROM shapes")
        return sorted(map(StoredShape._make, rows), key=lambda shape: (shape.camera, shape.name))

    def tags(self) -> set[str]:
        """All that anyone has carried."""
        run = self._database.run
        kept = (
            json.loads(tags) for (tags,) in run("SELECT DISTINCT tags FROM totals WHERE unit = 'day' AND shape = 0")
        )
        return {tag for (tag,) in run("SELECT DISTINCT tag FROM tags")}.union(*kept)

    def spans(self) -> list[StoredSpan]:
        rows = self._database.run("SELECT camera, began, ended, shapes, final FROM coverage ORDER BY began")
        return [StoredSpan(camera, began, ended, json.loads(keys), final) for camera, began, ended, keys, final in rows]

    @cached_property
    def _people_left_out(self) -> Ints:
        source = f"tags JOIN tracks USING (track) WHERE person IS NOT NULL AND {self._among}"
        return self._columns(["person"], source, *self._without)[0]

    def sightings(self, until: float) -> Sightings:
        names = ["COALESCE(person, 0)", f"(start + skew) * {MS}", f"(time + skew) * {MS}"]
        person, began, ended = self._columns(names, "tracks WHERE start + skew < ?", until)
        return Sightings(person, began / MS, ended / MS, ~np.isin(person, self._people_left_out))

    def passages(self, until: float) -> Passages:
        # A track with no number yet carries only its own tags.
        people = f"SELECT person FROM tags JOIN tracks USING (track) WHERE {self._among}"
        theirs = f"SELECT track FROM tags WHERE {self._among} UNION SELECT track FROM tracks WHERE person IN ({people})"
        source = f"passages LEFT JOIN ({theirs}) AS theirs USING (track) WHERE theirs.track IS NULL AND at < ?"
        source = source if self._without else "passages WHERE at < ?"
        shape, at, value = self._columns(["shape", f"at * {MS}", f"value * {MS}"], source, *self._without * 2, until)
        return Passages(shape, at / MS, value / MS)

    def totals(self, unit: Unit, since: float, until: float, shape: int | None = None) -> Totals:
        """Those that overlap the time, of one shape or of all."""
        where = "unit = ? AND began > ? AND began < ? AND ended > ?"
        if shape is not None:
            where += f" AND shape = {shape:d}"
        values = [unit, math.floor(since - LONGEST_PERIOD_S), math.ceil(until), since]
        sql = f"SELECT DISTINCT tags FROM totals WHERE {where} AND tags != '[]'"
        rows = self._database.run(sql, *values) if self._without else []
        unwanted = [tags for (tags,) in rows if not set(json.loads(tags)).isdisjoint(self._without)]
        where += " AND tags != ?" * len(unwanted)
        names = ["began", "ended", "shape", "bin", "count"]
        return Totals(*self._columns(names, f"totals WHERE {where}", *values, *unwanted))

    def walks(self, since: float, until: float) -> tuple[list[str], Floats]:
        """Each walk that ended in the time, as its two cameras with a `/` between, and its seconds."""
        join = self._database.types["join"]
        columns = ("origin || '/' || camera", "CAST(person AS TEXT)", f"CAST(CAST(transit * {MS} AS BIGINT) AS TEXT)")
        joined = ", ".join(f"{join}({column}, ',')" for column in columns)
        # COALESCE keeps SQLite off the index of links, which is slower here than reading the table through.
        sql = f"SELECT {joined} FROM visits WHERE COALESCE(origin, camera) != camera AND began >= ? AND began < ?"
        routes, *numbers = self._database.run(sql, since, until)[0]
        person, transit = (np.fromstring(text or "", np.int64, sep=",") for text in numbers)
        wanted = ~np.isin(person, self._people_left_out)
        return [
            route for route, kept in zip((routes or "").split(","), wanted.tolist(), strict=False) if kept
        ], transit[wanted] / MS
