"""The time at which a piece of video starts, as recorders write it in the names of files and folders."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import PurePath

GAP = r"\D{1,4}"  # as wide as " at "
YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
# A field may lack its leading zero only where separators show where it ends.
DATE = (
    rf"{YEAR}(?:(?P<mark>\D{{0,3}})(?P<month>\d\d)(?P<day>\d\d)"
    r"|(?P<mark2>\D{1,3})(?P<month2>\d\d?)\D{1,3}(?P<day2>\d\d?))"
)
CLOCK = (
    r"(?:(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
    rf"|(?P<hour2>\d\d?){GAP}(?P<minute2>\d\d){GAP}(?P<second2>\d\d))"
)
SHORT_CLOCK = r"(?P<hour>\d\d?)[-.:_h](?P<minute>\d\d)"
AFTER_CLOCK = r"(?:[.,]?(?P<milliseconds>\d{3}))?(?!\d)(?:[\s_-]?(?P<half>[ap])\.?m(?![a-z]))?"
OFFSET = (
    r"(?:[ _-]?(?:utc|gmt))?(?P<sign>[+-])(?P<hours>0\d|1[0-4]):?(?P<minutes>00|30|45)(?!\d)"
    r"|(?P<utc>z|[ _-]?(?:utc|gmt))(?![a-z+])"
)
DATE_AND_TIME = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{DATE}(?P<between>\D{{0,4}}){CLOCK}{AFTER_CLOCK}",
        rf"{DATE}(?P<between>{GAP}){SHORT_CLOCK}{AFTER_CLOCK}",
        rf"{YEAR}(?P<month>\d\d)(?P<day>\d\d)(?P<between>T?)(?P<hour>\d\d)(?P<minute>\d\d){AFTER_CLOCK}",
    )
]
DATE_ALONE = re.compile(rf"{DATE}(?:\d\d)?(?!\d)")  # a folder may be an hour's
TIME_ALONE = re.compile(
    rf"(?<!\d)(?:(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)"
    rf"|(?P<hour2>\d\d?)(?:(?P<mark>[-.:_ ])|h)(?P<minute2>\d\d)(?(mark)(?P=mark)|m)(?P<second2>\d\d)){AFTER_CLOCK}",
    re.IGNORECASE,
)
Fields = dict[str, str]


def time_in_name(name: str) -> datetime | None:
    """The first date and time, year first. It has a zone only if the name gives one."""
    found = [(match, place) for place, pattern in enumerate(DATE_AND_TIME) for match in _all(pattern, name)]
    for match, _ in sorted(found, key=lambda pair: (pair[0].start(), pair[1])):
        fields = _fields(match)
        with contextlib.suppress(ValueError):
            written = datetime.combine(_date(fields), _time(fields), _zone(fields, name[match.end() :]))
            return None if _ends_a_date(match, fields) else written
    return None


def time_in_path(path: PurePath) -> datetime | None:
    """The date of the nearest folders that give one, with the first time of day in the name."""
    days = list(_dates(str(path.parent)))
    if not days:
        return None
    day = days[-1]
    spellings = {f"{day:{order}}" for order in ("%y%m%d", "%d%m%y", "%m%d%y")}
    for match in TIME_ALONE.finditer(path.stem):
        fields = _fields(match)
        if f"{fields['hour']:0>2}{fields['minute']}{fields['second']}" not in spellings:
            with contextlib.suppress(ValueError):
                return datetime.combine(day, _time(fields))
    return None


def _dates(text: str) -> Iterator[date]:
    for match in _all(DATE_ALONE, text):
        with contextlib.suppress(ValueError):
            if not _ends_a_date(match, fields := _fields(match)):
                yield _date(fields)


def _all(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Overlapping ones too, since a serial number may look like the start of a date."""
    return filter(None, (pattern.match(text, year.start()) for year in re.finditer(YEAR, text)))


def _fields(match: re.Match[str]) -> Fields:
    return {name.removesuffix("2"): text for name, text in match.groupdict().items() if text}


def _ends_a_date(match: re.Match[str], fields: Fields) -> bool:
    """As in 02-01-2025_08-15-00, where the year is followed by a time and not by a month."""
    before = re.search(r"(?<![^\W_])([0-3]\d)(\D)([0-3]\d)\2$", match.string[: match.start()])
    if not before or "mark" not in fields:
        return False
    parting = re.search(r"\d{4}\D+\d\d?(\D*)", match[0])
    return before[2] == fields["mark"] or not parting or parting[1] != fields["mark"]


def _date(fields: Fields) -> date:
    return date(int(fields["year"]), int(fields["month"]), int(fields["day"]))


def _time(fields: Fields) -> time:
    hour = int(fields["hour"])
    if "half" in fields and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (fields["half"].lower() == "p")
    return time(hour, int(fields["minute"]), int(fields.get("second", 0)), 1000 * int(fields.get("milliseconds", 0)))


def _zone(fields: Fields, rest: str) -> tzinfo | None:
    offset = re.match(OFFSET, rest, re.IGNORECASE)
    if not offset:
        return None
    if offset["utc"]:
        return UTC
    # Outside ISO 8601, a dash leads to the time at which the piece ends.
    if offset[0].startswith("-") and fields.get("between") != "T":
        return None
    ahead = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"]))
    return timezone(ahead if offset["sign"] == "+" else -ahead)
