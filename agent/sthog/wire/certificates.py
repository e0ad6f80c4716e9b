import codecs
from pathlib import Path

WARNING_DAYS = 60
PAGE_NAME = "sthog page"  # in the certificate of every matcher's page


def expiry(path: Path) -> float:
    """When the first certificate in a PEM file to expire does so."""
    from asn1crypto import pem, x509  # noqa: PLC0415 (only TLS needs it, and `cryptography` would take 9 MB)

    blocks = pem.unarmor(path.read_bytes().removeprefix(codecs.BOM_UTF8), multiple=True)
    ends = (x509.Certificate.load(der).not_valid_after for kind, _, der in blocks if kind.endswith("CERTIFICATE"))
    return float(min(ends).timestamp())


def expiry_problems(days: int | None) -> list[str]:
    if days is None or days > WARNING_DAYS:
        return []
    return [f"a certificate {'has expired' if days < 0 else f'expires in {days} days'}: run `sthog site renew`"]
