"""The page over a week of a large site: how soon it answers, and whether it grows when it is left open."""

import contextlib
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
from playwright.sync_api import Page

from sthog.wire.events import moment
from tests.support.browser import chromium, tab
from tools.bench import week
from tools.servers import Mosquitto, Postgres, sthog, unused_port
from tools.swarm import Swarm

RUNS, OPEN_MINUTES, PACKETS_A_MINUTE = 5, 60, 60
DRAWN = {"": ("#events li", "#people li"), "?view=map": ("#map a",)}  # what each view shows once it has its answers
FILTERS = ("camera", "person", "since", "until")
# Gives the page's own clock at the first frame that shows all of `wanted`, and a change from `before` in the first.
WHEN_DRAWN = """([wanted, before]) => new Promise((resolve) => {
  const find = (each) => document.querySelector(each);
  const isDrawn = () => wanted.every(find) && find(wanted[0]).parentNode.textContent !== before;
  const look = () => (isDrawn() ? resolve(performance.now()) : requestAnimationFrame(look));
  look();
})"""


@contextlib.contextmanager
def large_site(location: str, folder: Path) -> Iterator[tuple[Mosquitto, str]]:
    week.fill(location, time.time() - week.WEEK_S, week.PLAIN)
    port = unused_port()
    flags = ["--store", location, "--event-retention", "8d", "--http", f"127.0.0.1:{port}"]
    with Mosquitto(folder) as broker, sthog("matcher", "--broker", broker.url, *flags, port=port):
        yield broker, f"http://127.0.0.1:{port}/"


def questions() -> Iterator[tuple[str, dict[str, object]]]:
    """Each list under every mix of filters, with an hour, half a week and nearly all of it for times."""
    now = time.time()
    spans = [(None, None), (2, 1), (120, 36), (160, None), (None, 8), (None, 160)]  # hours ago
    for path, camera, person, hours in itertools.product(
        ("events", "people", "links", "map"), (None, week.CAMERAS[7]), (None, 77), spans
    ):
        values = (camera, person, *(ago and moment(now - 3600 * ago) for ago in hours))
        wanted = {name: value for name, value in zip(FILTERS, values, strict=True) if value}
        for types in ([], ["gone"], ["new", "match", "revised"]) if path == "events" else [[]]:
            yield path, wanted | ({"type": types} if types else {})
    yield from (("site", {}), ("people/77", {}))


def answer_times(url: str) -> Iterator[tuple[str, str]]:
    found: dict[str, list[tuple[float, str]]] = {}
    with httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=120) as http:
        for path, wanted in questions():
            times = [http.get(path, params=wanted).raise_for_status().elapsed.total_seconds() for _ in range(RUNS)]
            found.setdefault(path, []).append((1e3 * statistics.median(times), ", ".join(wanted) or "no filter"))
        for path, own in found.items():
            usual, (slowest, filters) = statistics.median(ms for ms, _ in own), max(own)
            yield f"/api/{path}", f"usually {usual:.0f} ms, at worst {slowest:.0f} ms ({filters})"
        yield "all journeys as CSV", f"{http.get('journeys.csv').elapsed.total_seconds():.1f} s"


def drawing_times(url: str) -> Iterator[tuple[str, str]]:
    with chromium() as browser, tab(browser) as page:
        for view, wanted in DRAWN.items():
            opening, filtering = [], []
            for camera in week.CAMERAS[:RUNS]:
                page.goto(url + view, wait_until="commit")
                opening.append(page.evaluate(WHEN_DRAWN, [wanted, None]))
                before = page.locator(wanted[0]).first.evaluate("first => first.parentNode.textContent")
                page.evaluate("addEventListener('change', (event) => (window.changed = event.timeStamp), true)")
                page.get_by_label("Camera", exact=True).select_option(camera)
                filtering.append(page.evaluate(WHEN_DRAWN, [wanted, before]) - page.evaluate("changed"))
            yield f"opening /{view} in Chromium", f"{statistics.median(opening):.0f} ms"
            yield f"choosing a camera on /{view}", f"{statistics.median(filtering):.0f} ms"


def page(_args) -> Iterator[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as server:
        for name, location in (("SQLite", f"{folder}/site.db"), ("PostgreSQL", server.new_database())):
            with large_site(location, Path(folder)) as (_, url):
                for what, figure in itertools.chain(answer_times(url), drawing_times(url)):
                    yield f"{name}, {what}", figure


def held_by(page: Page) -> str:
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    heap, counts = session.send("Runtime.getHeapUsage"), session.send("Memory.getDOMCounters")
    session.detach()
    return f"{heap['usedSize'] / 2**20:.1f} MB, {counts['nodes']} nodes, {counts['jsEventListeners']} listeners"


def page_left_open(_args) -> Iterator[tuple[str, object]]:
    """It takes an hour, in which people keep coming."""
    with (
        tempfile.TemporaryDirectory() as folder,
        large_site(f"{folder}/site.db", Path(folder)) as (broker, url),
        Swarm(broker.broker, range(len(week.CAMERAS)), OPEN_MINUTES * PACKETS_A_MINUTE, 60 * OPEN_MINUTES),
        chromium() as browser,
        tab(browser) as page,
    ):
        page.goto(url)
        for minute in range(5, OPEN_MINUTES + 1, 5):
            page.wait_for_timeout(5 * 60_000)
            newest = page.locator("#events li").first.get_attribute("data-number")
            yield f"the page after {minute} minutes, at event {newest}", held_by(page)


BENCHMARKS = (page, page_left_open)
