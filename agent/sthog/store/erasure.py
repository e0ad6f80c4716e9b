"""Erasure on request. It works on the store alone; running matchers notice before their next decision."""

import msgspec

from sthog.errors import UserError
from sthog.identity.topology import Transit
from sthog.store.site import Store

EVERY_CAMERA = "*"


def forget(store: Store, person: int | None = None, camera: str | None = None) -> int:
    """Erase a person, a camera or, with neither, everything. Returns how many tracks that was."""
    run, run_many = store.database.run, store.database.run_many
    where, values = ("person = ?", [person]) if person else ("camera = ?", [camera]) if camera else ("TRUE", [])
    with store.transaction():
        now = store.steady_start()
        tracks = run(f"SELECT track FROM visits WHERE {where}", *values)
        # Events can expire before descriptions do, so the descriptions are searched as well.
        for key, body in store.all_of("sighting"):
            record = msgspec.msgpack.decode(body)
            if record["person"] == person if person else record["camera"] == camera or not camera:
                tracks.append((key,))
        tracks = sorted(set(tracks))
        if person and not tracks and not run("SELECT 1 FROM events WHERE person = ? LIMIT 1", person):
            raise UserError(f"the store holds nothing of person {person}")
        if camera and not tracks and not any(key.partition("/")[0] == camera for key, _ in store.all_of("boot")):
            raise UserError(f"the store holds nothing of a camera named {camera!r}")
        run_many("DELETE FROM records WHERE kind = 'sighting' AND key = ?", tracks)
        for table in ("events", "visits"):
            run_many(f"DELETE FROM {table} WHERE track = ?", tracks)
            run(f"DELETE FROM {table} WHERE {where}", *values)
        if camera:
            _drop_mentions(store, camera)
        erased = {track for (track,) in tracks}
        for key, body in store.all_of("transit"):
            transit = msgspec.msgpack.decode(body, type=Transit | None)
            if (
                not transit
                or not erased.isdisjoint(key.split("/"))
                or (not person and camera in (None, transit.source, transit.target))
            ):
                store.drop("transit", key)
        # Without these marks, a track in progress or a packet still in an outbox would bring it all back.
        for key in erased if person else [f"camera/{camera or EVERY_CAMERA}"]:
            store.put("forgotten", key, now, now)
        if not person and not camera:
            store.drop("setting", "calibration")  # it was learned from the site's people
        store.site.epoch += 1
    if not store.scrub():
        raise UserError("erased, but a reader holds the store's log open, so old bytes remain there: run this again")
    return len(tracks)


def _drop_mentions(store: Store, camera: str) -> None:
    """Other cameras' matches say when the person was at this one."""
    run = store.database.run
    for (track,) in run("UPDATE visits SET origin = NULL, transit = NULL WHERE origin = ? RETURNING track", camera):
        for number, body in run("SELECT number, body FROM events WHERE track = ?", track):
            event = {key: value for key, value in msgspec.json.decode(body).items() if key not in ("from", "transit_s")}
            run("UPDATE events SET body = ? WHERE number = ?", msgspec.json.encode(event).decode(), number)
