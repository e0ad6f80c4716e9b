import csv
import io
import json
import time
from dataclasses import replace
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

import msgspec
import pytest

from sthog.errors import UserError
from sthog.matcher.corrections import Corrections
from sthog.reports.build import Question, build_report
from sthog.reports.charts import charts_of
from sthog.reports.document import as_html
from sthog.reports.model import Crossings, Route, Stays
from sthog.reports.tables import as_text, labels, sheet
from sthog.store.coverage import Span, add_spans, retire
from sthog.store.database import IN_MEMORY
from sthog.store.erasure import forget
from sthog.store.opening import open_store
from sthog.store.totals import Keeping
from sthog.web.spreadsheet import as_csv
from tests.support.commands import refusal, succeed
from tests.support.shop import DOOR, TILL, Shop, at

MORNING, DAY = ("2025-03-03T08:00", "2025-03-03T12:00"), ("2025-03-03", "2025-03-04")


def open_for_a_morning(store, **more):
    """Person 1 is staff. Person 2 stays over nine o'clock. Person 3 only passes the door, and never goes out."""
    shop = Shop(store, **more)
    shop.was_up("2025-03-03T08:00", "2025-03-03T12:00")
    shop.sees("door", 1, at("2025-03-03T08:05"), "in")
    shop.sees("hall", 1, at("2025-03-03T08:06"), "tagged", "exited", seconds=40)
    shop.sees("door", 2, at("2025-03-03T08:30"), "in")
    shop.sees("hall", 2, at("2025-03-03T08:40"), "exited", seconds=4)
    shop.sees("door", 2, at("2025-03-03T09:05"), "out")
    shop.sees("door", 3, at("2025-03-03T11:10"), "in")
    return shop


@pytest.fixture
def shop(store_location):
    with open_store(store_location) as store:
        yield open_for_a_morning(store)


@pytest.fixture
def store():
    with open_store(IN_MEMORY) as store:
        yield store


def visitors(report):
    return [period.visitors for period in (*report.periods, report.total)]


def test_a_morning_with_and_without_the_staff(shop):
    report = shop.report(*MORNING)
    assert visitors(report) == [2, 1, 0, 1, 3]
    assert [period.occupancy for period in report.periods] == [2, 2, 0, 1]
    assert report.lines[0].periods == [Crossings(2, 0), Crossings(0, 1), Crossings(0, 0), Crossings(1, 0)]
    assert (report.zones[0].total, report.zones[0].periods[1]) == (Stays(2, 22, 36.4, 1), Stays(0, None, None, 0))
    assert report.routes == [Route("door", "hall", 2, 326), Route("hall", "door", 1, 1496)]
    assert report.notes == ["Someone who returns after the retention time of 24 h has a new number, and counts again."]

    report = shop.report(*MORNING, without=["staff"])
    assert (visitors(report), report.total.occupancy, report.lines[0].total) == ([1, 1, 0, 1, 2], 1, Crossings(2, 1))
    assert (report.zones[0].total, report.routes[0].walks) == (Stays(1, 4, 4, 1), 1)
    with pytest.raises(UserError, match="no zone gives the tag 'Staff'"):
        shop.report(*MORNING, without=["Staff"])


def test_the_figures_stay_the_same_at_every_step_of_expiry(shop):
    def figures():
        questions = [(*when, without) for when in ((*DAY, "hour"), (*DAY, "day")) for without in ([], ["staff"])]
        reports = [shop.report(*question) for question in questions]
        return [(visitors(r), r.lines, [stays.stays for stays in r.zones[0].periods]) for r in reports]

    before = figures()
    for clock in ("08:05:30", "08:07", "08:31", "08:41", "09:06", "12:00"):
        shop.expire(at(f"2025-03-03T{clock}"))
        assert figures() == before, clock
    run, report = shop.store.database.run, shop.report(*DAY, "day")
    assert not any(run(f"SELECT 1 FROM {table}") for table in ("events", "tracks", "passages", "tags", "roamers"))
    assert (report.routes, report.total.occupancy) == ([], None)
    assert report.zones[0].total.median_s == pytest.approx(22, rel=0.05)
    assert shop.report(*MORNING).total.visitors is None  # a part of a day cannot be told from totals
    assert "do not line up" in shop.report(*DAY, zone=ZoneInfo("Asia/Kolkata")).notes[-1]

    forget(shop.store, camera="door")  # only person 3 was seen nowhere else
    report = shop.report(*DAY, "day")
    assert (report.total.visitors, report.lines, report.zones[0].total.stays) == (2, [], 2)
    forget(shop.store)
    assert not any(run(f"SELECT 1 FROM {table}") for table in ("totals", "coverage", "shapes"))


def test_totals_expire_in_their_turn(store):
    shop = open_for_a_morning(store)
    shop.expire(at("2026-04-01"))
    assert shop.report(*DAY, "day").total.visitors == 3
    shop.expire(at("2026-04-09"))
    assert not store.database.run("SELECT 1 FROM totals UNION SELECT 1 FROM coverage")


