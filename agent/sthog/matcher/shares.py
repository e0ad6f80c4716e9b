"""How matchers on one PostgreSQL share the cameras out. The database's lock, not this, keeps decisions right."""

import hashlib

from sthog.store.site import Store

LEASE_S = 3.0


class CameraShares:
    """The living matchers, and which of them serves each camera."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.members = [store.id]

    def renew(self, *, able: bool) -> None:
        """Say that we can serve, if we can, and learn who else does."""
        if self._store.database.shared and able:
            self.members = self._store.renew_lease(LEASE_S)

    def serves(self, camera: str) -> bool:
        """Rendezvous hashing: a matcher that comes or goes moves only its own share."""
        owner = max(self.members, key=lambda member: hashlib.sha256(f"{member}{camera}".encode()).digest())
        return owner == self._store.id
