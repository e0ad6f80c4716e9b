from zoneinfo import ZoneInfo

import pytest

from tests.support.browser import chromium, tab
from tests.support.busy import busy_site


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture
def site(mosquitto, tmp_path):
    links = {"*": "https://recorder.example/{camera}?at={time:%H.%M}"}
    with busy_site(mosquitto.broker, tmp_path / "site.db", links, timezone=ZoneInfo("Asia/Kolkata")) as made:
        yield made
