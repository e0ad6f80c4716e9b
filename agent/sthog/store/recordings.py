"""The notice that a store holds the results of recordings, which no live site may let expire unasked."""

import shlex

import msgspec

from sthog.errors import UserError
from sthog.store.database import Database
from sthog.store.pieces import erase_pieces
from sthog.store.site import Store

NOTICE = "recordings"


def note_recordings(store: Store, start: float) -> None:
    """Within a transaction."""
    if (known := recordings_start(store)) is None or start < known:
        store.put("setting", NOTICE, start, start)


def is_case(store: Store) -> bool:
    """Whether all in it comes from recordings. Only a live camera's clock is measured."""
    has_been_live = store.database.run("SELECT 1 FROM records WHERE kind = 'boot' LIMIT 1")
    return recordings_start(store) is not None and not has_been_live


def recordings_start(store: Store) -> float | None:
    stored = store.get("setting", NOTICE)
    return msgspec.msgpack.decode(stored, type=float) if stored else None


def go_live(store: Store, descriptions_before: float, events_before: float) -> None:
    """From now on all in the store expires. It refuses if results of recordings would do so at once."""
    if (start := recordings_start(store)) is None:
        return
    overdue = [
        ("SELECT 1 FROM records WHERE kind = 'sighting' AND time >= ? AND time < ? LIMIT 1", descriptions_before),
        ("SELECT 1 FROM tracks WHERE time >= ? AND time < ? LIMIT 1", events_before),
    ]
    if any(store.database.run(sql, start, before) for sql, before in overdue):
        name = store.database.name
        raise UserError(
            f"the store {name} holds results of recordings that a live site would erase as past the retention time:"
            f" look at them with `sthog review {'URL' if store.database.shared else shlex.quote(name)}`,"
            " and give the live site another store"
        )
    with store.transaction():
        store.drop("setting", NOTICE)
        erase_pieces(store)
        store.database.run("DELETE FROM paths")


def derive_notice(database: Database) -> None:
    """For a store that kept none: only on recordings is no camera's clock measured, and the skew always exactly 0."""
    live = (
        "SELECT 1 FROM records WHERE kind = 'boot' UNION ALL SELECT 1 FROM site WHERE skew != 0"
        " UNION ALL SELECT 1 FROM tracks WHERE skew != 0 LIMIT 1"
    )
    start = database.run("SELECT MIN(start) FROM tracks")[0][0]
    if start is not None and not database.run(live):
        database.insert("records", [("setting", NOTICE, 0, start, msgspec.msgpack.encode(start))])
