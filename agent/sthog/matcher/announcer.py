"""Words each decision as an event, and files it with the track's record in the open transaction."""

from typing import Any

import msgspec

from sthog.identity.sighting import Sighting
from sthog.store.site import Store
from sthog.wire.events import Event, EventType, moment


class Announcer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.late = False  # whether the packet being handled is

    def when(self, site_time: float) -> str:
        return moment(site_time + self._store.site.skew)

    def say(self, kind: EventType, sighting: Sighting, **more: Any) -> None:
        record, report = sighting.record, sighting.report
        record.events += 1
        more |= {name: label for name, label in (("activity", report.activity), ("posture", report.posture)) if label}
        event = Event(
            schema=1,
            type=kind,
            id=f"{sighting.id}-{record.events}",
            person=record.person,
            camera=sighting.camera,
            track=sighting.id,
            at=self.when(sighting.end),
            box=sighting.box,
            late=self.late,
            **more,
        )
        if kind not in ("left", "gone") or not record.standing_event:
            record.standing_event = event.id
        self._store.add_event(event, sighting.end)
        self.save(sighting)

    def save(self, sighting: Sighting) -> None:
        record, skew = sighting.record, self._store.site.skew
        self._store.put("sighting", sighting.id, sighting.end, record)
        times = (sighting.end, sighting.start + skew, sighting.end + skew)
        why = (record.origin, record.transit, record.probability, msgspec.json.encode(record.cues).decode())
        self._store.put_visit((sighting.id, record.person, sighting.camera, *times, *why))
