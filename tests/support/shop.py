"""A made-up shop, fed straight to a matcher."""

from datetime import datetime
from zoneinfo import ZoneInfo

from sthog.matcher.core import Matcher, Settings
from sthog.matcher.intake import Arrival
from sthog.reports.build import Question, build_report
from sthog.store.coverage import Span, add_spans
from sthog.wire.packet import Note, Point
from sthog.wire.shapes import Line, Zone, by_camera
from tools import crowd

BERLIN = ZoneInfo("Europe/Berlin")
DOOR = Line(name="front door", camera="door", points=((0, 0.5), (1, 0.5)), entrance=True)
TILL = Zone(name="till", camera="hall", points=((0, 0), (1, 0), (1, 1)), loiter_s=60, tag="staff")


def at(text):
    written = datetime.fromisoformat(text)
    return written.replace(tzinfo=written.tzinfo or BERLIN).timestamp()


class Shop:
    def __init__(self, store, shapes=(DOOR, TILL), **settings):
        self.store, self.shapes, self.sent = store, by_camera(shapes), []
        self.matcher = Matcher(store, Settings(shapes=shapes, timezone=BERLIN, **{"retention_s": 86400, **settings}))

    def send(self, camera, time, report):
        self.sent.append(Arrival(time, camera, len(self.sent) + 1, list(self.shapes).index(camera) + 1, 0, report))
        return self.matcher.process(self.sent[-1:], time)[0]

    def sees(self, camera, person, start, *kinds, seconds=4):
        """One track, with notes of the camera's shape at its end. Returns its number."""
        track, end = len(self.sent) + 1, start + seconds
        assert not self.send(camera, end, crowd.report(person, track, start, seconds))
        for kind in kinds:
            assert not self.notes(camera, track, start, kind, end)
        return track

    def notes(self, camera, track, start, kind, time):
        point = Point(time, 1000, 2000, 500, 2500)
        return self.send(camera, time, Note(track, start, kind, self.shapes[camera][0].name, point, time - start))

    def was_up(self, began, ended, *cameras):
        with self.store.database.transaction():
            spans = [Span(name, at(began), at(ended), self.shapes[name]) for name in cameras or self.shapes]
            add_spans(self.store.database, spans)

    def expire(self, before):
        self.store.expire(before, before, self.matcher.settings.keeping(before))

    def report(self, since, until, by="hour", without=(), zone=BERLIN):
        return build_report(self.store.database, Question(zone, at(since), at(until), by, tuple(without)))
