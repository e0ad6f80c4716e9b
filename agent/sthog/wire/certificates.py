from pathlib import Path

WARNING_DAYS = 60


def expiry(path: Path) -> float:
    """When the first certificate in a PEM file to expire does so."""
    from cryptography import x509  # noqa: PLC0415 (10 MB that a box without TLS need not load)

    return min(c.not_valid_after_utc for c in x509.load_pem_x509_certificates(path.read_bytes())).timestamp()


def expiry_problems(days: int | None) -> list[str]:
    if days is None or days > WARNING_DAYS:
        return []
    return [f"a certificate {'has expired' if days < 0 else f'expires in {days} days'}: run `sthog site renew`"]
