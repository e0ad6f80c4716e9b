"""The tables, as the steps that bring a store of any release up to this one."""

import secrets
from collections.abc import Callable

import msgspec

from sthog.errors import UserError
from sthog.store import merges, recordings, visits
from sthog.store.database import Database

PAGE_ROWS = 1000


def _restate_sightings(database: Database) -> None:
    """Version 1 kept each track's origin, which is now derived, and its stage of life as two flags."""
    sql, last = "SELECT key, body FROM records WHERE kind = 'sighting' AND key > ? ORDER BY key LIMIT ?", ""
    while rows := database.run(sql, last, PAGE_ROWS):
        for last, body in rows:
            record = msgspec.msgpack.decode(body)
            closed, gone = record.pop("closed"), record.pop("gone")
            record["stage"] = ("open", "closed", "gone")[closed + gone]
            del record["origin"], record["transit"]
            content = msgspec.msgpack.encode(record)
            database.run("UPDATE records SET body = ? WHERE kind = 'sighting' AND key = ?", content, last)


def _copy_moments(database: Database) -> None:
    sql, last = "SELECT number, body FROM events WHERE number > ? ORDER BY number LIMIT ?", 0
    while rows := database.run(sql, last, PAGE_ROWS):
        moments = [(msgspec.json.decode(body)["at"], number) for number, body in rows]
        database.run_many("UPDATE events SET moment = ? WHERE number = ?", moments)
        last = rows[-1][0]


def _give_identity(database: Database) -> None:
    database.insert("records", [("setting", "identity", 0, 0, secrets.token_bytes(16))])


