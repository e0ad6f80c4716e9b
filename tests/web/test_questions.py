"""Filters, figures, evidence and downloads, against the API."""

import csv
import io
import math
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from sthog.store import history
from sthog.web import spreadsheet
from sthog.web.recorder import parse_recorder_links, recording_url
from sthog.wire.events import moment
from tests.support.busy import CHANGE, busy_site

HOUR_AGO = round(time.time()) - 3600
KOLKATA = ZoneInfo("Asia/Kolkata")


def rows(site, name, **parameters):
    return list(csv.reader(io.StringIO(site.http.get(f"api/{name}.csv", params=parameters).text)))[1:]


def test_every_list_is_filtered_with_since_included_and_until_not(mosquitto, store_location, monkeypatch):
    with busy_site(mosquitto.broker, store_location, timezone=KOLKATA) as site:
        for person, skew in ((1, 0), (2, 500), (3, 0), (4, -70)):  # the wall clock has stepped in between
            site.record(
                [(person, "east", HOUR_AGO + 100 * person - 12), (person, "west", HOUR_AGO + 100 * person)], skew
            )
        local = datetime.fromtimestamp(HOUR_AGO + 400, KOLKATA)
        wanted = {"camera": "west", "since": moment(HOUR_AGO + 200), "until": local.isoformat()}
        assert [item["event"]["person"] for item in site.get("events", **wanted)["items"]] == [3, 2]
        assert [item["event"]["person"] for item in site.get("events", after=0, **wanted)["items"]] == [2, 3]
        for few in (1, 100):
            monkeypatch.setattr(history, "FEW_ROWS", few)
            assert [(item["person"], item["visits"]) for item in site.get("people", **wanted)["items"]] == [
                (3, 2),
                (2, 2),
            ]
        assert site.get("links", **wanted) == [{"origin": "east", "camera": "west", "count": 2, "median_transit_s": 10}]
        assert site.get("links", camera="north") == []
        assert [row[:2] for row in rows(site, "journeys", **wanted)] == [["2", "west"], ["3", "west"]]
        assert rows(site, "counts", person=2) == [["east", "west", "1", "10.0"]]
        for written in (local.isoformat(), local.replace(tzinfo=None).isoformat()):  # a bare plus; the site's zone
            assert [item["number"] for item in site.get(f"events?since={written}")["items"]] == [8]
        assert [item["number"] for item in site.get("events", type=["new", "match"], limit=3)["items"]] == [8, 7, 6]
        assert [item["number"] for item in site.get("events", type="new", camera="east")["items"]] == [1]
        assert site.get("events", since="9999-12-31")["items"] == site.get("events", until="0001-01-02")["items"] == []


def test_every_route_names_a_parameter_that_it_does_not_know(site):
    paths = site.http.get("openapi.json").json()["paths"]
    assert len(paths) > 15
    for path, methods in paths.items():
        for method in methods:
            url = path.format(person=1, number=1, track=f"{1:016x}-1")
            response = site.http.request(method, url, params={"colour": "red"}, headers=CHANGE)
            assert (response.status_code, "'colour'" in response.json()["detail"]) == (422, True), path
    for query, named in (("since=noon", "since"), ("since=2025-02-01&until=2025-01-01", "after"), ("type=x", "type")):
        response = site.http.get(f"api/events?{query}")
        assert (response.status_code, named in response.json()["detail"]) == (422, True)


def test_walks_of_10_and_20_s_have_a_median_of_15(site):
    site.record([(1, "a", HOUR_AGO), (1, "b", HOUR_AGO + 12), (2, "a", HOUR_AGO), (2, "b", HOUR_AGO + 22)])
    assert site.get("links")[0]["median_transit_s"] == 15
    site.record([(3, "a", HOUR_AGO), (3, "b", HOUR_AGO + 99)])
    assert site.get("links")[0]["median_transit_s"] == 20


