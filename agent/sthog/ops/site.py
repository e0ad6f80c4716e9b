"""A site's folder: its authority, the broker's files, and a bundle for each member."""

import contextlib
import fcntl
import grp
import os
import pwd
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from sthog.errors import UserError
from sthog.ops.access import Member, Role, access_rules, configuration
from sthog.ops.authority import Authority, key_text, new_key
from sthog.wire.certificates import PAGE_NAME
from sthog.wire.topics import Topics

VERSION = 1
MATCHER = "matcher"


class Register(Struct):
    version: int
    site: str
    hosts: list[str]
    port: int
    bind: str
    members: dict[str, Member] = {}
    revoked: list[str] = []


def _write(path: Path, content: bytes | str, mode: int = 0o600, *, owner: str | None = None) -> None:
    """All or nothing, and never readable by more than `mode` allows."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        if owner:
            with contextlib.suppress(KeyError, PermissionError):  # it is not installed, or we are not root
                user = pwd.getpwnam(owner)
                os.fchown(file.fileno(), user.pw_uid, user.pw_gid)
        os.fchmod(file.fileno(), mode)
        os.fsync(file.fileno())
    draft.replace(path)


def _new_user(role: Role) -> str:
    return f"{role}-{secrets.token_hex(8)}"


class Site:
    def __init__(self, folder: Path, register: Register) -> None:
        self.folder, self.register = folder, register
        self._authority = Authority((folder / "authority.key").read_bytes())

    @classmethod
    def create(cls, folder: Path, name: str, hosts: list[str], port: int, bind: str = "") -> "Site":
        folder = folder.resolve()
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty; a new site there would lock out every camera of the old one")
        (folder / "broker").mkdir(parents=True)
        (folder / "bundles").mkdir(0o700)
        folder.chmod(0o755)
        with contextlib.suppress(KeyError, PermissionError):  # Mosquitto reads its files after giving up root
            os.chown(folder / "broker", -1, grp.getgrnam("mosquitto").gr_gid)
        (folder / "broker").chmod(0o2750)
        _write(folder / "authority.key", key_text(new_key()))
        site = cls(folder, Register(VERSION, name, hosts, port, bind))
        site.renew_broker()
        site.add(MATCHER, "matcher")
        return site

    @classmethod
    @contextlib.contextmanager
    def open(cls, folder: Path) -> Iterator["Site"]:
        if not (folder / "site.json").exists():
            raise UserError(f"{folder} holds no site: run `sthog site init` first, or name its folder with --folder")
        with (folder / "authority.key").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # two commands at once would each lose the other's change
            try:
                site = cls(folder.resolve(), msgspec.json.decode((folder / "site.json").read_bytes(), type=Register))
            except (ValueError, msgspec.DecodeError) as error:
                raise UserError(f"the site in {folder} is damaged: {error}") from None
            if site.register.version > VERSION:
                raise UserError(f"the site in {folder} was written by a newer release of sthog: upgrade")
            yield site

    def add(self, name: str, role: Role) -> Path:
        members = self.register.members
        if name in members:
            raise UserError(f"the site already has a {members[name].role} named {name!r}: renew it, or revoke it first")
        user = _new_user(role)
        folder = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-").lower()  # it becomes a systemd instance's name
        if not folder or folder == "site" or any(member.folder == folder for member in members.values()):
            folder = f"{folder or role}-{user[-4:]}"
        members[name] = Member(role, user, folder)
        return self._write_bundle(name)

    def _members(self, name: str | None) -> dict[str, Member]:
        return {name: self._member(name)} if name else self.register.members

    def _member(self, name: str) -> Member:
        if name not in self.register.members:
            raise UserError(f"the site has no member named {name!r}")
        return self.register.members[name]

    def renew(self, name: str | None, hosts: list[str]) -> list[Path]:
        """One member, or the broker and all. Old certificates stay good, so a box works until its bundle reaches it."""
        members = self._members(name)
        self.register.hosts = hosts or self.register.hosts
        if hosts or not name:
            self.renew_broker()
        bundles = []
        for each, member in members.items():
            member.earlier_users, member.user = [*member.earlier_users, member.user], _new_user(member.role)
            bundles.append(self._write_bundle(each))
        return bundles

    def _write_bundle(self, name: str) -> Path:
        member, register = self._member(name), self.register
        serial, certificate = self._authority.issue(member.user)
        member.serials = [*member.serials, f"{serial:x}"]
        self.save()  # first, so that no certificate exists that cannot be revoked
        bundle = self.folder / "bundles" / member.folder
        bundle.mkdir(0o700, exist_ok=True)
        host = f"[{register.hosts[0]}]" if ":" in register.hosts[0] else register.hosts[0]
        settings = {"SITE": register.site, "BROKER": f"mqtts://{host}:{register.port}"} | (
            {"CAMERA": name} if member.role == "camera" else {}
        )
        _write(bundle / "site.env", "".join(f'STHOG_{key}="{value}"\n' for key, value in settings.items()))
        trusted = (self.folder / "broker/ca.pem").read_bytes()
        if member.role == "matcher":
            pages = self._page_authority()
            trusted = pages.own_certificate() + trusted  # first, since a browser may import only the first
            _write(bundle / "http.pem", pages.issue(PAGE_NAME, self._server_names())[1])
        _write(bundle / "ca.pem", trusted)
        _write(bundle / "client.pem", certificate)
        return bundle

    def _page_authority(self) -> Authority:
        """Apart from the site's, so that no client takes a page's certificate for the broker's."""
        if not (key := self.folder / "page-authority.key").exists():
            _write(key, key_text(new_key()))
        return Authority(key.read_bytes(), "sthog page authority")

    def revoke_old(self, name: str | None) -> int:
        """All but the latest certificate of one member, or of each. Returns how many."""
        before = len(self.register.revoked)
        for member in self._members(name).values():
            self.register.revoked = [*self.register.revoked, *member.serials[:-1]]
            member.serials, member.earlier_users = member.serials[-1:], []
        self.save()
        return len(self.register.revoked) - before

    def revoke(self, name: str) -> None:
        member = self._member(name)
        self.register.revoked = [*self.register.revoked, *member.serials]
        del self.register.members[name]
        self.save()
        shutil.rmtree(self.folder / "bundles" / member.folder, ignore_errors=True)

    def _server_names(self) -> list[str]:
        return list(dict.fromkeys([*self.register.hosts, "localhost", "127.0.0.1"]))

    def renew_broker(self) -> None:
        _write(self.folder / "broker/ca.pem", self._authority.own_certificate(), 0o640)
        _write(self.folder / "broker/server.pem", self._authority.issue("sthog broker", self._server_names())[1], 0o640)
        self.save()

    def save(self) -> None:
        """Write the register, and the broker's files that follow from it."""
        register, broker = self.register, self.folder / "broker"
        _write(self.folder / "site.json", msgspec.json.format(msgspec.json.encode(register)))
        # Mosquitto 2.0.21 warns of an access file that is not its own, and says that it will refuse one.
        _write(broker / "acl", access_rules(Topics(register.site), register.members.items()), 0o640, owner="mosquitto")
        _write(broker / "revoked.pem", self._authority.revocation_list(int(s, 16) for s in register.revoked), 0o640)
        _write(broker / "mosquitto.conf", configuration(broker, register.port, register.bind), 0o640)
