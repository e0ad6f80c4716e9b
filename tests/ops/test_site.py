import os
import pwd
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from sthog.matcher.relay import Relay
from sthog.ops.authority import Authority
from sthog.wire.broker import Broker
from sthog.wire.link import Connected, Link
from tests.support.commands import invoke, refusal
from tests.support.live import TOPICS, Camera, matcher
from tests.support.secure import SecureSite
from tests.support.subscriber import Subscriber
from tools.servers import program, until


@pytest.fixture
def site(tmp_path):
    made = SecureSite(tmp_path)
    for member in (("camera", "door"), ("camera", "Back yard"), ("subscriber", "home")):
        made.manage("add", *member)
    return made


def gets_in(broker):
    with Link(broker) as link:
        assert link.tried.wait(20)
        return link.connected


def test_members_work_together_and_a_subscriber_gets_discovery_and_events_but_no_packet(site, tmp_path):
    relay = Relay(site.broker("matcher"), TOPICS, separate=False, discovery=True)
    with (
        site.serving(),
        Subscriber(site.port, "#", "sthog/site/cameras/+/packets", tls=site.tls("home")) as home,
        matcher(site.broker("matcher"), tmp_path / "site.db", relay),
        Camera(site.broker("back-yard"), "Back yard") as camera,
    ):
        camera.sees(1)
        until(
            lambda: (
                home.events("left")
                and len(home.on("config")) == 2
                and home.on("Back yard/event")
                and not len(camera.outbox)
            )
        )
        home.client.publish("homeassistant/status", "online")
        until(lambda: len(home.on("config")) == 4)
    assert home.on("packets") == home.on("acks") == []


def test_nobody_writes_anothers_topic_and_no_camera_reads_packets(site):
    with (
        site.serving(),
        Subscriber(site.port, "#", tls=site.tls("matcher")) as seen,
        Subscriber(site.port, "#", tls=site.tls("home")) as home,
        Subscriber(site.port, "#", tls=site.tls("door")) as door,
    ):
        for client in (home, door):
            for topic in (
                TOPICS.camera("Back yard", "packets"),
                TOPICS.event("new"),
                TOPICS.matcher("status"),
                TOPICS.camera("door", "acks"),
            ):
                client.client.publish(topic, "forged", 1).wait_for_publish(10)
        door.client.publish(TOPICS.camera("door", "packets"), "own", 1)
        until(lambda: seen.messages)
        time.sleep(0.3)
    assert [message.payload for message in seen.messages + home.messages + door.messages] == [b"own"]


def test_anonymous_and_foreign_clients_get_nowhere(site, tmp_path):
    (tmp_path / "other").mkdir()
    foreign, door = SecureSite(tmp_path / "other").tls("matcher")[1], site.broker("door")
    with site.serving():
        tried = (
            door,
            replace(door, certificate=None),
            replace(door, certificate=foreign),
            Broker("127.0.0.1", site.port),
        )
        assert list(map(gets_in, tried)) == [True, False, False, False]


def test_a_revoked_camera_is_cut_off_even_while_connected_and_even_if_its_name_is_used_again(site, tmp_path):
    stolen = replace(site.broker("door"), certificate=shutil.copy(site.tls("door")[1], tmp_path))
    with site.serving() as server, Subscriber(site.port, "#", tls=site.tls("matcher")) as seen, Link(stolen) as link:
        assert link.news(20) == [Connected()]
        site.manage("revoke", "door")
        site.manage("add", "camera", "door")
        server.send(signal.SIGHUP)
        until(lambda: "Reloading" in server.output)
        link.publish(TOPICS.camera("door", "packets"), "stolen")
        assert [gets_in(stolen), gets_in(site.broker("door"))] == [False, True]
        assert seen.messages == []


def test_after_a_renewal_old_and_new_bundles_both_work(site, tmp_path):
    old = shutil.copytree(site.bundle("door"), tmp_path / "old")
    site.manage("renew")
    assert (old / "client.pem").read_bytes() != site.tls("door")[1].read_bytes()
    with site.serving():
        assert gets_in(site.broker("door"))
        assert gets_in(replace(site.broker("door"), ca=old / "ca.pem", certificate=old / "client.pem"))


