"""Takes the cameras' notes of lines and zones into the open transaction: events, passages, tags and occupancy."""

from typing import Any

from sthog.matcher.intake import Arrival
from sthog.store.counting import KEY, Counting
from sthog.store.occupancy import Move, add_moves
from sthog.store.passages import INWARD, OUTWARD, Counters, Passage, Tag, add_shapes, add_to_counters, number_of
from sthog.store.site import Store
from sthog.wire.events import Event, EventType, moment
from sthog.wire.packet import Note
from sthog.wire.shapes import Line, Shapes, Zone

SECONDS_DIGITS = 1
STEPS = {"in": INWARD, "out": OUTWARD}
COUNTED = {"in": Counters(ins=1), "out": Counters(outs=1), "loitering": Counters(loiterers=1)}


class Tally:
    """It remembers nothing from one transaction to the next, so none that fails can leave it ahead of the store."""

    def __init__(self, store: Store, shapes: Shapes, retention_s: float, empty_s: float) -> None:
        self._store, self._shapes = store, {(shape.kind, shape.camera, shape.name): shape for shape in shapes}
        tags = frozenset(shape.tag for shape in shapes if isinstance(shape, Zone) and shape.tag)
        self._counting = Counting(retention_s, empty_s, frozenset(number_of(shape.key) for shape in shapes), tags)
        self._has_entrance = any(isinstance(shape, Line) and shape.entrance for shape in shapes)
        self._moves: list[Move] = []
        self._counted: list[tuple[Line | Zone, Counters]] = []
        store.tagging = bool(tags)

    def enrol(self) -> None:
        add_shapes(self._store.database, self._shapes.values())
        self._store.put("setting", KEY, 0, self._counting)

    def begin(self) -> None:
        self._moves, self._counted = [], []

    def saw(self, start: float, end: float) -> None:
        self._moves.append(Move(start, end, 0))

    def finish(self) -> None:
        add_to_counters(self._store.database, self._counted)
        if self._has_entrance and self._moves:
            add_moves(self._store, self._moves, self._counting.empty_s)

    def shape_of(self, camera: str, note: Note) -> Line | Zone | None:
        return self._shapes.get(("line" if note.kind in STEPS else "zone", camera, note.name))

    def take(self, arrival: Arrival, note: Note, shape: Line | Zone, person: int | None, *, late: bool) -> None:
        store, when = self._store, note.point.time + arrival.offset
        at, event_id = when + store.site.skew, f"{arrival.track}-z{arrival.sequence}"
        self._moves.append(Move(when, when, STEPS[note.kind] if isinstance(shape, Line) and shape.entrance else 0))
        if note.kind == "tagged":
            if isinstance(shape, Zone) and shape.tag:
                store.add_tag(Tag(arrival.track, shape.tag, when))
            return
        kind, more = _wording(note)
        where: dict[str, Any] = {
            "camera": arrival.camera,
            "track": arrival.track,
            "at": moment(at),
            "box": note.point.box,
        }
        store.add_event(Event(schema=1, type=kind, id=event_id, person=person, late=late, **where, **more), when)
        if note.kind in COUNTED:
            self._counted.append((shape, COUNTED[note.kind]))
        if kind in ("crossed", "exited"):
            store.add_passage(Passage(event_id, shape, at, STEPS.get(note.kind, note.seconds)))


def _wording(note: Note) -> tuple[EventType, dict[str, Any]]:
    match note.kind:
        case "in" | "out":
            return "crossed", {"line": note.name, "direction": note.kind}
        case "exited" | "loitering":
            return note.kind, {"zone": note.name, "seconds": round(note.seconds, SECONDS_DIGITS)}
        case _:
            return "entered", {"zone": note.name}
