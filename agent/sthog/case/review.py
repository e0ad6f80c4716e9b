"""What the page has in a case and on no live site: pictures and suggestions. No request names a file."""

import io
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Response

from sthog.case.finding import Finder, Visit
from sthog.case.footage import Footage
from sthog.case.wording import as_json
from sthog.errors import UserError
from sthog.local.exports import spans
from sthog.local.parts import Part, parts_in
from sthog.matcher.core import Matcher
from sthog.matcher.corrections import Corrections
from sthog.web.asking import PersonNumber, TrackId
from sthog.web.backend import timezone_of
from sthog.web.people import Corrected

T = TypeVar("T")
CLIP_S, CLIP_TALLEST_PX = 8, 540
NAMED_PROBLEMS = 20
MOST_SUGGESTIONS = 100


class Desk:
    """Stands behind the page in the daemon's place: the matcher on a case, for one request at a time."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher, self._lock = matcher, threading.Lock()
        self._parts: dict[str, list[Part]] = {}
        self._parts_revision = -1

    def ask(self, work: Callable[[], T]) -> T:
        with self._lock:
            self.matcher.catch_up()  # a run may be adding to the case
            return work()

    def now(self) -> float:
        return self.matcher.store.site.time

    def skew(self) -> float:
        return 0

    def parts(self) -> dict[str, list[Part]]:
        """Within `ask`."""
        if (revision := self.matcher.store.read_site().revision) != self._parts_revision:
            self._parts, self._parts_revision = parts_in(self.matcher.store), revision
        return self._parts

    def footage(self, choose: Callable[[Finder], Visit]) -> tuple[Footage, Visit]:
        """The decoding is left to the caller, so that it holds nobody up."""

        def look_up() -> tuple[Footage, Visit]:
            visit = choose(Finder(self.matcher))
            return Footage(self.matcher.store.database, self.parts(), visit, blur=False), visit

        return self.ask(look_up)

    def problems(self) -> list[str]:
        """What is wrong with the recordings, naming the first few."""
        files = {part.file: part for own in self.ask(self.parts).values() for part in own}
        found = list(filter(None, (part.problem() for part in files.values())))
        unnamed = [f"{len(found) - NAMED_PROBLEMS} more recordings are missing or changed"]
        problems = found[:NAMED_PROBLEMS] + unnamed * (len(found) > NAMED_PROBLEMS)
        if any(part.leg is None for part in files.values()):
            problems.append("not all recordings have been read: if the run was interrupted, start it again")
        return problems


def review_routes(desk: Desk) -> APIRouter:
    api = APIRouter()

    def correct() -> Corrections:
        return Corrections(desk.matcher, desk.now())

    def thumbnail_of(choose: Callable[[Finder], Visit]) -> Response:
        return Response(desk.footage(choose)[0].thumbnail(), media_type="image/jpeg")

    @api.get("/api/recordings")
    def recordings() -> dict[str, Any]:
        """For each camera, its span and then its gaps, in words."""
        parts = desk.ask(desk.parts)
        cameras = [
            list(spans(camera, own, timezone_of(desk), to_be_read=False)) for camera, own in sorted(parts.items())
        ]
        return {"cameras": cameras, "problems": desk.problems()}

    @api.get("/api/people/{person}/findings")
    def findings(person: PersonNumber, most: Annotated[int, Query(ge=1, le=MOST_SUGGESTIONS)] = 10) -> dict[str, Any]:
        """As `sthog find --person --json` prints."""
        return as_json(desk.ask(lambda: Finder(desk.matcher, most).person(person)))

    @api.post("/api/people/{person}/confirm/{track}")
    def confirm(person: PersonNumber, track: TrackId) -> Corrected:
        """Say that the visit that holds the track is this person's."""
        return Corrected.of(desk.ask(lambda: correct().confirm(person, track)))

    @api.post("/api/people/{person}/reject/{track}")
    def reject(person: PersonNumber, track: TrackId) -> Corrected:
        """Say that a suggested visit is not."""
        return Corrected.of(desk.ask(lambda: correct().reject(person, track)))

    @api.get("/api/people/{person}/thumbnail.jpg", response_class=Response)
    def portrait(person: PersonNumber) -> Response:
        def longest(finder: Finder) -> Visit:
            if not (journey := finder.journey(person)):
                raise UserError(f"nothing is stored of person {person}")
            return max(journey, key=lambda visit: visit.ended - visit.began)

        return thumbnail_of(longest)

    @api.get("/api/visits/{track}/thumbnail.jpg", response_class=Response)
    def thumbnail(track: TrackId) -> Response:
        return thumbnail_of(lambda finder: finder.visit_of(track))

    @api.get("/api/tracks/{track}/thumbnail.jpg", response_class=Response)
    def part(track: TrackId) -> Response:
        """Of one part of a visit."""
        return thumbnail_of(lambda finder: replace(finder.visit_of(track), tracks=(track,)))

    @api.get("/api/visits/{track}/clip.mp4", response_class=Response)
    def clip(track: TrackId) -> Response:
        """A few seconds around the thumbnail, with the person's box drawn."""
        (footage, visit), video = desk.footage(lambda finder: finder.visit_of(track)), io.BytesIO()
        since = max(min(footage.clearest - CLIP_S / 2, visit.ended - CLIP_S), visit.began)
        footage.write_clip(video, since, min(since + CLIP_S, max(visit.ended, since + 1)), CLIP_TALLEST_PX)
        return Response(video.getvalue(), media_type="video/mp4")

    return api
