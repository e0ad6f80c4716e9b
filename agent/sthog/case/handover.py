"""One person's journey as a folder to give to someone else: a page that needs no server, a CSV and the clips."""

import base64
import functools
import hashlib
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2

from sthog import __version__
from sthog.case.finding import Findings, Visit
from sthog.case.footage import Footage
from sthog.case.wording import SUREST, link_of, percent
from sthog.errors import UserError
from sthog.local.parts import parts_in
from sthog.progress import Progress
from sthog.store.site import Store
from sthog.video.recording import pictures_in
from sthog.web.spreadsheet import as_csv

PAGE, TABLE, CLIPS = "index.html", "visits.csv", "clips"
LEAD_S = 0.5  # of a clip, before the visit and after
UNREADABLE = "the recording was missing or could not be read"
COLUMNS = (
    *("visit", "person", "camera", "began", "ended", "probability", "confirmed"),
    *("clip", "clip_sha256", "source", "offset_s", "seconds", "source_sha256", "problem"),
)


@dataclass
class Source:
    """What a clip was cut from."""

    name: str
    offset_s: float
    seconds: float
    sha256: str | None  # None if it cannot be read


@dataclass
class Exhibit:
    """One visit as it is handed over."""

    number: int
    visit: Visit
    sources: list[Source] = field(default_factory=list)
    thumbnail: str | None = None  # in Base64
    clip: str | None = None
    clip_sha256: str | None = None
    problem: str | None = None


def check_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not empty: give a new folder, so that nothing else is handed over with it")


def hand_over(store: Store, found: Findings, folder: Path, zone: ZoneInfo, *, blur: bool) -> list[str]:
    """Only the journey goes in: a suggestion is a bystander until it is confirmed. Returns what could not be shown."""
    check_folder(folder)
    parts, digest = parts_in(store), functools.cache(_sha256)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sthog-", dir=folder) as name:  # if it is cut short, no video is left
        draft = Path(name)
        (draft / CLIPS).mkdir()
        exhibits = [Exhibit(number, visit) for number, visit in enumerate(found.journey, 1)]
        for exhibit in Progress(exhibits, "clips"):
            footage = Footage(store.database, parts, exhibit.visit, blur=blur)
            _film(exhibit, footage, draft, digest)
        with (draft / TABLE).open("w", encoding="utf-8", newline="") as table:
            table.writelines(as_csv(COLUMNS, (row for each in exhibits for row in _rows(each, zone))))
        (draft / PAGE).write_text(_page(found, exhibits, zone, blur=blur), "utf-8")
        for each in (CLIPS, TABLE, PAGE):
            (draft / each).rename(folder / each)
    return list(dict.fromkeys(exhibit.problem for exhibit in exhibits if exhibit.problem))


def _film(exhibit: Exhibit, footage: Footage, draft: Path, digest: Callable[[Path], str]) -> None:
    since, until = exhibit.visit.began - LEAD_S, exhibit.visit.ended + LEAD_S
    clip = f"{CLIPS}/{exhibit.number:03d}.mp4"
    try:
        stretches = footage.stretches(since, until)
        exhibit.sources = [Source(each.part.name, each.offset, each.seconds, None) for each in stretches]
        footage.write_clip(draft / clip, since, until)
        exhibit.thumbnail = base64.b64encode(footage.thumbnail()).decode()
    except UserError as error:
        (draft / clip).unlink(missing_ok=True)
        exhibit.problem = str(error)
        return
    for source, stretch in zip(exhibit.sources, stretches, strict=True):
        source.sha256 = digest(stretch.part.path)
    exhibit.clip, exhibit.clip_sha256 = clip, _sha256(draft / clip)


def _sha256(path: Path) -> str:
    """Of a folder of frames, that of its pictures one after the other."""
    digest = hashlib.sha256()
    for each in pictures_in(path) if path.is_dir() else [path]:
        with each.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _rows(exhibit: Exhibit, zone: ZoneInfo) -> list[tuple[object, ...]]:
    """One for each source."""
    visit = exhibit.visit
    began, ended = (
        datetime.fromtimestamp(t, zone).isoformat(timespec="milliseconds") for t in (visit.began, visit.ended)
    )
    link = visit.probability and round(min(visit.probability, SUREST), 3), "yes" if visit.confirmed else "no"
    first = (exhibit.number, visit.person, visit.camera, began, ended, *link, exhibit.clip, exhibit.clip_sha256)
    sources: list[tuple[object, ...]] = [
        (s.name, round(s.offset_s, 2), round(s.seconds, 2), s.sha256) for s in exhibit.sources
    ]
    return [(*first, *source, exhibit.problem and UNREADABLE) for source in sources or [(None,) * 4]]


def _page(found: Findings, exhibits: list[Exhibit], zone: ZoneInfo, *, blur: bool) -> str:
    first, last = min(visit.began for visit in found.journey), max(visit.ended for visit in found.journey)
    lanes: Mapping[str, list[Exhibit]] = {exhibit.visit.camera: [] for exhibit in exhibits}
    for exhibit in exhibits:
        lanes[exhibit.visit.camera].append(exhibit)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("sthog.case", "page"), autoescape=True)

    def local(time: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        return datetime.fromtimestamp(time, zone).strftime(form)

    pages.filters |= {
        "local": local,
        "share": lambda seconds: f"{100 * seconds / max(last - first, 1):.2f}%",
        "link": link_of,
        "percent": percent,
    }
    return pages.get_template("handover.html").render(
        found=found,
        exhibits=exhibits,
        lanes=lanes,
        first=first,
        last=last,
        zone=zone.key,
        blur=blur,
        unreadable=UNREADABLE,
        version=__version__,
    )
