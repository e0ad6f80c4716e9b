import pytest

import sthog
from sthog.errors import UserError
from sthog.matcher import daemon
from sthog.matcher.links import read_links
from sthog.wire import packet
from tests.support.commands import invoke
from tests.support.live import Camera, matcher
from tools import crowd
from tools.servers import until

LINK = '[[link]]\nbetween = ["door", "hall"]\nseconds = [5, 20]\n'


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "links.toml").write_bytes(text.encode())
        return tmp_path / "links.toml"

    return write


@pytest.mark.parametrize("text", ["", "# none yet\r\n"])
def test_a_file_with_no_links_gives_none(file, text):
    assert read_links(file(text)) == {}


def test_a_file_as_windows_saves_it_gives_the_clean_result(file):
    saved = "\ufeff" + LINK.replace("\n", " \r\n").replace('"door"', '" door"').replace(" = ", "\u00a0= ")
    assert {pair: link.seconds for pair, link in read_links(file(saved)).items()} == {
        frozenset(("door", "hall")): (5, 20)
    }


def test_curly_quotes_are_named(file):
    with pytest.raises(UserError, match="line 2 has curly quotes"):
        read_links(file(LINK.replace('"door"', "\u201cdoor\u201d")))


def test_run_refuses_a_misspelt_camera_and_takes_a_file_that_has_further_cameras(file, clips):
    sources = {camera: clips / f"{camera}.mp4" for camera in ("door", "hall")}
    done = invoke(
        "run", *(f"{name}={path}" for name, path in sources.items()), "--links", file(LINK.replace("do", "Do"))
    )
    assert "names the camera 'Door'" in done.stderr
    assert (done.exit_code, "did you mean 'door'?" in done.stderr) == (1, True)
    sthog.run(sources, links=file(LINK + LINK.replace("door", "door2"))).close()


def test_the_daemon_names_a_camera_that_it_has_never_heard_of_until_it_does(file, mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(daemon, "MUSTER_S", 0)
    links = read_links(file(LINK.replace("do", "Do")))
    with matcher(mosquitto.broker, tmp_path / "site.db", links=links) as service, Camera(mosquitto.broker, "door"):
        until(lambda: "'hall'" in str(service.health.problems), 10)
        with Camera(mosquitto.broker, "hall"):
            wanted = "the links file names the camera 'Door', which this site does not have: did you mean 'door'?"
            until(lambda: service.health.problems == [wanted])


def test_the_librarys_matcher_names_a_misspelt_camera(file, caplog):
    with sthog.Matcher(links=file(LINK.replace("do", "Do"))) as deciding:
        deciding.feed(packet.seal(1, 1, 0, packet.encode_body(packet.Sighted("door", 10, crowd.report(1, 1, 0)))))
    assert "did you mean 'door'?" in caplog.text
