"""The wall clock steps, and the site's own clock stays right."""

import time

import pytest

from sthog.store.history import History
from sthog.store.opening import open_store
from tests.support.commands import invoke
from tests.support.live import Camera, matcher
from tools.servers import until

HOUR = 3600


def step(monkeypatch, seconds):
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + seconds)


def seen(camera, person, **more):
    until(lambda: camera.uplink.last_ping)
    camera.sees(person, **more)
    until(lambda: not len(camera.outbox))


def stored(location, sql):
    with open_store(location) as store:
        return store.database.run(sql)


@pytest.mark.parametrize(
    ("seconds", "what"), [(HOUR, ["--camera", "door"]), (HOUR, ["--everything"]), (-HOUR, ["--everything"])]
)
def test_an_erasure_just_after_a_step_covers_what_came_before_it_and_no_more(
    mosquitto, tmp_path, monkeypatch, seconds, what
):
    location = tmp_path / "site.db"
    with matcher(mosquitto.broker, location), Camera(mosquitto.broker, "door") as door:
        seen(door, 1, ago=9)
        began = door.clock()
        time.sleep(0.3)
        step(monkeypatch, seconds)
        assert invoke("forget", "--store", location, *what).output == "Erased 1 tracks.\n"
        seen(door, 2, seconds=door.clock() - began)  # in view since before the erasure
        time.sleep(1.2)
        seen(door, 3, seconds=0.5)
    assert stored(location, "SELECT track FROM tracks") == [(f"{door.uplink.boot:016x}-3",)]


@pytest.mark.parametrize("retention_s", [HOUR, 3 * HOUR])
def test_the_first_step_after_a_start_is_downtime(mosquitto, tmp_path, monkeypatch, retention_s):
    location = tmp_path / "site.db"
    with matcher(mosquitto.broker, location), Camera(mosquitto.broker, "door") as door:
        seen(door, 1, ago=30)
    step(monkeypatch, -600)  # the time that the box last saved
    with (
        matcher(mosquitto.broker, location, retention_s=retention_s) as service,
        Camera(mosquitto.broker, "hall") as hall,
    ):
        seen(hall, 2, ago=20)
        step(monkeypatch, 600 + 2 * HOUR)
        kept = 1 + (retention_s > 2 * HOUR)
        until(
            lambda: (
                service.ask(service.skew) < 1
                and len(stored(location, "SELECT 1 FROM records WHERE kind = 'sighting'")) == kept
            ),
            15,
        )
        seen(hall, 1, ago=9)
        seen(hall, 2)
        step(monkeypatch, 5 * HOUR)  # a later step is only a step
        until(lambda: service.health.clock_skew_s > 4 * HOUR)
        assert len(service.ask(lambda: service.store.all_of("sighting"))) == kept + 2
    with open_store(location) as store:
        first, second = (History(store.database).journey(person, 0, 1)[0].transit_s for person in (1, 2))
    assert first == (pytest.approx(2 * HOUR, abs=90) if kept == 2 else None)
    assert 10 < second < 90
