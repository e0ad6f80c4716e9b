"""The matcher's settings that a report depends on, kept in the store so that a report needs nothing else."""

import msgspec
from msgspec import Struct

from sthog.store.database import Database

KEY = "counting"
EMPTY_S = 1800.0


class Counting(Struct, frozen=True):
    retention_s: float = float("inf")
    empty_s: float = EMPTY_S  # with nobody seen for this long, the site's occupancy is 0
    shapes: frozenset[int] = frozenset()
    tags: frozenset[str] = frozenset()


def read_counting(database: Database) -> Counting:
    rows = database.run("SELECT body FROM records WHERE kind = 'setting' AND key = ?", KEY)
    return msgspec.msgpack.decode(rows[0][0], type=Counting) if rows else Counting()
