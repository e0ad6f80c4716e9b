import codecs

import pytest
from cryptography import x509

from sthog.wire.certificates import expiry
from tests.support.secure import SecureSite


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """A key and its certificate, then the authority's."""
    site = SecureSite(tmp_path_factory.mktemp("site"))
    site.manage("add", "camera", "door")
    return b"".join(path.read_bytes() for path in site.tls("door")[::-1])


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8, b"Subject: door\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_expiry_is_the_earliest_in_the_file_however_it_was_saved(chain, tmp_path, start, line_end):
    earliest = min(certificate.not_valid_after_utc for certificate in x509.load_pem_x509_certificates(chain))
    for content in (chain, chain[chain.index(b"-----BEGIN CERTIFICATE") :]):
        (path := tmp_path / "chain.pem").write_bytes(start + content.replace(b"\n", line_end))
        assert expiry(path) == earliest.timestamp()
