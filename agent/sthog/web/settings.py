"""Where the page is served and to whom, checked before the framework is loaded."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sthog.errors import UserError
from sthog.wire.broker import is_loopback, read_secret

SHORTEST_PASSWORD = 12


def parse_listen(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"{text!r} must be HOST:PORT, such as 127.0.0.1:8080")
    return host.strip("[]") or "127.0.0.1", int(port)


@dataclass(frozen=True)
class Web:
    host: str
    port: int
    password: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    recorder_links: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def checked(
        cls, host: str, port: int, password_file: Path | None, certificate: Path | None, links: Mapping[str, str]
    ) -> "Web":
        password = read_secret(password_file) if password_file else None
        if not is_loopback(host) and not (password and certificate):
            raise UserError(
                f"{host} is open to other machines, so it needs --http-password-file and --http-certificate"
            )
        if password is not None and len(password) < SHORTEST_PASSWORD:
            raise UserError(f"the page's password must have {SHORTEST_PASSWORD} characters or more")
        try:
            if certificate:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, password="")
        except OSError:
            raise UserError(f"{certificate} is not a readable certificate with its key") from None
        return cls(host, port, password, certificate, links)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{self.port}/"
