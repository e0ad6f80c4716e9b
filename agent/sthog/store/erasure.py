"""Erasure on request. It works on the store alone; running matchers notice before their next decision."""

from collections.abc import Callable, Collection, Iterable, Mapping

import msgspec
from msgspec import UNSET, Struct

from sthog.errors import UserError
from sthog.store import occupancy
from sthog.store.corrections import erase_corrections
from sthog.store.damage import readable
from sthog.store.merges import Lead, leads, same_person, successors
from sthog.store.pieces import erase_pieces
from sthog.store.site import Store
from sthog.store.totals import erase_totals
from sthog.store.visits import delete_tracks
from sthog.wire.events import Event

EVERY_CAMERA = "*"
Probably = Callable[[Collection[int]], Iterable[str]]  # gives the undecided tracks that were probably these numbers'


class Owner(Struct):
    """All that erasure reads of a stored sighting."""

    person: int | None
    camera: str


class Ends(Struct, array_like=True):
    """All that it reads of a stored transit."""

    source: str
    target: str


def forget(
    store: Store, person: int | None = None, camera: str | None = None, probably_of: Probably = lambda _: ()
) -> int:
    """Erase a person, a camera or, with neither, everything. Returns how many tracks that was."""
    with store.transaction():
        if person:
            marks = tracks = _erase_person(store, person, probably_of)
        else:
            marks, tracks = {_camera_mark(camera or EVERY_CAMERA)}, _erase_camera(store, camera)
        transits = store.all_of("transit")
        known = dict(readable(transits, msgspec.msgpack.Decoder(Ends | None).decode))
        for key, _ in transits:
            ends = known.get(key)
            named = ends and camera in (ends.source, ends.target)
            if not (person or camera) or not ends or named or not tracks.isdisjoint(key.split("/")):
                store.drop("transit", key)
        # Without these marks, a track in progress or a packet still in an outbox would bring it all back.
        now = store.now()
        for key in marks:
            store.put("forgotten", key, now, now)
        store.site.epoch += 1
    if not store.scrub(wait=True):
        raise UserError("erased, but a reader holds the store's log open, so old bytes remain there: run this again")
    return len(tracks)


def is_erased(marks: Mapping[str, float], track: str, camera: str, start: float) -> bool:
    """Whether an erasure covers a track, by the records of the kind `forgotten`."""
    times = (marks[key] for key in map(_camera_mark, (camera, EVERY_CAMERA)) if key in marks)
    return track in marks or any(start <= time for time in times)


def lift_camera_marks(store: Store) -> None:
    """Within a transaction, for a case: no outbox holds its past, and recordings that are added must count."""
    for key, _ in store.all_of("forgotten"):
        if key.startswith(_camera_mark("")):
            store.drop("forgotten", key)


def _camera_mark(camera: str) -> str:
    return f"camera/{camera}"


def _erase_person(store: Store, person: int, probably_of: Probably) -> set[str]:
    run, owners = store.database.run, same_person(store.database, person)
    numbers = {owner for owner in owners if isinstance(owner, int)}
    tracks = {owner for owner in owners if isinstance(owner, str)}.union(probably_of(numbers))
    tracks.update(track for track, owner in _described(store).items() if owner.person in numbers)
    said = 0
    for number in numbers:
        tracks.update(delete_tracks(store.database, "person = ?", number))
        said += len(run("DELETE FROM events WHERE person = ? RETURNING number", number))
        said += _drop_number(store, number)
        store.drop("merge", str(number))
    if not tracks and not said:
        raise UserError(f"the store holds nothing of person {person}")
    for track in tracks:
        delete_tracks(store.database, "track = ?", track)
    _erase_tracks(store, tracks)
    erase_corrections(store, tracks, numbers)
    return tracks


def _erase_camera(store: Store, camera: str | None) -> set[str]:
    """With None, every camera."""
    database, (condition, *values) = store.database, ("camera = ?", camera) if camera else ("TRUE",)
    following = successors(database)
    tracks = {track for track, owner in _described(store).items() if camera in (None, owner.camera)}
    tracks.update(delete_tracks(database, condition, *values))
    said = database.run(f"SELECT 1 FROM events WHERE {condition} LIMIT 1", *values)
    if not camera or database.run("SELECT 1 FROM shapes WHERE entrance = 1 AND camera = ?", camera):
        store.drop("setting", occupancy.KEY)
    counted = erase_totals(database, camera)
    read = erase_pieces(store, camera)
    if camera and not (tracks or said or counted or read or _has_heard(store, camera)):
        raise UserError(f"the store holds nothing of a camera named {camera!r}")
    database.run(f"DELETE FROM events WHERE {condition}", *values)
    _erase_tracks(store, tracks)
    erase_corrections(store, tracks)
    if camera:
        _drop_mentions(store, camera)
        for dropped, lead in leads(database).items():
            if lead.track in tracks:
                became = following[dropped]
                body = msgspec.msgpack.encode(Lead(None, became if isinstance(became, int) else None))
                database.run("UPDATE records SET body = ? WHERE kind = 'merge' AND key = ?", body, str(dropped))
    else:
        database.run("DELETE FROM records WHERE kind = 'merge'")
        database.run("DELETE FROM tags")
        store.drop("setting", "calibration")  # it was learned from the site's people
    return tracks


def _described(store: Store) -> dict[str, Owner]:
    """Events can expire before descriptions do, so the descriptions are searched by themselves.

    A damaged one may be anybody's, so it goes with any erasure.
    """
    rows = store.all_of("sighting")
    owners = dict(readable(rows, msgspec.msgpack.Decoder(Owner).decode))
    for track, _ in rows:
        if track not in owners:
            store.drop("sighting", track)
    return owners


def _has_heard(store: Store, camera: str) -> bool:
    return any(key.partition("/")[0] == camera for key, _ in store.all_of("boot"))


def _erase_tracks(store: Store, tracks: set[str]) -> None:
    rows = [(track,) for track in sorted(tracks)]
    store.database.run_many("DELETE FROM records WHERE kind = 'sighting' AND key = ?", rows)
    store.database.run_many("DELETE FROM events WHERE track = ?", rows)
    store.database.run_many("DELETE FROM tags WHERE track = ?", rows)
    store.database.run("DELETE FROM roamers WHERE NOT EXISTS (SELECT 1 FROM tracks WHERE person = roamers.person)")


def _drop_number(store: Store, person: int) -> int:
    """Other people's tracks were once taken for this person's. Returns how many events said so."""
    run = store.database.run
    rows = run("SELECT number, body FROM events WHERE type = 'revised' AND body LIKE ?", f'%"was":{person},%')
    for number, body in rows:
        event = msgspec.structs.replace(msgspec.json.decode(body, type=Event), was=None)
        run("UPDATE events SET body = ? WHERE number = ?", msgspec.json.encode(event).decode(), number)
    return len(rows)


def _drop_mentions(store: Store, camera: str) -> None:
    """Other cameras' events say when the person was at this one."""
    run = store.database.run
    for number, body in run("SELECT number, body FROM events WHERE body LIKE ?", f'%"from":{{"camera":"{camera}"%'):
        event = msgspec.json.decode(body, type=Event)
        if event.origin and event.origin.camera == camera:  # LIKE takes `_` for any letter
            event.origin = event.transit_s = UNSET
            run("UPDATE events SET body = ? WHERE number = ?", msgspec.json.encode(event).decode(), number)
