"""Mosquitto's configuration and access rules for a site."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from sthog.wire.packet import LARGEST
from sthog.wire.topics import Topics

Role = Literal["camera", "subscriber", "matcher"]
NOTICE = "# Written by `sthog site`, which will write it again: make no changes here.\n"


class Member(Struct):
    role: Role
    user: str  # random, so that a revoked certificate gains nothing when its camera's name is used again
    folder: str
    serials: list[str] = []  # the latest last
    # Each certificate has a user of its own, since only the loss of its rights silences one that is connected.
    earlier_users: list[str] = []


def _rights(name: str, role: Role, topics: Topics) -> tuple[list[str], list[str]]:
    """What the member may read, and write."""
    if role == "camera":
        return [topics.camera(name, "acks"), topics.camera(name, "status"), topics.matcher("status")], [
            topics.camera(name, leaf) for leaf in ("packets", "status", "health")
        ]
    news = [topics.event("+"), topics.matcher("+"), topics.camera("+", "event"), "homeassistant/#"]
    states = [topics.camera("+", "status"), topics.camera("+", "health")]
    if role == "subscriber":
        return [*news, *states], ["homeassistant/status"]
    own = [topics.matcher("status"), topics.matcher("claim")]
    return [topics.camera("+", "packets"), *states, *own, "homeassistant/status"], [
        *news,
        topics.camera("+", "acks"),
        topics.camera("+", "health"),  # for a camera that has fallen silent
    ]


def access_rules(topics: Topics, members: Iterable[tuple[str, Member]]) -> str:
    lines = [NOTICE]
    for name, member in members:
        readable, writable = _rights(name, member.role, topics)
        rules = [*(f"topic read {topic}" for topic in readable), *(f"topic write {topic}" for topic in writable)]
        for user in (*member.earlier_users, member.user):
            lines += [f"# {member.role} {name}", f"user {user}", *rules, ""]
    return "\n".join(lines)


def configuration(folder: Path, port: int, bind: str) -> str:
    """`check_retain_source` shows who is revoked. It is documented as the default, but Mosquitto 2.0.11 has it off."""
    return f"""{NOTICE}listener {port} {bind}
cafile {folder}/ca.pem
certfile {folder}/server.pem
keyfile {folder}/server.pem
crlfile {folder}/revoked.pem
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {folder}/acl
check_retain_source true
max_packet_size {4 * LARGEST}
max_queued_messages 20000
set_tcp_nodelay true
""".replace(" \n", "\n")
