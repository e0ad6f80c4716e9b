"""The page as an operator uses it, on a busy site and on a failing one."""

import itertools
import json
import math
import random
import re
import signal
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from sthog.identity.candidates import Candidate
from tests.support.browser import assert_accessible, tab
from tests.support.live import TOPICS
from tests.support.subscriber import Subscriber
from tools.servers import sthog, unused_port

pytestmark = pytest.mark.slow
DAY_AGO = round(time.time() - 86400, -2)
LONG_NAME = "Northeastloadingbaybehindthesecondwarehouse_0123"
CAMERAS = [LONG_NAME, *(f"camera {number}" for number in range(1, 20))]


def walks(people, cameras=CAMERAS, start=DAY_AGO):
    """Four visits each, mostly between neighbours on a plan five cameras wide."""
    rng = random.Random(0)
    for person in people:
        place = rng.randrange(len(cameras))
        for step in range(4):
            yield person, cameras[place], start + 60 * person + 12 * step
            near = [n for n in range(len(cameras)) if abs(n // 5 - place // 5) + abs(n % 5 - place % 5) == 1]
            place = rng.choice(near) if rng.random() < 0.9 else rng.randrange(len(cameras))


def numbers(page):
    return page.locator("#events li").evaluate_all("items => items.map(item => Number(item.dataset.number))")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, camera):
    return page.locator("#visits > li", has=page.locator("strong", has_text=camera))


def test_filters_are_kept_in_the_address_and_paging_reaches_the_oldest_event(page, site):
    visits = list(walks(range(1, 601)))
    site.record(visits)
    page.goto(site.url)
    for top in range(2400, 100, -100):
        expect(page.locator("#events li").first).to_have_attribute("data-number", str(top))
        press(page, "Older events")
    expect(page.locator("#events li").last).to_have_attribute("data-number", "1")
    expect(page.get_by_role("button", name="Older events")).to_have_count(0)

    since, until = (math.ceil((DAY_AGO + hours * 3600) / 60) * 60 for hours in (2, 5))
    page.get_by_label("Camera", exact=True).select_option("camera 7")
    for label, moment in (("From", since), ("Until", until)):
        page.get_by_label(label).fill(f"{datetime.fromtimestamp(moment, ZoneInfo('Asia/Kolkata')):%Y-%m-%dT%H:%M}")
    fitting = {n: who for n, (who, camera, at) in enumerate(visits, 1) if camera == "camera 7" and since <= at < until}
    page.reload()
    expect(page.locator("#events li")).to_have_count(len(fitting))
    assert numbers(page) == sorted(fitting, reverse=True)
    expect(page.locator("#people li")).to_have_count(len(set(fitting.values())))
    assert "camera=camera+7&since=" in page.get_by_role("link", name="Excel").get_attribute("href")
    press(page, "Clear")
    page.get_by_label("Person", exact=True).press_sequentially("123", delay=400)
    expect(page.locator("#events .person")).to_have_text(["123"] * 4)
    page.go_back()
    expect(page.get_by_label("Person", exact=True)).to_have_value("")
    page.get_by_label("Event", exact=True).select_option("new")
    expect(page.locator("#events .new")).to_have_count(100)


def test_a_map_of_20_cameras_is_readable_one_can_be_picked_and_expired_walks_leave(page, site):
    site.record(walks(range(1, 601)))
    page.goto(f"{site.url}?view=map")
    expect(page.locator("#map a")).to_have_count(20)
    boxes = page.locator("#map a, #map text").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    assert page.locator("#map a").evaluate_all("all => all.every(each => each.scrollHeight <= each.clientHeight)")
    assert page.locator("#map text").count() > page.locator("#map line").count() / 2 > 19

    page.locator("#map a", has_text="camera 7").click()
    links = site.get("links", camera="camera 7")
    expect(page.locator("#map line")).to_have_count(sum(link["origin"] != link["camera"] for link in links))
    came = next(link["count"] for link in links if link["camera"] == "camera 8")
    expect(page.locator("#map a", has_text="camera 8")).to_contain_text(f"{came} came")

    site.service.ask(lambda: site.service.store.expire(0, time.time()))
    expect(page.locator("#map line, #links li")).to_have_count(0)


@pytest.mark.parametrize("how", ["scroll", "select", "tab"])
def test_place_selection_and_focus_are_kept_while_events_arrive(page, site, how):
    site.record(walks(range(1, 41)))
    page.goto(site.url)
    item = page.locator(f'#events [data-number="{70 if how == "scroll" else 159}"]')
    if how == "scroll":
        item.scroll_into_view_if_needed()
    elif how == "select":
        item.locator("strong").select_text()
    else:
        item.locator(".person").focus()
        page.keyboard.press("Tab")
    look = "item => [item.getBoundingClientRect().top, String(getSelection()), item.contains(document.activeElement)]"
    before = item.evaluate(look)
    site.record(walks(range(41, 81)))  # more than a page
    expect(page.locator("#events-panel .newest")).to_be_visible()
    assert item.evaluate(look) == before
    assert (bool(before[1]), before[2]) == (how == "select", how == "tab")
    page.locator("#events-panel .newest").click()
    expect(page.locator("#events li").first).to_have_attribute("data-number", "320")


def test_all_of_a_long_journey_can_be_reached_and_a_result_shows_where_one_is_looking(page, site):
    site.record((1, CAMERAS[n % 20], DAY_AGO + 20 * n) for n in range(250))
    for camera in ("door", "hall", "yard"):
        site.passes(camera, 1)
    site.change("people/1/merge?other=2")
    page.goto(f"{site.url}#person-1")
    for shown in (100, 200):
        expect(page.locator("#visits > li")).to_have_count(shown)
        page.get_by_role("button", name="Earlier visits").click()
    expect(page.locator("#visits > li")).to_have_count(253)
    old = page.locator("#visits > li").nth(5)
    expect(old).to_contain_text("Its description has expired")
    expect(old.get_by_role("button")).to_have_count(0)
    visit(page, "yard").get_by_role("button", name="Wrong match").click()
    expect(page.locator("#journey-note")).to_have_text("The visit to yard is now person 3, not 1.")
    expect(page.locator("#journey-note")).to_be_in_viewport(ratio=1)
    expect(page.locator("#visits > li")).to_have_count(252)
    expect(visit(page, "hall")).to_be_in_viewport()


def test_a_lost_broker_a_stalled_loop_and_a_dead_box_are_told_within_half_a_minute(page, site, mosquitto, tmp_path):
    def told(words):
        expect(page.locator("#problems")).to_contain_text(re.compile(words), timeout=30_000)

    absent, time_of_day = f"rtsp://127.0.0.1:{unused_port()}/none", r"\d\d:\d\d:\d\d"
    with sthog("agent", "--camera", "yard", "--source", absent, "--broker", mosquitto.url, "--state", tmp_path) as box:
        page.goto(site.url)
        told(f"Camera yard is down, since {time_of_day}")
        box.send(signal.SIGSTOP)  # as with a pulled plug, nothing closes its connection
        release = threading.Event()
        threading.Thread(target=site.service.ask, args=(lambda: release.wait(25),)).start()
        told(f"Nothing new has come since {time_of_day}.*stalled")
        release.set()
        told(f"Camera yard is offline, last heard at {time_of_day}")
    expect(page.locator("main")).not_to_have_class("stale")
    mosquitto.stop()
    told(f"Nothing new has come since {time_of_day}.*broker")
    expect(page.locator("main")).to_have_class("stale")
    expect(page.locator("#cameras .state")).to_have_text(["unknown"])
    assert_accessible(page)


def test_on_a_large_site_the_worst_cameras_are_named_with_their_causes(page, site, mosquitto):
    with Subscriber(mosquitto.port) as cameras:
        for name, state in itertools.zip_longest(CAMERAS, ["degraded"] * 4 + ["down"], fillvalue="ok"):
            health = {"state": state, "source": "up", "problems": ["the lens is covered"] * (state == "degraded")}
            cameras.client.publish(TOPICS.camera(name, "status"), "online", 1, retain=True)
            cameras.client.publish(TOPICS.camera(name, "health"), json.dumps(health), 1, retain=True)
        page.goto(site.url)
        notices = ("camera 4 is down", "degraded, since .*: the lens is covered", "degraded", "2 more cameras are")
        expect(page.locator("#problems p")).to_have_text(list(map(re.compile, notices)))


def test_a_frozen_matcher_is_told_and_the_page_recovers(page, mosquitto, tmp_path):
    port = unused_port()
    options = ("--broker", mosquitto.url, "--store", tmp_path / "site.db", "--http", f"127.0.0.1:{port}")
    with sthog("matcher", *options, port=port) as matcher:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#summary")).to_contain_text("0 people")
        matcher.send(signal.SIGSTOP)
        expect(page.locator("#problems")).to_contain_text("as it was at", timeout=10_000)
        expect(page.locator("main")).to_have_class("stale")
        matcher.send(signal.SIGCONT)
        expect(page.locator("#problems")).to_be_empty()


def test_a_number_that_the_matcher_merged_leads_on_and_its_visit_has_evidence_and_a_remedy(page, site):
    def merge(identifier):
        (sighting,) = identifier.gallery.people[2]
        fitting = [Candidate(person, [], [], 9, 9, None) for person in (1, 2)]
        assert identifier._resolver._merge(sighting, fitting, site.start)

    site.passes("door", 1)
    site.passes("hall", 1)
    site.by_hand(lambda identifier: identifier._ledger.new_person(identifier.gallery.people[1][-1], 1))
    site.by_hand(merge)
    page.goto(f"{site.url}#person-2")
    expect(page.locator("#journey-note")).to_contain_text("Person 2 is now person 1: the matcher found")
    expect(page.locator("#journey-title")).to_have_text("Person 1")
    expect(visit(page, "hall")).to_contain_text(re.compile(r"was person 2 until a merge.*sure.*appearancefor.*place"))
    visit(page, "hall").get_by_role("button", name="Wrong match").click()
    expect(page.locator("#visits > li")).to_have_count(1)


def test_a_chain_is_split_merged_and_undone_and_another_operator_is_told(page, browser, site):
    for camera in ("door", "hall", "yard", "gate"):
        site.passes(camera, 1)
    with tab(browser) as other:
        for each in (page, other):
            each.goto(f"{site.url}#person-1")
            expect(visit(each, "hall")).to_contain_text(re.compile("appearance.*time of the walk.*place"))
        visit(page, "hall").get_by_role("button", name="This and all later visits").click()
        expect(other.locator("#journey-note")).to_contain_text(
            "Someone else has just made a change. Person 2 was split"
        )
        for each in (page, other):
            expect(each.locator("#visits strong")).to_have_text(["door"])
        expect(page.locator("#journey-note")).to_contain_text("and all later ones are now person 2")

        page.get_by_label("The same as person").fill("77")
        press(page, "Merge")
        expect(page.locator("#journey-note")).to_have_text("Person 1 is unchanged. Nothing is stored of person 77.")
        page.get_by_label("The same as person").fill("2")
        press(page, "Merge")
        expect(page.locator("#visits > li")).to_have_count(4)
        other.goto(f"{site.url}#person-2")
        expect(other.locator("#journey-note")).to_contain_text("Person 2 is now person 1: an operator said")
        page.get_by_role("button", name="Undo").last.click()
        expect(other.locator("#visits > li")).to_have_count(1)

        expect(page.locator("#events .revised", has_text="was person 1")).not_to_have_count(0)
        press(page, "Erase this person")
        expect(other.locator("#journey-note")).to_contain_text("Person 1 has just been erased")
        expect(other.locator("#visits > li")).to_have_count(0)
        expect(page.locator("#journey-note")).to_have_text("Person 1 was erased.")
        expect(page.locator("#events")).not_to_contain_text("was person 1")
        expect(page.locator("#events .revised")).not_to_have_count(0)


def test_the_notice_of_an_erasure_belongs_to_the_person_erased(page, site):
    for looks in (1, 2, 3):
        site.passes("door", looks)
    held = []
    page.route("**/api/people/1", lambda route: held.append(route))
    page.goto(f"{site.url}#person-1")
    press(page, "Erase this person")
    press(page, "Close")
    page.locator("#people").get_by_label("Person 2").click()
    expect(page.locator("#visits > li")).to_have_count(1)
    held.pop().continue_()
    expect(page.locator("#note")).to_contain_text("Person 1 was erased.")
    expect(page.locator("#journey-note")).to_be_empty()

    page.route("**/api/people/2?*", lambda route: held.append((route, route.fetch())), times=1)
    site.passes("door", 4)  # so that the journey is asked for again
    while not held:
        page.wait_for_timeout(100)
    press(page, "Erase this person")
    expect(page.locator("#journey-note")).to_have_text("Person 2 was erased.")
    route, from_before = held.pop()
    route.fulfill(response=from_before)
    page.wait_for_timeout(500)
    assert page.locator("#visits > li").count() == 0


def test_one_press_of_back_closes_a_person_and_no_number_breaks_the_view(page, site):
    site.passes("door", 1)
    page.goto(site.url)
    entries = page.evaluate("history.length")
    for close in (page.go_back, lambda: page.keyboard.press("Escape"), lambda: press(page, "Close")):
        page.locator("#people .person").click()
        site.passes("hall", 1)
        page.wait_for_timeout(1200)
        close()
        expect(page.locator("#journey")).to_be_hidden()
        expect(page).to_have_url(site.url)
    assert page.evaluate("history.length") == entries + 1
    for number in ("0", "9" * 30):
        page.goto(f"{site.url}#person-{number}")
        expect(page.locator("#journey")).to_contain_text("Nothing is stored of this person.")
    expect(page.locator("#problems")).to_be_empty()


@pytest.mark.parametrize(("address", "ready"), [("", "#events li"), ("?view=map", "#map a"), ("#person-9", ".cue")])
def test_each_view_is_accessible_fits_a_phone_and_has_targets_for_a_finger(page, site, address, ready):
    site.record(walks(range(1, 9)))
    for camera in ("door", LONG_NAME, "hall"):
        site.passes(camera, 1)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(site.url + address)
    expect(page.locator(ready).first).to_be_visible()
    assert page.locator("dialog, .rows").evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")
    assert_accessible(page)
