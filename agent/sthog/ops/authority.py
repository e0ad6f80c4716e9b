"""A site's own certificate authority."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A box with no battery wakes up in the past, and must still be able to verify.
BACKDATED = datetime(1970, 1, 1, tzinfo=UTC)
AUTHORITY_LIFE, CERTIFICATE_LIFE = timedelta(days=30 * 365), timedelta(days=10 * 365)
PEM = serialization.Encoding.PEM
Key = ec.EllipticCurvePrivateKey


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def key_text(key: Key) -> bytes:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


class Authority:
    def __init__(self, key_pem: bytes, name: str = "sthog site authority") -> None:
        key = serialization.load_pem_private_key(key_pem, None)
        if not isinstance(key, Key):
            raise ValueError("not an elliptic-curve key")
        self._key, self._name = key, _name(name)
        self._identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())

    def _builder(self, name: x509.Name, key: Key, life: timedelta) -> x509.CertificateBuilder:
        signs = key is self._key
        return (
            x509.CertificateBuilder(self._name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(BACKDATED)
            .not_valid_after(datetime.now(UTC) + life)
            .add_extension(x509.BasicConstraints(signs, 0 if signs else None), critical=True)
            .add_extension(x509.KeyUsage(True, False, False, False, False, signs, signs, False, False), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(self._identifier, critical=False)
        )

    def own_certificate(self) -> bytes:
        """Made afresh from the same key, it still vouches for everything signed before."""
        return self._builder(self._name, self._key, AUTHORITY_LIFE).sign(self._key, hashes.SHA256()).public_bytes(PEM)

    def issue(self, user: str, hosts: Iterable[str] = (), life: timedelta = CERTIFICATE_LIFE) -> tuple[int, bytes]:
        """The serial number, and the certificate with its new key. Only one with `hosts` can be a server's."""
        key, names = new_key(), list(map(_host, hosts))
        use = ExtendedKeyUsageOID.SERVER_AUTH if names else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = self._builder(_name(user), key, life).add_extension(x509.ExtendedKeyUsage([use]), critical=False)
        if names:
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        certificate = builder.sign(self._key, hashes.SHA256())
        return certificate.serial_number, certificate.public_bytes(PEM) + key_text(key)

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        # Mosquitto turns everyone away once the list is out of date, so it lasts as long as the authority.
        builder = x509.CertificateRevocationListBuilder(self._name, BACKDATED, datetime.now(UTC) + AUTHORITY_LIFE)
        for serial in serials:
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, BACKDATED).build())
        return (
            builder.add_extension(self._identifier, critical=False).sign(self._key, hashes.SHA256()).public_bytes(PEM)
        )
