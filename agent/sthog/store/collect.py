"""The stored notice by which `sthog calibrate --collect` has descriptions kept past the retention time."""

import msgspec

from sthog.store.site import Store

SPARE_S = 1800  # for the learning itself. The notice then lapses, even if the command was killed


def begin_collecting(store: Store, seconds: float) -> None:
    with store.transaction():
        now = store.now()
        store.put("setting", "collect", now, (now, now + seconds + SPARE_S))


def end_collecting(store: Store) -> None:
    with store.transaction():
        store.drop("setting", "collect")


def collecting(store: Store, now: float) -> float | None:
    """Since when descriptions are being kept, if they are."""
    stored = store.get("setting", "collect")
    since, until = msgspec.msgpack.decode(stored, type=tuple[float, float]) if stored else (0, 0)
    return since if now < until else None
