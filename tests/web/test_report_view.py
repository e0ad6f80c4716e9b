"""The report on the page and as a file, in a real browser."""

import csv
from datetime import datetime, timedelta

import msgspec
import pytest
from playwright.sync_api import expect

from sthog.store.opening import open_store
from tests.support.browser import assert_accessible
from tests.support.busy import busy_site
from tests.support.shop import BERLIN, DOOR, TILL, Shop, at

pytestmark = pytest.mark.slow
NAME, TAG = "<img src=x onerror=alert(1)>{{7*7}}", "<b>staff</b> & co, +1"
SHAPES = (DOOR, msgspec.structs.replace(TILL, name=NAME, tag=TAG))


@pytest.fixture
def site(mosquitto, tmp_path):
    """Yesterday one of the staff and two customers came, and the door's camera was down at noon."""
    day = datetime.now(BERLIN).date() - timedelta(1)
    with open_store(tmp_path / "site.db", "site") as store:
        shop = Shop(store, SHAPES)
        shop.was_up(f"{day}T08:00", f"{day + timedelta(1)}", "hall")
        shop.was_up(f"{day}T08:00", f"{day}T12:00", "door")
        shop.was_up(f"{day}T13:00", f"{day + timedelta(1)}", "door")
        for person, time in enumerate(("08:05", "09:10", "09:30"), 1):
            shop.sees("door", person, at(f"{day}T{time}"), "in")
            shop.sees("hall", person, at(f"{day}T{time}:20"), *["tagged"] * (person == 1), "exited", seconds=8 * person)
    with busy_site(mosquitto.broker, tmp_path / "site.db", shapes=SHAPES, timezone=BERLIN) as made:
        yield made


def saved(page, label, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name=label, exact=True).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_a_manager_reads_yesterday_without_the_staff_and_takes_it_away(page, site, tmp_path):
    totals = page.locator(".totals dd")
    page.goto(site.url)
    page.get_by_role("link", name="Report").click()
    page.get_by_role("link", name="Yesterday").click()
    expect(page.locator("#report-title")).to_contain_text("00:00, Europe/Berlin")
    expect(totals).to_have_text(["3", "2", "3", "0", "3", "16", "22.4", "1"])  # the site stood empty before 09:10
    page.get_by_label(f"Without {TAG}").check()
    expect(totals).to_have_text(without_staff := ["2", "2", "2", "0", "2", "20", "23.2", "1"])
    page.reload()
    expect(totals).to_have_text(without_staff)
    expect(page.locator("#routes-panel td")).to_have_text(["door", "hall", "2", "16"])
    expect(page.get_by_role("heading", name=f"Zone {NAME} at hall")).to_be_visible()

    line = page.get_by_role("region", name="Line front door")
    line.get_by_text("Each hour").click()
    for hour, cells in (
        ("07", ["-", "-", ""]),
        ("09", ["2", "0", ""]),
        ("11", ["0", "0", ""]),
        ("12", ["-", "-", "down"]),
    ):
        expect(line.locator("tr", has_text=f" {hour}:00").locator("td + td")).to_have_text(cells)
    expect(line.locator("figcaption span")).to_have_text(["camera down", "no record", "in", "out"])
    assert_accessible(page)

    *_, total = csv.DictReader(saved(page, "CSV", tmp_path).read_text("utf-8-sig").splitlines())
    assert (total["visitors"], total[f"Zone {NAME} at hall: stays"]) == ("2", "2")
    document = saved(page, "HTML", tmp_path).read_text()
    page.get_by_label("Periods").select_option("day")
    expect(line.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Overview").click()  # which takes the same times
    expect(page.locator("#events .crossed")).to_have_count(3)

    page.goto(f"{site.url}?view=report&without=nobody")
    expect(page.locator("#report-panel .problem")).to_contain_text(f"choose from {TAG}")

    with page.context.new_page() as file:
        file.set_content(document)
        expect(file.locator(".totals dd")).to_have_text([*without_staff[:5], "20.0", *without_staff[6:]])
        expect(file.get_by_role("heading", name=f"Zone {NAME} at hall")).to_be_visible()
        assert_accessible(file)
