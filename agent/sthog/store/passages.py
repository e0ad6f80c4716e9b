"""Crossings, stays and tags. A passage is a row beside its event, and goes when that does."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

from sthog.store.database import Database
from sthog.wire.events import Event
from sthog.wire.shapes import Line, Shape

INWARD, OUTWARD = 1, -1


class Passage(NamedTuple):
    """A line crossed, or a stay in a zone that has ended."""

    event: str
    shape: Shape
    at: float  # the time of day
    value: float  # INWARD or OUTWARD, or the stay's seconds


class Counters(NamedTuple):
    """All that has ever happened at a shape. They only go up, until its camera is erased."""

    ins: int = 0
    outs: int = 0
    loiterers: int = 0


class Tag(NamedTuple):
    """A row of the table `tags`. It is a fact of the track, and so follows it from one number to another."""

    track: str
    tag: str
    time: float  # on the site's clock


def number_of(key: str) -> int:
    """A shape's key, as the tables hold it."""
    return int(key, 16)


def add_shapes(database: Database, shapes: Iterable[Shape]) -> None:
    rows = [(number_of(s.key), s.kind, s.camera, s.name, int(isinstance(s, Line) and s.entrance)) for s in shapes]
    sql = "INSERT INTO shapes VALUES (?, ?, ?, ?, ?, 0, 0, 0) ON CONFLICT (shape)"
    database.run_many(f"{sql} DO UPDATE SET entrance = excluded.entrance", rows)


def add_passages(database: Database, passages: Iterable[Passage]) -> None:
    """After their events."""
    database.run_many(
        "INSERT INTO passages SELECT number, ?, ?, ?, track FROM events WHERE id = ? ON CONFLICT (number) DO NOTHING",
        [(number_of(shape.key), at, value, event) for event, shape, at, value in passages],
    )


def add_to_counters(database: Database, counted: Iterable[tuple[Shape, Counters]]) -> None:
    sql = "UPDATE shapes SET ins = ins + ?, outs = outs + ?, loiterers = loiterers + ? WHERE shape = ?"
    database.run_many(sql, [(*more, number_of(shape.key)) for shape, more in counted])


def read_counters(database: Database) -> dict[int, Counters]:
    rows = database.run("SELECT shape, ins, outs, loiterers FROM shapes")
    return collections.defaultdict(Counters, {shape: Counters(*rest) for shape, *rest in rows})


def add_tags(database: Database, tags: list[Tag]) -> None:
    database.run_many("INSERT INTO tags VALUES (?, ?, ?) ON CONFLICT (track, tag) DO NOTHING", tags)


def tags_of(database: Database, track: str, person: int | None) -> list[str]:
    sql = "SELECT tag FROM tags WHERE track = ? UNION SELECT tag FROM tracks JOIN tags USING (track) WHERE person = ?"
    return sorted(tag for (tag,) in database.run(sql, track, person))


def mark_tags(database: Database, events: Iterable[Event]) -> None:
    for event in events:
        if tags := tags_of(database, event.track, event.person):
            event.tags = tags


def expire_tags(database: Database, before: float) -> None:
    """Before the tracks go. A tag passes to its person's latest track, since it lives as long as their number."""
    sql = "SELECT tag, person FROM tags JOIN tracks USING (track) WHERE tags.time < ? OR tracks.time < ?"
    latest = "SELECT track, time FROM tracks WHERE person = ? AND time >= ? ORDER BY time DESC LIMIT 1"
    heirs = [
        Tag(track, tag, time)
        for tag, person in database.run(sql, before, before)
        for track, time in database.run(latest, person, before)
    ]
    database.run(
        "DELETE FROM tags WHERE time < ? OR track IN (SELECT track FROM tracks WHERE time < ?)", before, before
    )
    add_tags(database, heirs)
