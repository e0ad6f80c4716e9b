"""The site's time zone, and times as its people write and read them."""

import difflib
import functools
import re
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

import tzlocal

from sthog.errors import UserError

Unit = Literal["hour", "day"]
QUARTER_S = 900  # every zone's hours, days and changes of the clocks begin on a quarter of an hour
NAMED_DAYS = {"today": "0d", "yesterday": "1d"}


def site_timezone(name: str | None = None) -> ZoneInfo:
    """The zone of that IANA name, in any case, or with none the machine's."""
    if not name:
        try:
            return tzlocal.get_localzone()
        except (LookupError, ValueError):
            raise UserError("this machine's time zone has no IANA name: give one, such as Europe/Berlin") from None
    known = {zone.casefold(): zone for zone in available_timezones()}
    wanted = name.strip().replace(" ", "_").casefold()
    if wanted in known:
        return ZoneInfo(known[wanted])
    near = [zone for zone in sorted(known) if zone.endswith(f"/{wanted}")] or difflib.get_close_matches(wanted, known)
    hint = f"did you mean {known[near[0]]}?" if near else "give an IANA name, such as Europe/Berlin"
    raise UserError(f"{name[:60]!r} is no time zone: {hint}")


def instant(written: datetime, zone: ZoneInfo) -> float:
    """The Unix time. One with no offset is in `zone`, and is refused if the clocks there skip it or show it twice."""
    if written.tzinfo:
        return written.timestamp()
    first, second = (written.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() == second.utcoffset():
        return first.timestamp()
    if first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != written:
        raise UserError(f"the clocks in {zone} skip {written}")
    raise UserError(f"the clocks in {zone} show {written} twice: write {first.isoformat()} or {second.isoformat()}")


def parse_instant(text: str, zone: ZoneInfo) -> float:
    """The Unix time of a date, or a date and time, in ISO 8601. A date stands for its first moment.

    `today`, `yesterday` and `7d`, for so many days ago, are dates too.
    """
    word = text.strip().lower()
    if ago := re.fullmatch(r"(\d{1,4}) *d(ays?)?", NAMED_DAYS.get(word, word)):
        text = str(datetime.now(zone).date() - timedelta(int(ago[1])))
    try:
        written = datetime.fromisoformat(text.strip())
        if ":" in text or "T" in text.upper():
            return instant(written, zone)
        return written.replace(tzinfo=zone).timestamp()
    except (ValueError, OverflowError):
        examples = "2025-01-31, 2025-01-31T08:15, today, yesterday or 7d"
        raise UserError(f"{text[:60]!r} must be a date or a time such as {examples}") from None


def period_of(time: float, unit: Unit, zone: ZoneInfo) -> tuple[int, int]:
    """The start and end of the local hour or day that holds a Unix time. An hour that comes twice is two."""
    return _period_of(int(time // QUARTER_S) * QUARTER_S, unit, zone)


@functools.lru_cache(1024)
def _period_of(quarter: int, unit: Unit, zone: ZoneInfo) -> tuple[int, int]:
    def name(time: int) -> object:
        local = datetime.fromtimestamp(time, zone)
        return local.date() if unit == "day" else (local.hour, local.utcoffset())

    own, start, end = name(quarter), quarter, quarter + QUARTER_S
    while name(start - QUARTER_S) == own:
        start -= QUARTER_S
    while name(end) == own:
        end += QUARTER_S
    return start, end
