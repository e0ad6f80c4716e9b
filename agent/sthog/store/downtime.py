"""Puts downtime that came to light only after a start between what was stored before the start and after it."""

from typing import Any

import msgspec

from sthog.store.site import Site, Store
from sthog.store.visits import Track


def insert_downtime(store: Store, before: Site, seconds: float) -> None:
    """Within a transaction, move all that has happened since `before` on by that long."""
    run, site = store.database.run, store.site
    sql = "SELECT kind, key, time, body FROM records WHERE revision > ? AND kind != 'setting'"
    since_start = {track for (track,) in run("SELECT track FROM tracks WHERE time > ?", before.time)}
    for kind, key, time, body in run(sql, before.revision):
        content: Any = msgspec.msgpack.decode(body)
        if kind == "sighting" and content["heard"] > before.time:
            since_start.add(key)  # one that waited in an outbox may have been captured earlier
            content |= {name: content[name] + seconds for name in ("offset", "heard")}
        elif kind in ("boot", "forgotten"):
            content += seconds
        elif kind == "sighting" or time <= before.time:
            continue
        store.put(kind, key, time + seconds, content)
    for key in since_start:
        run("UPDATE events SET time = time + ? WHERE track = ?", seconds, key)
        for track in map(Track._make, run("SELECT * FROM tracks WHERE track = ?", key)):
            store.put_track(track._replace(start=track.start + seconds, end=track.end + seconds, skew=site.skew))
    run("UPDATE packets SET time = time + ? WHERE time > ?", seconds, before.time)
    site.time += seconds
    site.epoch += 1
