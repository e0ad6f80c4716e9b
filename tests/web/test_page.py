"""The page in a real browser."""

import json
import signal

import pytest
from playwright.sync_api import expect

from tests.support.subscriber import Subscriber
from tools.servers import sthog, unused_port


@pytest.mark.slow
def test_on_a_live_demo_a_match_appears_and_a_correction_and_an_erasure_take_effect(page, tmp_path):
    port, links = unused_port(), "*=https://recorder.example/{camera}?at={unix}"
    with sthog(
        "demo", "--http", f"127.0.0.1:{port}", "--recorder-links", links, "--json", cwd=tmp_path, port=port
    ) as demo:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#cameras li")).to_have_count(3)
        assert page.locator("#events .match").count() == 0
        match = page.locator("#events .match").last
        expect(match).to_contain_text("from gate")
        assert match.locator(".recorder").get_attribute("href").startswith("https://recorder.example/hall?at=1")
        page.get_by_role("link", name="Map").click()
        expect(page.locator("#links")).to_contain_text("gate → hall")
        page.go_back()

        match.locator(".person").click()
        expect(page.locator("#visits")).to_contain_text("appearance")
        page.get_by_role("button", name="Wrong match").first.click()
        expect(page.locator("#journey-note")).to_contain_text("is now person")
        expect(page.locator("#events .revised").last).to_contain_text("was person 1")

        page.get_by_role("button", name="Erase this person").click()
        expect(page.locator("#visits li")).to_have_count(0)
        expect(page.get_by_label("Person 1", exact=True).and_(page.locator("a"))).to_have_count(0)
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert demo.stop(signal.SIGINT) == 0
    assert '"type":"revised"' in demo.output


def test_markup_from_a_camera_is_refused_or_stays_text(page, mosquitto, tmp_path):
    port, markup = unused_port(), "<script>document.title='taken'</script><img src=x>"
    matcher = sthog(
        "matcher", "--broker", mosquitto.url, "--store", tmp_path / "site.db", "--http", f"127.0.0.1:{port}", port=port
    )
    with matcher, Subscriber(mosquitto.port) as client:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#summary")).to_have_text("0 people present · 0 of 0 cameras ok")
        for camera in ("<script>", "=1", "constructor"):
            health = json.dumps({"state": "degraded", "source": "up", "problems": [markup]})
            for leaf, payload in (("status", "online"), ("health", health)):
                client.client.publish(f"sthog/site/cameras/{camera}/{leaf}", payload, 1, retain=True)
        expect(page.locator("#cameras .problem")).to_have_text([markup])
        expect(page.locator("#cameras strong")).to_have_text(["constructor"])
        matcher.stop()
        expect(page.locator("#problems")).to_contain_text("does not answer")
