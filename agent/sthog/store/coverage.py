"""When each camera was watching, and with which shapes, so that a report can tell nobody from no record."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sthog.store.database import Database
from sthog.store.passages import number_of
from sthog.wire.shapes import Shapes

JOINED_S = 5.0  # spans this near to each other are one


class Span(NamedTuple):
    """A time, by the time of day, for which a camera was up."""

    camera: str
    began: float
    ended: float
    shapes: Shapes = ()  # that it was judging
    final: bool = False  # nothing more is expected of it, as when a recording has ended


def add_spans(database: Database, spans: Iterable[Span]) -> None:
    """Within a transaction. A span that overlaps a stored one lengthens it."""
    for camera, began, ended, shapes, final in spans:
        keys = json.dumps(sorted(number_of(shape.key) for shape in shapes))
        joined = database.run(
            "DELETE FROM coverage WHERE camera = ? AND shapes = ? AND ended >= ? AND began <= ? RETURNING began, ended",
            *(camera, keys, began - JOINED_S, ended + JOINED_S),
        )
        times = [began, ended, *(time for row in joined for time in row)]
        database.insert("coverage", [(camera, min(times), max(times), keys, int(final))])


def expect(database: Database, cameras: set[str], now: float) -> None:
    """Those that have never been up are down from now on."""
    sql = "SELECT 1 FROM coverage WHERE camera = ? LIMIT 1"
    add_spans(database, [Span(camera, now, now) for camera in cameras if not database.run(sql, camera)])


def retire(database: Database, camera: str) -> None:
    database.run("UPDATE coverage SET final = 1 WHERE camera = ?", camera)