def test_no_filter_moves_a_camera_on_the_map(site):
    def shown(**wanted):
        cells = site.get("map", **wanted)["cells"]
        return [(cell["camera"], cell["column"], cell["row"]) for cell in cells], sum(c["arrivals"] for c in cells)

    for person, route in enumerate(("abcdefg", "abcdefg", "gacf"), 1):
        site.record((person, camera, HOUR_AGO + 200 * person + 12 * step) for step, camera in enumerate(route))
    places, arrivals = shown()
    assert (arrivals, shown(person=3), shown(camera="c", until=moment(HOUR_AGO + 400))) == (
        15,
        (places, 3),
        (places, 6),
    )


def test_a_workbook_keeps_names_as_text_and_times_as_dates_in_the_named_zone(site, monkeypatch):
    def sheets(name):
        book = openpyxl.load_workbook(io.BytesIO(site.http.get(f"api/{name}.xlsx").content))
        return [list(sheet.values) for sheet in book]

    site.record([(1, "007", HOUR_AGO), (1, "1-2", HOUR_AGO + 12), (1, "1e5", HOUR_AGO + 30)])
    ((heading, first, second, _),) = sheets("journeys")
    began = datetime.fromtimestamp(HOUR_AGO, KOLKATA).replace(tzinfo=None)
    assert heading[2:4] == ("began (Asia/Kolkata)", "ended (Asia/Kolkata)")
    assert first[:4] == (1, "007", began, began + timedelta(seconds=2))
    assert (second[1], second[4], second[-1]) == ("1-2", "007", "+0530")
    assert rows(site, "journeys")[0][:3] == ["1", "007", moment(HOUR_AGO)]
    monkeypatch.setattr(spreadsheet, "SHEET_ROWS", 1)
    assert [sheet[1] for sheet in sheets("counts")[:2]] == [("007", "1-2", 1, 10), ("1-2", "1e5", 1, 16)]


def test_a_visits_evidence_adds_up_to_its_probability(site):
    for camera, looks in (("door", 1), ("door", 2), ("hall", 1), ("hall", 2)):
        site.passes(camera, looks)
    visit = site.get("people/2")["items"][0]
    ((probability,),) = site.service.ask(
        lambda: site.service.store.database.run("SELECT probability FROM tracks WHERE track = ?", visit["track"])
    )
    assert visit["context"].keys() == {"prior", "time", "place", "rivals"}
    assert visit["context"]["time"] > 0  # person 1 has shown how long the walk takes
    total = sum(visit["cues"].values()) + sum(visit["context"].values())
    assert total == pytest.approx(math.log(probability / (1 - probability)), abs=0.05)


def test_a_visit_that_has_gone_to_another_since_the_operator_looked_is_not_split(site):
    for camera in ("door", "hall", "yard"):
        site.passes(camera, 1)
    _, hall, _ = site.get("people/1")["items"]
    assert site.change(f"visits/{hall['track']}/wrong?and_later=true&person=1") == {"person": 2}
    again = site.http.post(f"api/visits/{hall['track']}/wrong?person=1", headers=CHANGE)
    assert (again.status_code, site.get("people/2")["visits"]) == (409, 2)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{camera}/{unix}/{time}", "Front%20door/1751412600/2025-07-01T23%3A30%3A00.000Z"),
        ("{time:%Y%m%dT%H%M%S}", "20250702T050000"),
        ("{time@Europe/Berlin:%d.%m.%Y %H:%M}", "02.07.2025%2001%3A30"),
        ("{time@utc}&{other}", "2025-07-01T23%3A30%3A00&{other}"),
    ],
)
def test_a_recorder_link_takes_a_format_and_a_zone(template, filled):
    links = parse_recorder_links(f"*=https://nvr.example/{template} hall=https://other.example")
    assert recording_url(links, "Front door", "2025-07-01T23:30:00.000Z", KOLKATA) == f"https://nvr.example/{filled}"


@pytest.mark.parametrize(("template", "named"), [("{time@Berlin:%H}", "Europe/Berlin"), ("{time:%Q}", "%Q")])
def test_a_recorder_link_with_an_unknown_zone_or_format_is_refused(template, named):
    with pytest.raises(ValueError, match=named):
        parse_recorder_links(f"*=https://nvr.example/{template}")
