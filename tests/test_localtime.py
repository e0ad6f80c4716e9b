from datetime import UTC, datetime

import pytest
import tzlocal

from sthog.errors import UserError
from sthog.localtime import parse_instant, site_timezone


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_a_zone_is_found_as_people_type_it():
    assert site_timezone(" america/new york").key == "America/New_York"


@pytest.mark.parametrize(
    ("name", "hint"), [("Berlin", "Europe/Berlin"), ("Europe/Lundon", "Europe/London"), ("../../x", "an IANA name")]
)
def test_an_unknown_zone_is_refused_with_a_hint(name, hint):
    with pytest.raises(UserError, match=hint):
        site_timezone(name)


def test_the_default_is_the_machines(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Kolkata")
        tzlocal.reload_localzone()
        assert site_timezone().key == "Asia/Kolkata"
    tzlocal.reload_localzone()


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [
        ("2025-07-01 08:15", "Europe/Berlin", utc(2025, 7, 1, 6, 15)),
        ("2025-01-01", "Europe/Berlin", utc(2024, 12, 31, 23)),
        ("2025-10-26T02:30+01:00", "Europe/Berlin", utc(2025, 10, 26, 1, 30)),
        ("2025-09-07", "America/Santiago", utc(2025, 9, 7, 4)),  # this day has no midnight
    ],
)
def test_a_time_without_an_offset_is_the_sites(text, zone, expected):
    assert parse_instant(text, site_timezone(zone)) == expected


@pytest.mark.parametrize(
    ("text", "cause"), [("2025-03-30T02:30", "skip"), ("2025-10-26T02:30", "twice"), ("01/02/2025", "such as")]
)
def test_an_unclear_time_is_never_guessed(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_instant(text, site_timezone("Europe/Berlin"))


@pytest.mark.parametrize(("text", "days"), [("Today", 0), ("yesterday", 1), ("7d", 7), ("200 days", 200)])
def test_a_day_can_be_counted_back_from_the_sites_today(text, days):
    zone = site_timezone("Pacific/Auckland")
    found = datetime.fromtimestamp(parse_instant(text, zone), zone)
    assert ((datetime.now(zone).date() - found.date()).days, f"{found:%T}") == (days, "00:00:00")
