"""Follows a camera's way to the matcher step by step, and names the remedy where it breaks."""

import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.ops.bundle import Bundle
from sthog.ops.survey import Finding, placement, survey
from sthog.video.address import Address
from sthog.video.picamera import Capture
from sthog.video.tls import NOT_TRUSTED
from sthog.video.view import View
from sthog.wire import packet
from sthog.wire.broker import Broker
from sthog.wire.certificates import expiry_problems
from sthog.wire.link import Fault, Link, Message
from sthog.wire.replies import Ping, Reply, boot_text, decode
from sthog.wire.topics import Topics

WAIT_S = 4.0
BUSY_CORES, WRONG_CLOCK_S = 0.8, 10
SOURCE_REMEDIES = {  # by a piece of the problem's text
    "user or password": "Put the user in STHOG_SOURCE_USER and the password in the bundle's file source-password.",
    "missing or in use": "Stop the agent, which holds the camera, or check the ribbon cable.",
    "busy": "Stop the agent, which holds the camera.",
}
CHECK_BROKER = "Check that Mosquitto runs, and STHOG_BROKER's host and port."
LINK_REMEDIES = {  # the subject, and what to do
    Fault.UNREACHABLE: ("broker", CHECK_BROKER),
    Fault.LOST: ("broker", CHECK_BROKER),
    Fault.REFUSED: ("broker", "Check the broker's user and password."),
    Fault.HANGS_UP: ("TLS", "Use mqtts:// and this camera's own bundle. If it was revoked, add the camera again."),
    Fault.UNTRUSTED: (
        "TLS",
        "The CA here is not the one that signed the broker's certificate: copy this site's bundle again.",
    ),
    Fault.EXPIRED: ("TLS", "Check this box's date; if it is right, run `sthog site renew`."),
    Fault.WRONG_NAME: (
        "TLS",
        "Use a name that was given to `sthog site init --host`, or add it with `sthog site renew --host`.",
    ),
}


def check_settings(bundle: Bundle | None) -> Iterator[Finding]:
    """A wrong setting has stopped the command before this."""
    yield Finding("settings", "ok", "all are valid")
    for link in bundle.symbolic_links() if bundle else ():
        remedy = "Put the file itself in its place."
        yield Finding("bundle", "fail", f"{link} is a symbolic link, which systemd does not give the unit", remedy)


def _source_remedy(problem: str, address: Address, bundle: Bundle | None) -> str:
    if NOT_TRUSTED in problem:
        host, port = address.host_and_port
        server = shlex.quote(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        file = shlex.quote(str(address.ca or (bundle.folder if bundle else Path()) / "source-ca.pem"))
        naming = "" if bundle or address.ca else "name the file in STHOG_SOURCE_CA, and "
        return (
            f"If the camera's own page shows that fingerprint, {naming}run as root:"
            f" openssl s_client -connect {server} </dev/null | openssl x509 -out {file}"
        )
    remedies = (remedy for sign, remedy in SOURCE_REMEDIES.items() if sign in problem)
    return next(remedies, "Check STHOG_SOURCE, and that the camera is on and reachable from this box.")


def check_camera(
    camera: tuple[Address, View, Capture], agent: Agent, seconds: float, bundle: Bundle | None
) -> Iterator[Finding]:
    try:
        found = survey(camera, agent, seconds)
    except UserError as error:
        yield Finding("source", "fail", str(error), _source_remedy(str(error), camera[0], bundle))
        return
    assert found.best
    width, height = found.best[0].size
    yield Finding("source", "ok", f"{camera[0].shown} gives {width}x{height}")
    yield from placement(found)
    load = found.processor_s / max(found.seconds, 0.1)
    remedy = "Use the camera's smaller stream, or fewer cameras on this box." * (load > BUSY_CORES)
    yield Finding("processor", "warn" if remedy else "ok", f"this camera takes {load:.0%} of one core", remedy)


def check_link(broker: Broker, topics: Topics, camera: str, fingerprints: Mapping[str, str]) -> Iterator[Finding]:
    packets, acks, status = topics.camera(camera, "packets"), topics.camera(camera, "acks"), topics.matcher("status")
    with Link(broker, [acks, status, packets]) as link:
        link.tried.wait(2 * WAIT_S)
        if link.fault and link.problem:
            subject, remedy = LINK_REMEDIES[link.fault]
            yield Finding(subject, "fail", link.problem, remedy)
            return
        yield Finding("broker", "ok", f"connected to {broker}")
        if broker.tls:
            days = broker.certificate_days(time.time())
            days = min(int(d) for d in (days, ((link.peer_expiry or 0) - time.time()) // 86400) if d is not None)
            problems = expiry_problems(days)
            yield (
                Finding("TLS", "warn", *problems[0].split(": "))
                if problems
                else Finding("TLS", "ok", f"verified, and good for {days} days")
            )
        heard: dict[str, bytes] = {}
        ping, probe = None, packet.seal(packet.PROBE_BOOT, 0, 0, packet.encode_body(packet.Tick(camera, 0, 0)))
        link.publish(packets, probe)
        deadline = time.monotonic() + WAIT_S
        while not ping and time.monotonic() < deadline:
            for message in (news for news in link.news(0.1) if isinstance(news, Message)):
                heard[message.topic] = message.payload
                ping = ping or (_our_ping(message.payload) if message.topic == acks else None)
    if packets in heard:
        remedy = "Whoever holds this credential can read descriptions. Use the rules that `sthog site` writes."
        yield Finding("access rules", "warn", "the broker lets this client read packets", remedy)
    if ping:
        yield from _judge_answer(ping, fingerprints, restricted=packets not in heard)
    elif heard.get(status) == b"online":
        remedy = f"This credential must be the one for {camera!r}. After `sthog site add`, reload Mosquitto."
        yield Finding(
            "access rules", "fail", "the matcher is online, but our packets or its replies do not get through", remedy
        )
    else:
        remedy = f"Start sthog-matcher. If it runs, check that its site is {topics.site!r} too, and reload Mosquitto."
        yield Finding(
            "matcher",
            "fail",
            f"the matcher is down ({'it was stopped or lost' if status in heard else 'it has left no status here'})",
            remedy,
        )


def _our_ping(payload: bytes) -> Ping | None:
    try:
        reply = decode(payload, Reply)
    except ValueError:
        return None
    return reply if isinstance(reply, Ping) and reply.boot == boot_text(packet.PROBE_BOOT) else None


def _judge_answer(ping: Ping, fingerprints: Mapping[str, str], *, restricted: bool) -> Iterator[Finding]:
    if restricted:
        yield Finding("access rules", "ok", "this camera can send packets and cannot read them")
    yield Finding("matcher", "ok", "it answers this camera's packets")
    skew = time.time() - ping.wall
    remedy = "Matching does not depend on it, but logs and outbox expiry across a reboot do: turn NTP on." * (
        abs(skew) > WRONG_CLOCK_S
    )
    yield Finding("clock", "warn" if remedy else "ok", f"{skew:+.1f} s from the matcher's", remedy)
    if other := [cue for cue, mark in fingerprints.items() if ping.fingerprints.get(cue, mark) != mark]:
        remedy = "Those cues are not compared with the other cameras'. Give every box the same release and --embedder."
        yield Finding("models", "warn", f"{' and '.join(other)} here differ from most cameras'", remedy)
    else:
        yield Finding(
            "models", "ok", "the same as the other cameras'" if ping.fingerprints else "no other camera to compare with"
        )
