"""The live counts of the site, its lines and its zones, for MQTT and Prometheus."""

from collections.abc import Sequence

import msgspec

from sthog.matcher.dispatch import Dispatch
from sthog.matcher.roster import Roster
from sthog.service import Every
from sthog.store.occupancy import occupancy
from sthog.store.passages import number_of, read_counters
from sthog.store.site import Store
from sthog.wire.link import Link
from sthog.wire.replies import HEALTH_S, Counts, LineCount, ZoneCount
from sthog.wire.shapes import Line, Shapes, Zone


class Counter:
    """Lines and the site are counted in the store, and zones by their cameras, so none depends on this process."""

    def __init__(self, store: Store, roster: Roster, dispatch: Dispatch, shapes: Shapes, empty_s: float) -> None:
        self.current, self.due = Counts(), Every(HEALTH_S)
        self._store, self._roster, self._dispatch, self._empty_s = store, roster, dispatch, empty_s
        self._lines = {shape.key: shape for shape in shapes if isinstance(shape, Line)}
        self._zones = {shape.key: shape for shape in shapes if isinstance(shape, Zone)}

    def publish(self, links: Sequence[Link], topic: str, now: float) -> None:
        if not self._lines and not self._zones:
            return
        before, self.current = self.current, self._count(now)
        if self.due() or self.current != before:
            for link in links:
                link.publish(topic, msgspec.json.encode(self.current), retain=True)

    def _count(self, now: float) -> Counts:
        counters, counts = read_counters(self._store.database), Counts()
        if any(line.entrance for line in self._lines.values()):
            counts.occupancy = occupancy(self._store, now, self._empty_s)
        for key, line in self._lines.items():
            own = counters[number_of(key)]
            counts.lines[key] = LineCount(line.camera, line.name, own.ins, own.outs)
        for key, zone in self._zones.items():
            inside = self._inside(zone.camera, key)
            counts.zones[key] = ZoneCount(zone.camera, zone.name, inside, counters[number_of(key)].loiterers)
        return counts

    def _inside(self, name: str, key: str) -> int | None:
        camera = self._roster.cameras.get(name)
        health = camera.own_health if camera and self._dispatch.judged_by(camera) else None
        return health.inside.get(key, 0) if health and health.source == "up" else None
