"""Where a broker is and how to prove who we are, with the rules on what is safe."""

import ipaddress
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sthog.errors import UserError
from sthog.wire import certificates

WRONG_PURPOSE = 26  # OpenSSL's X509_V_ERR_INVALID_PURPOSE


def is_loopback(host: str) -> bool:
    """By the name alone: looking it up would already touch the network, and the answer could change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_secret(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8 text')}") from None


class BrokerSocket(ssl.SSLSocket):
    """Refuses a page's certificate. Release 0.1 gave each matcher one from the broker's CA, for the broker's names."""

    def do_handshake(self, block: bool = False) -> None:
        super().do_handshake(block)
        if (("commonName", certificates.PAGE_NAME),) in (self.getpeercert() or {}).get("subject", ()):
            error = ssl.SSLCertVerificationError()
            error.verify_code, error.verify_message = WRONG_PURPOSE, "it is the certificate of a matcher's page"
            raise error


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: Path | None = None
    certificate: Path | None = None  # with its private key

    @classmethod
    def parse(
        cls,
        url: str,
        password_file: Path | None = None,
        ca: Path | None = None,
        certificate: Path | None = None,
        *,
        allow_plain: bool = False,
    ) -> "Broker":
        try:
            parts = urlsplit(url.strip())
            host, port, tls = parts.hostname, parts.port, parts.scheme == "mqtts"
            (host or "").encode("idna")  # paho's thread would die of a name that cannot be looked up
        except ValueError:
            host = None
        if not host or parts.scheme not in ("mqtt", "mqtts") or parts.path.strip("/") or parts.query or parts.fragment:
            raise UserError("must look like mqtts://HOST:PORT or mqtt://USER@HOST:PORT")
        if parts.password is not None:
            raise UserError("must not hold the password, where any local user could read it: use a password file")
        password = read_secret(password_file) if password_file else None
        if password and not parts.username:
            raise UserError("needs the user whose password is given, as in mqtts://USER@HOST")
        if not is_loopback(host) and not allow_plain:
            if not tls:
                raise UserError(f"{host} is not this machine, so plain text is refused: use mqtts://")
            if not certificate and not password:
                raise UserError(f"{host} is not this machine, so it needs a certificate or a password file")
        user = unquote(parts.username) if parts.username else None
        broker = cls(host, port or (8883 if tls else 1883), tls, user, password, ca, certificate)
        if tls:
            broker.tls_context()  # so that a bad file is reported with the other settings
        return broker

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError:
            raise UserError(f"{self.ca} is not a readable CA certificate") from None
        try:
            if self.certificate:
                context.load_cert_chain(self.certificate, password="")
        except OSError:
            raise UserError(f"{self.certificate} is not a readable certificate with its key") from None
        context.sslsocket_class = BrokerSocket
        return context

    def certificate_days(self, now: float) -> int | None:
        """Days until the first of our certificates expires."""
        paths = [path for path in (self.ca, self.certificate) if path and self.tls]
        return min((int((certificates.expiry(path) - now) // 86400) for path in paths), default=None)
