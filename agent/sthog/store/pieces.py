"""What only a case keeps: where its recordings are, and the whole path of each track through them."""

from collections.abc import Sequence

import msgspec

from sthog.store.database import Database, Row
from sthog.store.site import Store


class Zoned(msgspec.Struct):
    """All that is read here of a piece."""

    zone: str


def put_piece(store: Store, camera: str, since: float, body: object) -> None:
    store.put("piece", f"{camera}/{since:.6f}", since, body)


def stored_pieces(store: Store) -> list[bytes]:
    """In order of time."""
    return [body for _, body in store.all_of("piece")]


def latest_zone(database: Database) -> str | None:
    latest = database.run("SELECT body FROM records WHERE kind = 'piece' ORDER BY time DESC LIMIT 1")
    return msgspec.msgpack.decode(latest[0][0], type=Zoned).zone if latest else None


def erase_pieces(store: Store, camera: str | None = None) -> int:
    """One camera's, or all. Returns how many there were."""
    keys = [key for key, _ in store.all_of("piece") if camera in (None, key.partition("/")[0])]
    for key in keys:
        store.drop("piece", key)
    return len(keys)


def holds_others_after(database: Database, time: float) -> bool:
    """Whether it has later tracks from a live site, or from files that it knows nothing of."""
    if database.run("SELECT 1 FROM records WHERE kind = 'piece' LIMIT 1"):
        return False
    return bool(database.run("SELECT 1 FROM tracks WHERE time > ? LIMIT 1", time))


def path_of(database: Database, track: str) -> Sequence[Row]:
    """Time, then left, top, width and height in a packet's units. A track that was cut has given up its end."""
    sql = (
        "SELECT paths.time, x, y, width, height FROM paths JOIN tracks USING (track)"
        " WHERE track = ? AND paths.time <= tracks.time ORDER BY paths.time"
    )
    return database.run(sql, track)