# Each entry takes the schema one version up. Released entries never change.
MIGRATIONS: list[list[str | Callable[[Database], None]]] = [
    [
        "CREATE TABLE site (name TEXT, revision BIGINT, epoch BIGINT, person BIGINT, event BIGINT,"
        " time {real}, skew {real})",
        "INSERT INTO site VALUES (NULL, 0, 0, 0, 0, 0, 0)",
        "CREATE TABLE records (kind TEXT, key TEXT, revision BIGINT, time {real}, body {blob},"
        " PRIMARY KEY (kind, key))",
        "CREATE INDEX records_by_revision ON records (revision)",
        "CREATE INDEX records_by_time ON records (kind, time)",
        "CREATE TABLE packets (boot BIGINT, sequence BIGINT, time {real}, PRIMARY KEY (boot, sequence))",
        "CREATE INDEX packets_by_time ON packets (time)",
        "CREATE TABLE events (number BIGINT PRIMARY KEY, id TEXT UNIQUE, type TEXT, track TEXT, camera TEXT,"
        " person BIGINT, time {real}, body TEXT, sender TEXT)",
        "CREATE INDEX events_by_time ON events (time)",
        "CREATE INDEX events_by_track ON events (track)",
        "CREATE INDEX events_by_person ON events (person, number)",
        "CREATE INDEX events_by_camera ON events (camera, number)",
        "CREATE INDEX events_unsent ON events (sender, number) WHERE sender IS NOT NULL",
        "CREATE TABLE visits (track TEXT PRIMARY KEY, person BIGINT, camera TEXT, time {real}, began {real},"
        " ended {real}, origin TEXT, transit {real}, probability {real}, cues TEXT)",
        "CREATE INDEX visits_by_person ON visits (person, began)",
        "CREATE INDEX visits_by_time ON visits (time)",
        "CREATE INDEX visits_by_link ON visits (origin, camera, transit) WHERE origin IS NOT NULL",
        "CREATE TABLE matchers (id TEXT PRIMARY KEY, heard {real})",
    ],
    [
        "CREATE TABLE tracks (track TEXT PRIMARY KEY, person BIGINT, camera TEXT, start {real}, time {real},"
        " skew {real}, probability {real}, cues TEXT, context TEXT)",
        "INSERT INTO tracks SELECT track, person, camera, time - (ended - began), time, ended - time, probability,"
        " cues, '{{}}' FROM visits",
        "CREATE INDEX tracks_by_person ON tracks (person, start)",
        "CREATE INDEX tracks_by_time ON tracks (time)",
        "DROP TABLE visits",
        "CREATE TABLE visits (person BIGINT, place BIGINT, camera TEXT, start {real}, time {real}, began {real},"
        " ended {real}, origin TEXT, transit {real}, probability {real}, cues TEXT, tracks TEXT,"
        " PRIMARY KEY (person, place))",
        "CREATE INDEX visits_by_end ON visits (person, time)",
        "CREATE INDEX visits_by_link ON visits (origin, camera, transit, began) WHERE origin IS NOT NULL",
        "CREATE INDEX visits_by_beginning ON visits (began, camera, person)",
        "CREATE TABLE unsent (number BIGINT REFERENCES events ON DELETE CASCADE, broker TEXT, sender TEXT,"
        " PRIMARY KEY (number, broker))",
        "CREATE INDEX unsent_by_sender ON unsent (sender, broker, number)",
        "INSERT INTO unsent SELECT number, 'site', sender FROM events WHERE sender IS NOT NULL",
        "INSERT INTO unsent SELECT number, 'relay', sender FROM events WHERE sender IS NOT NULL",
        "DROP INDEX events_unsent",
        "ALTER TABLE events DROP COLUMN sender",
        "CREATE TABLE shapes (shape BIGINT PRIMARY KEY, kind TEXT, camera TEXT, name TEXT, entrance BIGINT,"
        " ins BIGINT, outs BIGINT, loiterers BIGINT)",
        "CREATE TABLE passages (number BIGINT PRIMARY KEY REFERENCES events ON DELETE CASCADE, shape BIGINT,"
        " at {real}, value {real}, track TEXT)",  # the event's, so that a report need not read the events
        "CREATE TABLE tags (track TEXT, tag TEXT, time {real}, PRIMARY KEY (track, tag))",
        "CREATE TABLE coverage (camera TEXT, began {real}, ended {real}, shapes TEXT, final BIGINT)",
        "CREATE INDEX coverage_by_camera ON coverage (camera, ended)",
        "CREATE TABLE totals (unit TEXT, began BIGINT, ended BIGINT, shape BIGINT, camera TEXT, bin BIGINT, tags TEXT,"
        " count BIGINT, PRIMARY KEY (unit, began, shape, camera, bin, tags))",
        "CREATE TABLE roamers (person BIGINT, unit TEXT, began BIGINT, ended BIGINT,"
        " PRIMARY KEY (person, unit, began))",
        "CREATE TABLE paths (track TEXT, time {real}, x BIGINT, y BIGINT, width BIGINT, height BIGINT,"
        " PRIMARY KEY (track, time))",
        "ALTER TABLE events ADD COLUMN moment TEXT",  # its `at`, which is on the wall clock as `time` is not
        _copy_moments,
        "CREATE INDEX events_by_moment ON events (moment, number)",
        "CREATE INDEX events_by_type ON events (type, number)",
        _restate_sightings,
        visits.rebuild_all,
        merges.derive_from_events,
        recordings.derive_notice,
        _give_identity,
    ],
]
TABLES = (  # all that a site consists of
    *("site", "records", "packets", "events", "unsent", "tracks", "visits", "paths"),
    *("shapes", "passages", "tags", "coverage", "totals", "roamers"),
)


def migrate(database: Database) -> None:
    with database.transaction():
        database.run("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT)")
        version = database.run("SELECT COALESCE(MAX(version), 0) FROM schema_version")[0][0]
        if version > len(MIGRATIONS):
            raise UserError(f"the store {database.name} was written by a newer release of sthog: upgrade")
        for number, steps in enumerate(MIGRATIONS[version:], version + 1):
            for step in steps:
                if isinstance(step, str):
                    database.run(step.format(**database.types))
                else:
                    step(database)
            database.run("INSERT INTO schema_version VALUES (?)", number)
