"""A real browser. Any error of a page's script, and any request to another host, fails the test."""

import contextlib

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tools.servers import program

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
LOOPBACK = ("http://127.0.0.1:", "blob:http://127.0.0.1:")
PHONE_PX, DESKTOP_PX = 360, 1280
TARGETS = "#page :is(a, button, input:not([type=checkbox]), label:has([type=checkbox]), select, summary):visible"
TOO_SMALL = "all => all.filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 44).map(each => each.outerHTML)"
expect.set_options(timeout=40_000)


@contextlib.contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=QUIET.split()) as browser,
    ):
        yield browser


@contextlib.contextmanager
def tab(browser, **options):
    with browser.new_context(locale="en-GB", **options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        # Vue catches what a component throws, and only logs it.
        page.on("console", lambda said: "Error" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(LOOPBACK) or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        try:
            yield page
        finally:
            assert not faults, faults


def assert_accessible(page):
    """In light and dark, at a desktop's width and at a phone's, where the live page's targets must suit a finger."""
    for width in (PHONE_PX, DESKTOP_PX):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if width == PHONE_PX:
            assert not (small := page.locator(TARGETS).evaluate_all(TOO_SMALL)), small
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            found = Axe().run(page).response["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(width, scheme, each["id"], each["nodes"][0]["html"]) for each in serious] == []
