"""Where a camera's pictures come from. A URL's secrets are kept out of everything that is shown."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from sthog.errors import UserError

SCHEMES = ("rtsp", "rtsps", "http", "https")
TLS_PORTS = {"rtsps": 322, "https": 443}
# The password reaches to the last @, so one typed with a bare @, # or / in it still works.
URL = re.compile(
    r"(?P<scheme>[A-Za-z0-9+.-]+)://(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?(?P<host>[^/?#@]*)(?P<rest>.*)"
)


@dataclass(frozen=True)
class Address:
    kind: str  # file, v4l2, picamera2, or one of SCHEMES
    shown: str
    target: str = field(repr=False)
    ca: Path | None = None  # the camera's own certificate, or its CA's

    @classmethod
    def parse(
        cls, text: str, user: str | None = None, password: str | None = None, ca: Path | None = None
    ) -> "Address":
        text = text.strip()
        if not text:
            raise UserError("the source is empty")
        if re.fullmatch(r"picamera2(:\d)?", text):
            return cls("picamera2", text, text.partition(":")[2] or "0")
        if text.startswith(("/dev/video", "/dev/v4l/")):
            return cls("v4l2", text, text)
        if "://" not in text:
            return cls("file", text, str(Path(text).expanduser()))
        url = URL.fullmatch(text)
        if not url or url["scheme"].lower() not in SCHEMES or not url["host"]:
            raise UserError(f"a source URL must start with {', '.join(f'{s}://' for s in SCHEMES)} and name a host")
        if re.match(r"\d+/", url["password"] or ""):
            raise UserError(
                "it is unclear where the URL's password ends: write / in a password as %2F, @ in a path as %40"
            )
        user, password = user or unquote(url["user"] or ""), password or unquote(url["password"] or "")
        if password and not user:
            raise UserError("the camera's password is given but not its user")
        login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
        scheme = url["scheme"].lower()
        # Some cameras take the password in the path or the query, so neither is shown.
        return cls(scheme, f"{scheme}://{url['host']}", f"{scheme}://{login}{url['host']}{url['rest']}", ca)

    @property
    def uses_tls(self) -> bool:
        return self.kind in TLS_PORTS

    @property
    def authority(self) -> str:
        """The host, with the port if the URL names one."""
        return self.shown.partition("://")[2]

    @property
    def host_and_port(self) -> tuple[str, int]:
        """Of a camera that uses TLS."""
        try:
            parts = urlsplit(self.shown)
            return (parts.hostname or "").encode("idna").decode(), parts.port or TLS_PORTS[self.kind]
        except ValueError:
            raise UserError("the URL's host or port is not usable") from None

    def by_way_of(self, port: int) -> str:
        """The same URL without TLS, at a port of this machine."""
        parts = urlsplit(self.target)
        login, at, _ = parts.netloc.rpartition("@")
        return parts._replace(scheme=self.kind.removesuffix("s"), netloc=f"{login}{at}127.0.0.1:{port}").geturl()