def test_a_box_whose_clock_is_years_behind_connects_with_verification_on(site):
    (ca, certificate), in_1971 = site.tls("door"), ["-attime", "40000000", "-verify_return_error", "-x509_strict"]
    with site.serving():
        command = [
            program("openssl"),
            "s_client",
            "-connect",
            f"127.0.0.1:{site.port}",
            "-CAfile",
            ca,
            "-cert",
            certificate,
            *in_1971,
        ]
        assert (
            "Verification: OK" in subprocess.run(command, input="", capture_output=True, text=True, timeout=20).stdout
        )


def test_health_warns_60_days_before_a_certificate_expires(site, tmp_path):
    assert site.broker("matcher").certificate_days(time.time()) > 3600
    site.tls("matcher")[1].write_bytes(
        Authority((site.folder / "authority.key").read_bytes()).issue("x", life=timedelta(59.5))[1]
    )
    with site.serving(), matcher(site.broker("matcher"), tmp_path / "site.db") as service:
        assert until(lambda: service.health.problems) == ["a certificate expires in 59 days: run `sthog site renew`"]


def test_keys_are_private_and_mistakes_lose_nothing(site):
    assert all(path.stat().st_mode & 0o007 == 0 for path in site.folder.rglob("*"))
    assert "not empty" in refusal("site", "init", "again", "--host", "localhost", "--folder", site.folder)
    assert "already has a camera" in refusal("site", "add", "camera", "door", "--folder", site.folder)
    assert "no member" in refusal("site", "revoke", "nobody", "--folder", site.folder)
    assert len(site.manage("list").splitlines()) == 4


def released_page_certificate(site):
    """As the first release made it: signed by the site's own authority."""
    return Authority((site.folder / "authority.key").read_bytes()).issue("sthog page", ["127.0.0.1"])[1]


@pytest.mark.parametrize("age", ["new", "released"])
def test_a_pages_certificate_cannot_pose_as_the_brokers(site, age):
    page = (site.bundle("matcher") / "http.pem").read_bytes() if age == "new" else released_page_certificate(site)
    (site.folder / "broker/server.pem").write_bytes(page)
    with site.serving() as server:
        assert [gets_in(site.broker(name)) for name in ("door", "matcher")] == [False, False]
        assert "New client connected" not in server.output
        if age == "new":  # nor to a client that is none of ours
            context = ssl.create_default_context(cafile=site.tls("home")[0])
            with (
                socket.create_connection(("127.0.0.1", site.port)) as plain,
                pytest.raises(ssl.SSLCertVerificationError),
            ):
                context.wrap_socket(plain, server_hostname="127.0.0.1")


def test_a_renewed_members_old_certificate_is_revoked_by_itself_as_renew_says(site, tmp_path):
    old = replace(site.broker("door"), certificate=shutil.copy(site.tls("door")[1], tmp_path))
    advice = site.manage("renew", "door")
    with site.serving() as server, Subscriber(site.port, "#", tls=site.tls("matcher")) as seen, Link(old) as link:
        assert link.news(20) == [Connected()]
        link.publish(TOPICS.camera("door", "packets"), "before")
        until(lambda: seen.messages)
        site.manage(*shlex.split(advice.partition("sthog site ")[2].splitlines()[0]))
        server.send(signal.SIGHUP)
        until(lambda: "Reloading" in server.output)
        link.publish(TOPICS.camera("door", "packets"), "after")
        assert [gets_in(old), gets_in(site.broker("door"))] == [False, True]
        assert seen.on("packets") == [b"before"]


@pytest.mark.parametrize("arguments", [["nosuch", "--host", "new.example"], ["--host", "a\u05d0.example"]])
def test_a_renewal_that_is_refused_changes_nothing(site, arguments):
    def contents():
        return {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}

    before = contents()
    assert invoke("site", "renew", *arguments, "--folder", site.folder).exit_code != 0
    assert contents() == before


def test_the_access_file_is_mosquittos_own_as_its_newer_releases_want(site):
    program("mosquitto")
    if os.geteuid():
        pytest.skip("only root can give a file away")
    (site.folder / "broker/acl").unlink()
    site.manage("refresh")
    found, user = (site.folder / "broker/acl").stat(), pwd.getpwnam("mosquitto")
    assert (found.st_uid, found.st_gid) == (user.pw_uid, user.pw_gid)
