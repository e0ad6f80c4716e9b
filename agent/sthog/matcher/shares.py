"""How matchers on one PostgreSQL share the cameras out. The database's lock, not this, keeps decisions right."""

import hashlib

from sthog.store.site import Store

LEASE_S = 3.0


class Team:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.members = [store.id]

    def renew(self, *, able: bool) -> None:
        """Say that we can serve, if we can, and learn who else does, all on the database's clock."""
        database, me = self._store.database, self._store.id
        if database.shared and able:
            now = database.now()
            database.run(
                "INSERT INTO matchers VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET heard = excluded.heard", me, now
            )
            database.run("DELETE FROM matchers WHERE heard < ?", now - LEASE_S)
            self.members = sorted({me, *(member for (member,) in database.run("SELECT id FROM matchers"))})

    def leave(self) -> None:
        self._store.database.run("DELETE FROM matchers WHERE id = ?", self._store.id)

    def serves(self, camera: str) -> bool:
        """Rendezvous hashing: a matcher that comes or goes moves only its own share."""
        return (
            max(self.members, key=lambda member: hashlib.sha256(f"{member}{camera}".encode()).digest())
            == self._store.id
        )
