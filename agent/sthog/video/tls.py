"""Reaches an rtsps or https camera only once its certificate is trusted, so that no impostor gets the password."""

import codecs
import contextlib
import hashlib
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from pathlib import Path

from sthog.errors import UserError
from sthog.video.address import Address

WAIT_S, TURN_S = 5.0, 0.2
CHUNK_BYTES = 1 << 16  # over a TLS record's size, so no read leaves part of one waiting unseen
NOT_TRUSTED = "the camera's certificate is not trusted"


def read_certificates(path: Path) -> list[bytes]:
    """Those of a PEM file, each in DER."""
    from asn1crypto import pem  # noqa: PLC0415 (only TLS needs it)

    try:
        blocks = pem.unarmor(path.read_bytes().removeprefix(codecs.BOM_UTF8), multiple=True)
        certificates = [der for kind, _, der in blocks if kind == "CERTIFICATE"]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except (ValueError, ssl.SSLError):
        raise UserError(f"{path} holds no certificate in PEM form, which starts with -----BEGIN CERTIFICATE") from None
    return certificates


@contextlib.contextmanager
def verified(address: Address) -> Iterator[tuple[str, dict[str, str]]]:
    """Gives the URL and options with which FFmpeg reaches the camera, and nobody else."""
    # FFmpeg's default changes with its release, and its own build looks for the system's CAs in the wrong place.
    options = {"tls_verify": "1", "ca_file": str(address.ca or ssl.get_default_verify_paths().cafile or "")}
    try:
        _connect(address, _context(address, check_name=True)).close()
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.rstrip(".")
    else:
        yield address.target, options
        return
    # FFmpeg insists on the host's name and a date that fits, and a camera's own certificate seldom has both.
    with _tunnel(address, _vouched_for(address, reason)) as port:
        yield address.by_way_of(port), options | {"headers": f"Host: {address.authority}\r\n"}


def _vouched_for(address: Address, reason: str) -> bytes:
    """The camera's certificate, if it is the very one that was given, or is the given CA's and names no host."""
    with _connect(address, _unverifying()) as connection:
        shown = connection.getpeercert(binary_form=True) or b""
    if address.ca:
        if shown in read_certificates(address.ca):
            return shown
        with contextlib.suppress(ssl.SSLError), _connect(address, _context(address, check_name=False)) as connection:
            if "subjectAltName" not in (connection.getpeercert() or {}):
                return connection.getpeercert(binary_form=True) or b""
    raise UserError(f"{NOT_TRUSTED}: {reason}. Its SHA-256 is {hashlib.sha256(shown).hexdigest()}")


def _context(address: Address, *, check_name: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=b"".join(read_certificates(address.ca)) if address.ca else None)
    context.check_hostname = check_name
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN  # the same in every Python, and as FFmpeg has it
    return context


def _unverifying() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _connect(address: Address, context: ssl.SSLContext) -> ssl.SSLSocket:
    host, port = address.host_and_port
    with socket.create_connection((host, port), WAIT_S) as plain:
        return context.wrap_socket(plain, server_hostname=host)


@contextlib.contextmanager
def _tunnel(address: Address, certificate: bytes) -> Iterator[int]:
    """Gives a loopback port whose connections lead to the camera, for as long as it shows that certificate."""
    closed = threading.Event()

    def relay(near: socket.socket) -> None:
        with contextlib.suppress(OSError), near, _connect(address, _unverifying()) as far:
            if far.getpeercert(binary_form=True) == certificate:
                _pass_bytes(near, far, closed)

    def accept(listener: socket.socket) -> None:
        with listener:
            while not closed.is_set():
                if select.select([listener], [], [], TURN_S)[0]:
                    threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    threading.Thread(target=accept, args=(listener,), name=f"tunnel {address.shown}", daemon=True).start()
    try:
        yield port
    finally:
        closed.set()


def _pass_bytes(near: socket.socket, far: ssl.SSLSocket, closed: threading.Event) -> None:
    while not closed.is_set():
        for end in select.select([near, far], [], [], TURN_S)[0]:
            other = far if end is near else near
            end.setblocking(False)
            try:
                chunk = end.recv(CHUNK_BYTES)
            except ssl.SSLWantReadError:  # only TLS's own business has come, or half a record
                continue
            if not chunk:
                return
            other.settimeout(WAIT_S)
            other.sendall(chunk)