def test_it_counts_the_numbers_as_they_now_stand(store):
    shop = open_for_a_morning(store)
    Corrections(shop.matcher, at("2025-03-03T12:00"), 0).split(shop.sent[-3].track)
    assert shop.report(*MORNING).total.visitors == 4
    forget(store, person=1)
    report = shop.report(*MORNING)
    assert (report.total.visitors, report.lines[0].total) == (3, Crossings(2, 1))


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2025-03-30", 23),
        ("Europe/Berlin", "2025-10-26", 25),
        ("Australia/Adelaide", "2025-04-06", 25),
    ],
)
def test_a_day_on_which_the_clocks_change_has_its_true_hours(store, zone, day, hours):
    zone, shop = ZoneInfo(zone), Shop(store)
    question = Question.parse(zone, day, f"{day[:-2]}{int(day[-2:]) + 1:02}", "hour", ())
    for hour in range(-1, hours + 1):
        shop.notes("door", hour + 1, question.since + 3600 * hour, "in", question.since + 3600 * hour + 3599)
    for _ in ("events", "totals"):
        report = build_report(store.database, question)
        assert report.lines[0].periods == [Crossings(1, 0)] * hours
        assert len(set(labels(report))) == hours + 1
        assert build_report(store.database, replace(question, by="day")).lines[0].periods == [Crossings(hours, 0)]
        store.expire(2e9, 2e9, Keeping(zone, 0))


def test_hours_in_which_a_camera_was_down_are_marked_and_hold_no_zeros(store):
    shop = Shop(store)
    shop.was_up("2025-03-03T08:00", "2025-03-03T12:00", "hall")
    shop.was_up("2025-03-03T08:00", "2025-03-03T09:30", "door")
    shop.was_up("2025-03-03T11:00", "2025-03-03T12:00", "door")
    shop.sees("door", 1, at("2025-03-03T09:05"), "in")
    report = shop.report("2025-03-03T07:00", "2025-03-03T12:00")
    assert [period.down for period in report.periods] == [[], [], ["door"], ["door"], []]
    assert visitors(report) == [None, 0, 1, None, 0, 1]
    assert [crossings.inward for crossings in report.lines[0].periods] == [None, 0, 1, None, 0]
    assert [stays.stays for stays in report.zones[0].periods] == [None, 0, 0, 0, 0]
    assert "2025-03-03 10:00 - - down: door" in " ".join(as_text(report).split())


class Texts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("name", ['"><img src=x onerror=1>{{7*7}}', "=1+1", "007"])
def test_a_name_stays_text(store, name):
    shapes = tuple(msgspec.structs.replace(shape, name=name) for shape in (DOOR, TILL))
    report = open_for_a_morning(store, shapes=shapes).report(*MORNING)
    page = Texts(as_html(report))
    assert f"Zone {name} at hall" in page.texts
    assert "svg" in page.tags and not page.tags & {"img", "onerror", "script"}
    *_, total = csv.DictReader(io.StringIO("".join(as_csv(*sheet(report)[1:]))))
    assert (total[f"Line {name} at door: in"], total["Route door > hall: walks"]) == ("3", "2")


def test_the_command_finds_the_time_itself_and_names_a_fault(tmp_path):
    with open_store(tmp_path / "site.db") as store:
        open_for_a_morning(store)
    command = ("report", "--store", tmp_path / "site.db")
    report = json.loads(succeed(*command, "--json", "--without", "staff", env={"STHOG_TIMEZONE": "Europe/London"}))
    assert (report["total"]["start"], report["total"]["visitors"]) == ("2025-03-03T07:00:00Z", 2)
    assert "begin before it ends" in refusal(*command, "--since", "2025-03-03", "--until", "2025-03-02")


def test_a_site_that_has_gone_dark_is_down_until_now_and_recordings_just_end(store):
    shop, began = Shop(store), time.time() - 5 * 3600
    question = Question(ZoneInfo("UTC"), since=began)
    with store.transaction():
        add_spans(store.database, [Span("door", began, began + 1, shop.shapes["door"])])
    periods = build_report(store.database, question).periods
    assert (len(periods), periods[3].visitors, periods[3].down) == (6, None, ["door"])
    with store.transaction():
        retire(store.database, "door")
    assert len(build_report(store.database, question).periods) <= 2


@pytest.mark.parametrize(
    ("when", "ticks"),
    [
        ((*MORNING, "hour"), ["08:00", "09:00", "10:00", "11:00"]),
        ((*DAY, "hour"), ["3 Mar", "03:00", "06:00", "09:00", "12:00", "15:00", "18:00", "21:00"]),
        (("2025-03-02T07:00", "2025-03-08", "hour"), ["3 Mar", "4 Mar", "5 Mar", "6 Mar", "7 Mar"]),
        (("2025-03-01", "2025-03-21", "day"), ["1 Mar", "4 Mar", "7 Mar", "10 Mar", "13 Mar", "16 Mar", "19 Mar"]),
    ],
)
def test_a_plot_has_round_times_and_a_round_scale(store, when, ticks):
    charts = charts_of(open_for_a_morning(store).report(*when))
    assert [label for _, label in charts.ticks] == ticks
    assert charts.sections[2].plot.scale == [40, 20, 0]  # for stays of up to 36.4 s
