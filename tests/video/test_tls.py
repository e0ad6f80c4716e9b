"""Cameras with the certificates that they come with."""

import ssl
import subprocess

import pytest

from sthog.video.address import Address
from sthog.video.live import LiveSource
from sthog.video.picamera import Capture
from sthog.video.view import View
from tests.support.commands import invoke
from tests.support.mjpeg import PASSWORD, mjpeg_camera
from tools.servers import Mediamtx, program, until

OURS, ANOTHERS = "subjectAltName=IP:127.0.0.1", "subjectAltName=DNS:other.example"


@pytest.fixture
def certify(tmp_path):
    def make(file, name, *, signer=None, names=None):
        """A certificate with its key."""
        path, key = tmp_path / f"{file}.pem", tmp_path / "key"
        flags = ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        flags += ["-subj", f"/CN={name}"]
        flags += ["-CA", signer, "-addext", "basicConstraints=CA:FALSE"] if signer else []
        flags += ["-addext", names] if names else []
        subprocess.run([program("openssl"), *flags, "-keyout", key, "-out", path], check=True, capture_output=True)
        path.write_text(path.read_text() + key.read_text())
        return path

    return make


def serving(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


def outcome(url, trusted, password=PASSWORD):
    with LiveSource(Address.parse(url, "viewer", password, trusted), View(), Capture()) as camera:
        return until(lambda: (camera.get(0.1) and "frames") or camera.problem)


@pytest.mark.parametrize(("name", "names"), [("IPCamera", None), ("192.0.2.64", None), ("x", ANOTHERS), ("x", OURS)])
def test_a_self_signed_camera_works_with_its_own_certificate_and_gets_no_password_without(certify, name, names):
    own, logins = certify("own", name, names=names), []
    with mjpeg_camera(25, serving(own), logins) as url:
        for trusted in (None, certify("lookalike", name, names=names)):
            assert "certificate is not trusted" in outcome(url, trusted)
        assert logins == []
        assert outcome(url, own) == "frames"


@pytest.mark.parametrize(("names", "result"), [(OURS, "frames"), (None, "frames"), (ANOTHERS, "mismatch")])
def test_a_ca_vouches_for_a_camera_unless_the_certificate_is_another_hosts(certify, names, result):
    ca = certify("ca", "Cameras")
    with mjpeg_camera(25, serving(certify("own", "IPCamera", signer=ca, names=names))) as url:
        assert result in outcome(url, ca)
        assert "not trusted" in outcome(url, certify("forged", "Cameras"))


def test_an_impostor_that_steps_in_after_the_check_gets_no_password(certify, monkeypatch):
    own, logins, connections = certify("own", "IPCamera"), [], []
    context, impostor = serving(own), certify("impostor", "IPCamera")

    def swap(*_):
        connections.append(None)
        if len(connections) == 2:
            context.load_cert_chain(impostor)

    context.sni_callback = swap
    with mjpeg_camera(25, context, logins) as url:
        assert (outcome(url, own) != "frames", logins) == (True, [])
    assert len(connections) > 2


@pytest.mark.parametrize("names", [None, OURS])
def test_rtsps(certify, clips, tmp_path, names):
    own = certify("own", "IPCamera", names=names)
    with Mediamtx(tmp_path, certificate=own) as server, server.publisher(clips / "door.mp4"):
        until(lambda: "is publishing" in server.output)
        assert "not trusted" in outcome(server.secure_url, None, "plain")
        assert outcome(server.secure_url, own, "plain") == "frames"


def test_doctor_shows_how_to_trust_a_camera_and_that_works(certify, tmp_path):
    (bundle := tmp_path / "the bundle").mkdir()
    (bundle / "source-password").write_text(PASSWORD)
    with mjpeg_camera(25, serving(certify("own", "IPCamera"))) as url:
        flags = ["--camera", "door", "--broker", "mqtt://127.0.0.1:1", "--source", url, "--source-user", "viewer"]
        advice = invoke("doctor", "--bundle", bundle, *flags).stdout
        assert "SHA-256" in advice
        subprocess.run(
            advice.partition("run as root: ")[2].splitlines()[0], shell=True, check=True, capture_output=True
        )
        assert "gives 160x120" in invoke("doctor", "--bundle", bundle, *flags, "--seconds", 2).stdout
    (bundle / "source-ca.pem").write_text("hello")
    assert "source-ca.pem holds no certificate" in invoke("doctor", "--bundle", bundle, *flags).stderr
