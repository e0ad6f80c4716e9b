"""Erasure on request. It works on the store alone; running matchers notice before their next decision."""

from collections.abc import Mapping

import msgspec
from msgspec import UNSET, Struct

from sthog.errors import UserError
from sthog.store.site import Store
from sthog.store.visits import delete_tracks
from sthog.wire.events import Event

EVERY_CAMERA = "*"


class Owner(Struct):
    """All that erasure reads of a stored sighting."""

    person: int | None
    camera: str


class Ends(Struct, array_like=True):
    """All that it reads of a stored transit."""

    source: str
    target: str


def forget(store: Store, person: int | None = None, camera: str | None = None) -> int:
    """Erase a person, a camera or, with neither, everything. Returns how many tracks that was."""
    wanted = {column: value for column, value in (("person", person), ("camera", camera)) if value}
    with store.transaction():
        if person and not _holds(store, wanted):
            raise UserError(f"the store holds nothing of person {person}")
        if camera and not _holds(store, wanted) and not _has_heard(store, camera):
            raise UserError(f"the store holds nothing of a camera named {camera!r}")
        tracks = _erase_tracks(store, wanted)
        for key, body in store.all_of("transit"):
            ends = msgspec.msgpack.decode(body, type=Ends | None)
            if not wanted or not ends or camera in (ends.source, ends.target) or not tracks.isdisjoint(key.split("/")):
                store.drop("transit", key)
        if camera:
            _drop_mentions(store, camera)
        # Without these marks, a track in progress or a packet still in an outbox would bring it all back.
        now = store.steady_start()
        for key in tracks if person else [_camera_mark(camera or EVERY_CAMERA)]:
            store.put("forgotten", key, now, now)
        if not wanted:
            store.drop("setting", "calibration")  # it was learned from the site's people
        store.site.epoch += 1
    if not store.scrub():
        raise UserError("erased, but a reader holds the store's log open, so old bytes remain there: run this again")
    return len(tracks)


def is_erased(marks: Mapping[str, float], track: str, camera: str, start: float) -> bool:
    """Whether an erasure covers a track, by the records of the kind `forgotten`."""
    times = (marks[key] for key in map(_camera_mark, (camera, EVERY_CAMERA)) if key in marks)
    return track in marks or any(start <= time for time in times)


def _camera_mark(camera: str) -> str:
    return f"camera/{camera}"


def _condition(wanted: Mapping[str, object]) -> str:
    return " AND ".join(f"{column} = ?" for column in wanted) or "TRUE"


def _described(store: Store, wanted: Mapping[str, object]) -> list[str]:
    """Events can expire before descriptions do, so the descriptions are searched by themselves."""
    owners = ((track, msgspec.msgpack.decode(body, type=Owner)) for track, body in store.all_of("sighting"))
    return [track for track, owner in owners if all(getattr(owner, name) == wanted[name] for name in wanted)]


def _holds(store: Store, wanted: Mapping[str, object]) -> bool:
    queries = (f"SELECT 1 FROM {table} WHERE {_condition(wanted)} LIMIT 1" for table in ("events", "tracks"))
    return any(store.database.run(sql, *wanted.values()) for sql in queries) or bool(_described(store, wanted))


def _has_heard(store: Store, camera: str) -> bool:
    return any(key.partition("/")[0] == camera for key, _ in store.all_of("boot"))


def _erase_tracks(store: Store, wanted: Mapping[str, object]) -> set[str]:
    database = store.database
    tracks = {*delete_tracks(database, _condition(wanted), *wanted.values()), *_described(store, wanted)}
    rows = [(track,) for track in sorted(tracks)]
    database.run_many("DELETE FROM records WHERE kind = 'sighting' AND key = ?", rows)
    database.run_many("DELETE FROM events WHERE track = ?", rows)
    database.run(f"DELETE FROM events WHERE {_condition(wanted)}", *wanted.values())
    return tracks


def _drop_mentions(store: Store, camera: str) -> None:
    """Other cameras' events say when the person was at this one."""
    run = store.database.run
    for number, body in run("SELECT number, body FROM events WHERE body LIKE ?", f'%"from":{{"camera":"{camera}"%'):
        event = msgspec.json.decode(body, type=Event)
        if event.origin and event.origin.camera == camera:  # LIKE takes `_` for any letter
            event.origin = event.transit_s = UNSET
            run("UPDATE events SET body = ? WHERE number = ?", msgspec.json.encode(event).decode(), number)
