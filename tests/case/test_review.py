"""`sthog review`, and the whole job in a real browser."""

import contextlib
import io
import shutil
import signal

import av
import cv2
import httpx
import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect

from sthog.case.review import Desk, review_routes
from sthog.local.parts import keep_parts, parts_in
from sthog.matcher.core import KEEP_ALL, Matcher
from sthog.store.opening import open_store
from sthog.web.server import serving
from sthog.web.settings import Web
from tests.support.browser import assert_accessible, chromium, tab
from tests.support.commands import invoke, succeed
from tests.support.exports import export_site
from tools.servers import sthog, unused_port


@contextlib.contextmanager
def reviewing(case, *, pictures=True):
    web = Web("127.0.0.1", unused_port())
    with open_store(case) as store:
        desk = Desk(Matcher(store, KEEP_ALL))
        with (
            serving(desk, web, [review_routes(desk)] * pictures),
            httpx.Client(base_url=web.url, trust_env=False) as client,
        ):
            yield client


def test_pictures_come_masked_from_the_cases_own_recordings_and_a_missing_one_is_named(first_run, case, tmp_path):
    with open_store(case) as store, store.transaction():
        keep_parts(store, [msgspec.structs.replace(parts_in(store)["hall"][1], file=bytes(tmp_path / "gone.avi"))])
    before = sorted(first_run[0].rglob("*"))
    with reviewing(case) as client:
        door, hall, lost = (visit["track"] for visit in client.get("api/people/1/findings").json()["journey"])
        for path in (f"visits/{door}", "people/2"):
            thumbnail = np.frombuffer(client.get(f"api/{path}/thumbnail.jpg").content, np.uint8)
            assert cv2.imdecode(thumbnail, cv2.IMREAD_GRAYSCALE).std() > 10
        with av.open(io.BytesIO(client.get(f"api/visits/{hall}/clip.mp4").content), "r") as video:
            frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
        assert len(frames) > 30 and frames[9][:30].std() < 1 < frames[9][40:].std()
        for leaf in ("thumbnail.jpg", "clip.mp4"):
            assert "gone.avi has been moved" in client.get(f"api/visits/{lost}/{leaf}").json()["detail"]
        (problem,) = client.get("api/recordings").json()["problems"]
        assert "gone.avi" in problem

        source = first_run[0] / "door/ch1_20250102080000_20250102080002.mp4"
        for path in (
            f"api/visits/{'0' * 16}-1/clip.mp4",
            f"api/visits/{door}/clip.mp4?path={source}",
            f"api/visits/{str(source).replace('/', '%2F')}/clip.mp4",
            "%2E%2E/" * 12 + str(source),
            source.name,
            "case.db",
        ):
            assert client.get(path).is_client_error, path
        assert client.get(f"api/visits/{door}/clip.mp4", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert client.post(f"api/people/2/confirm/{door}").status_code == 403
    assert sorted(first_run[0].rglob("*")) == before
    with reviewing(case, pictures=False) as client:  # as a matcher serves it
        assert client.get(f"api/visits/{door}/thumbnail.jpg").status_code == 404
    assert "only on the loopback" in invoke("review", case, "--http", "0.0.0.0:8080").output


@contextlib.contextmanager
def review(case, page):
    port = unused_port()
    with sthog("review", case, "--http", f"127.0.0.1:{port}", port=port) as server:
        page.goto(f"http://127.0.0.1:{port}/")
        yield server
        page.evaluate("window.stop()")
        assert server.stop(signal.SIGINT) == 0


def is_shown(locator):
    locator.scroll_into_view_if_needed()
    expect(locator).to_have_js_property("naturalHeight", 240)


@pytest.mark.slow
def test_the_whole_job_from_a_folder_of_exports_to_a_hand_over_page(tmp_path):
    exports, case = export_site(tmp_path / "exports"), tmp_path / "case.db"
    succeed("run", f"door={exports}/door", f"hall={exports}/hall", "--store", case, "--timezone", "Europe/Berlin")
    with chromium() as browser, tab(browser) as page:
        visits, suggestions = page.locator("#visits > li"), page.locator("#suggestions li")
        with review(case, page):
            expect(page.locator("#recordings-panel")).to_contain_text("2025-01-02 10:00:05 (Europe/Berlin)")
            is_shown(page.locator("#people img").first)
            assert_accessible(page)
            page.locator("#people").get_by_label("Person 1", exact=True).click()
            expect(visits).to_have_count(3)
            is_shown(visits.first.locator("img"))
            visits.first.get_by_role("button", name="Play clip").click()
            page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.3")
            assert page.evaluate("document.querySelector('video').seekable.end(0)") > 3
            assert_accessible(page)

            expect(suggestions).to_contain_text("In view beside")
            first = visits.first.get_attribute("data-track")
            suggestions.get_by_role("button", name="Confirm").click()
            expect(visits.first).not_to_have_attribute("data-track", first)
            page.get_by_role("button", name="Undo").click()
            expect(visits.first).to_have_attribute("data-track", first)

            page.get_by_label("The same as person").fill("2")
            page.get_by_role("button", name="Merge").click()
            visits.first.get_by_text("Check its 2 parts").click()
            is_shown(visits.first.get_by_alt_text("Part 2"))
            visits.first.get_by_role("button", name="Not them").last.click()
            for left in (2, 1):
                expect(page.locator("#corrections li")).to_have_count(left)
                page.get_by_role("button", name="Undo").last.click()
            expect(page.locator("#corrections li")).to_have_count(0)
            suggestions.get_by_role("button", name="Reject").click()
            expect(page.locator("#suggestions")).to_contain_text("No other visit")
            visits.nth(1).get_by_role("button", name="Confirm").click()
            expect(visits.nth(1)).to_contain_text("confirmed")
            visits.last.get_by_role("button", name="Wrong match").click()
            expect(visits).to_have_count(2)

        shutil.move(exports / "hall", exports / "moved")
        with review(case, page) as server:
            expect(page.locator("#recordings-panel .problem").first).to_contain_text("clip.mp4 has been moved")
            assert "clip.mp4 has been moved" in server.output
            page.locator("#people").get_by_label("Person 1", exact=True).click()
            expect(visits).to_have_count(2)
            expect(page.locator("#corrections li")).to_have_count(3)
            is_shown(visits.first.locator("img"))
            visits.last.scroll_into_view_if_needed()
            expect(visits.last).to_contain_text("clip.mp4 has been moved")
    assert succeed("run", f"hall={exports}/moved", "--store", case) == ""
    succeed("find", case, "--person", 1, "--out", tmp_path / "out")
    shutil.rmtree(exports)
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.goto((tmp_path / "out/index.html").as_uri())
        expect(page.locator(".link")).to_have_text(["Link: no link weighed, not confirmed", "Link: 99%, confirmed"])
        is_shown(page.locator("img").last)
        page.wait_for_function("() => [...document.querySelectorAll('video')].every((video) => video.duration > 4)")
        assert_accessible(page)
