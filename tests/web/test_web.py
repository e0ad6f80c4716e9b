import contextlib
import csv
import io
import ssl

import httpx
import pytest

from sthog.errors import UserError
from sthog.ops.site import Site
from sthog.web.recorder import parse_recorder_links
from sthog.web.server import serving
from sthog.web.settings import Web
from sthog.web.spreadsheet import as_csv
from tests.support.live import Camera, matcher
from tools.servers import until, unused_port

CHANGE = {"X-Sthog": "1"}


@contextlib.contextmanager
def page(broker, location, web, **client):
    with (
        matcher(broker, location) as service,
        serving(service, web),
        httpx.Client(base_url=web.url, trust_env=False, **client) as http,
    ):
        yield http


@pytest.fixture
def api(mosquitto, store_location):
    """A site on which person 1 has gone from the door to the hall, and person 2 has passed the door."""
    web = Web("127.0.0.1", unused_port())
    with (
        page(mosquitto.broker, store_location, web) as http,
        Camera(mosquitto.broker, "door") as door,
        Camera(mosquitto.broker, "hall") as hall,
    ):
        for count, (camera, person, ago) in enumerate(((door, 1, 30), (door, 2, 20), (hall, 1, 0)), 1):
            camera.sees(person, ago)
            until(lambda count=count: len(http.get("api/events").json()["items"]) == 2 * count)
        yield http


def test_the_api_pages_filters_counts_corrects_and_erases(api):
    first = api.get("api/events?limit=4").json()
    rest = api.get(f"api/events?limit=4&before={first['next']}").json()
    assert [item["number"] for item in first["items"] + rest["items"]] == [6, 5, 4, 3, 2, 1]
    assert (rest["next"], api.get("api/events?after=4&limit=1").json()["items"][0]["number"]) == (None, 5)
    assert api.get("api/events", params={"camera": "' OR 1=1 --"}).json()["items"] == []
    assert [
        api.get(f"api/events?{query}").status_code for query in ("limit=5000", "camera=%00", f"before={2**70}")
    ] == [422] * 3
    assert [(person["person"], person["visits"]) for person in api.get("api/people").json()["items"]] == [
        (2, 1),
        (1, 2),
    ]
    assert [row[:3] for row in csv.reader(io.StringIO(api.get("api/counts.csv").text))][1:] == [["door", "hall", "1"]]
    assert [row[:2] for row in csv.reader(io.StringIO(api.get("api/journeys.csv").text))][1:] == [
        ["1", "door"],
        ["1", "hall"],
        ["2", "door"],
    ]
    until(lambda: "sthog_sightings 3" in api.get("metrics").text)
    assert "/api/people/{person}" in api.get("openapi.json").json()["paths"]

    track = api.get("api/people/1").json()["items"][0]["track"]
    assert api.post(f"api/tracks/{track}/wrong", headers=CHANGE).json() == {"person": 3}
    assert api.get("api/people/3").json()["items"][0]["tracks"] == [track]
    assert api.post(f"api/visits/{track}/wrong", headers=CHANGE).json() == {
        "detail": "that track is matched to no other"
    }
    assert (api.get("api/events?type=revised").json()["items"][0]["event"]["was"], api.get("api/links").json()) == (
        1,
        [],
    )
    assert api.delete("api/people/2", headers=CHANGE).json() == {"tracks": 1}
    assert api.get("api/people/2").status_code == 404


def test_another_sites_page_can_neither_act_nor_read(mosquitto, tmp_path):
    with page(mosquitto.broker, tmp_path / "site.db", Web("127.0.0.1", unused_port())) as http:
        refused = [
            http.delete("api/people/1"),
            http.options(
                "api/people/1", headers={"Origin": "https://other.example", "Access-Control-Request-Method": "DELETE"}
            ),
            http.get("api/events", headers={"Sec-Fetch-Site": "cross-site"}),
            http.get("api/events", headers={"Sec-Fetch-Site": "same-site"}),
            http.get("api/events", headers={"Host": "rebound.example"}),
        ]
        assert [response.status_code for response in refused] == [403] * 5
        linked = http.get("", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
        assert linked.status_code == 200
        assert "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]


def test_with_a_password_and_tls_nothing_is_served_without_them(mosquitto, tmp_path):
    bundle = Site.create(tmp_path / "site", "site", ["127.0.0.1"], 8883).folder / "bundles/matcher"
    (tmp_path / "password").write_text("a long pässword\n")
    web = Web.checked("127.0.0.1", unused_port(), tmp_path / "password", bundle / "http.pem", {})
    with page(
        mosquitto.broker, tmp_path / "site.db", web, verify=ssl.create_default_context(cafile=bundle / "ca.pem")
    ) as http:
        for path in ("", "api/site", "metrics", "openapi.json"):
            codes = [
                http.get(path, auth=auth).status_code for auth in (None, ("me", "wrong"), ("me", "a long pässword"))
            ]
            assert codes == [401, 401, 200]


def test_off_the_loopback_it_needs_both(tmp_path):
    (tmp_path / "password").write_text("a long password")
    for password in (None, tmp_path / "password"):
        with pytest.raises(UserError, match="needs --http-password-file and --http-certificate"):
            Web.checked("0.0.0.0", 8080, password, None, {})


def test_a_cell_that_a_spreadsheet_would_run_stays_text():
    assert "".join(as_csv(["camera"], [["=1+1", "@x", -2, 'a,"b']])).splitlines()[1] == '\'=1+1,\'@x,-2,"a,""b"'


def test_recorder_links_are_web_addresses_only():
    assert parse_recorder_links("Front door=https://nvr.example/a?b={unix} *=http://nvr.example") == {
        "Front door": "https://nvr.example/a?b={unix}",
        "*": "http://nvr.example",
    }
    with pytest.raises(ValueError, match="must look like"):
        parse_recorder_links("door=javascript:alert(1)")
