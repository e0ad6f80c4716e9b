"""Numbers that turned out to be someone who had another, so that either one leads to the whole person."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from sthog.store.damage import readable
from sthog.store.database import Database

Owner = int | str  # a person's number, or the id of a track that has none


class Lead(NamedTuple):
    """Where a dropped number leads: to whoever has its last track now, so that it follows a correction."""

    track: str | None
    person: int | None  # for when that track is no longer stored


class Merge(NamedTuple):
    """A number has lost the last of its live tracks."""

    dropped: int
    lead: Lead
    time: float  # the end of that track, with which the record expires
    whole: bool  # the person was judged to be another, and not just this track


def is_true(database: Database, merge: Merge) -> bool:
    """A track that leaves its person's earlier ones behind was only a wrong match."""
    return merge.whole or not database.run("SELECT 1 FROM tracks WHERE person = ? LIMIT 1", merge.dropped)


def leads(database: Database) -> dict[int, Lead]:
    rows = database.run("SELECT key, body FROM records WHERE kind = 'merge'")
    return {int(key): lead for key, lead in readable(rows, msgspec.msgpack.Decoder(Lead).decode)}


def successors(database: Database) -> dict[int, Owner]:
    """Whom each dropped number became next."""
    sql = "SELECT person FROM tracks WHERE track = ?"
    following: dict[int, Owner] = {}
    for dropped, (track, person) in leads(database).items():
        if track and (rows := database.run(sql, track)):
            following[dropped] = rows[0][0] or track
        else:
            following[dropped] = person or dropped
    return following


def same_person(database: Database, person: int) -> set[Owner]:
    """All that stands for this person: the number that they became, and every one that was merged into it."""
    following = successors(database)
    final = _final(following, person)
    return {person, final, *(dropped for dropped in following if _final(following, dropped) == final)}


def final_owner(database: Database, person: int) -> Owner:
    """Whom a number stands for now: itself, unless it was merged into another."""
    return _final(successors(database), person)


def _final(following: Mapping[int, Owner], owner: Owner) -> Owner:
    passed = set()
    while isinstance(owner, int) and owner in following and owner not in passed:
        passed.add(owner)
        owner = following[owner]
    return owner


def derive_from_events(database: Database) -> None:
    """For a store that kept no merges: a number was dropped if it has no track, though its first is still stored."""
    emptied = database.run(
        "SELECT events.person FROM events JOIN tracks USING (track) WHERE type = 'new'"
        " AND NOT EXISTS (SELECT 1 FROM tracks AS own WHERE own.person = events.person)"
    )
    revisions = database.run(
        "SELECT body, track, tracks.person, tracks.time FROM events JOIN tracks USING (track)"
        " WHERE type = 'revised' ORDER BY number"
    )
    last = {msgspec.json.decode(body).get("was"): rest for body, *rest in revisions}
    for dropped in last.keys() & {number for (number,) in emptied}:
        track, person, time = last[dropped]
        database.insert("records", [("merge", str(dropped), 0, time, msgspec.msgpack.encode(Lead(track, person)))])
