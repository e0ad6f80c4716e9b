"""The clock of a live site."""

import logging
import time

from sthog.service import boot_time
from sthog.store.downtime import insert_downtime
from sthog.store.site import Store

log = logging.getLogger(__name__)
STEP_S = 1.0  # a smaller change against the wall clock is no step


class SiteClock:
    """It runs steadily, and takes from the wall clock only how long the matcher was down."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._before = store.site = store.read_site()
        self._origin = max(store.now(), store.now_by_wall()) - boot_time()
        self._skew, self._stored = self.skew(), False
        # A box with no real-time clock comes up behind, and shows how long it was off only when NTP steps it.
        self._may_be_behind = self._before.time > 0

    def now(self) -> float:
        return self._origin + boot_time()

    def skew(self) -> float:
        """What leads from it to the time of day."""
        return time.time() - self.now()

    def tend(self, *, alone: bool) -> bool:
        """Store how it stands to the wall clock, whenever that changes. Says whether it has jumped over downtime."""
        skew = self.skew()
        stepped = abs(skew - self._skew) > STEP_S
        self._may_be_behind &= alone  # other matchers have kept the site's time
        if self._stored and not stepped:
            return False
        downtime_s = max(skew - self._before.skew, 0) if stepped and self._may_be_behind else 0
        with self._store.transaction():
            self._store.set_clock(self._origin + downtime_s, skew - downtime_s)
            if downtime_s:
                insert_downtime(self._store, self._before, downtime_s)
        if downtime_s:
            log.warning("the clock has been set: the matcher was down %.0f s longer than it seemed", downtime_s)
        self._origin, self._skew, self._stored = self._origin + downtime_s, skew - downtime_s, True
        self._may_be_behind &= not stepped
        return bool(downtime_s)
