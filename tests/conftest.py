import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

from pathlib import Path

import pytest
from hypothesis import settings

from tools.servers import MissingProgramError, Mosquitto, Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _needing_programs():
    try:
        return (yield)
    except MissingProgramError as error:
        missing(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _needing_programs())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _needing_programs())


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("STHOG_DATA")):
        missing("STHOG_DATA does not name the evaluation footage")
    return Path(folder)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_location(request, tmp_path):
    return (
        str(tmp_path / "site.db") if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    )


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Two cameras' rendered videos: two people pass the door, and the first then crosses the hall."""
    from sthog.demo.stage import Room, Walk  # noqa: PLC0415
    from sthog.local.film import write_clip  # noqa: PLC0415 (after the thread settings above)

    folder = tmp_path_factory.mktemp("clips")
    write_clip(folder / "door.mp4", Room().film([Walk(0, 0.3), Walk(1, 2.5, depth=0.7)], 9), 10)
    write_clip(folder / "hall.mp4", Room((205, 200, 190), (140, 140, 150)).film([Walk(0, 7.5, depth=0.5)], 13.5), 10)
    return folder
