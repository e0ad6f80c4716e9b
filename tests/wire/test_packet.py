import contextlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.wire import packet
from sthog.wire.packet import CueData, Point, RefusedError, Report, Sighted, Tick

REPORT = Report(
    3,
    10,
    True,
    [Point(10, 1, 2, 3, 4), Point(12, 5, 6, 7, 8)],
    1.5,
    90,
    2,
    True,
    (1, 0, 0),
    {"sthog": CueData("ab", b"xyz")},
)
BODY = packet.encode_body(Sighted("door", 12.5, REPORT))
GOOD = packet.seal(7, 9, 0.25, BODY)


def test_a_packet_comes_back_whole():
    assert packet.parse(GOOD, "door") == (7, 9, 0.25, Sighted("door", 12.5, REPORT))


def test_version_1_reads_as_it_was_released():
    stored = (
        "5348010000000000000007000000093fd00000000000003a54907f9400a4646f6f72cb40290000000000009c030ac392950a0102"
        "0304950c05060708cb3ff80000000000005a02c39301000081a57374686f6792a26162c40378797ac0c0"
    )
    assert packet.parse(bytes.fromhex(stored), "door").body.report == REPORT


def test_every_cut_is_refused():
    for length in range(len(GOOD)):
        with pytest.raises(RefusedError, match="cut"):
            packet.parse(GOOD[:length], "door")


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (GOOD[:2] + b"\x02" + GOOD[3:], "version 2"),
        (packet.seal(7, 9, 0, bytes(packet.LARGEST)), "oversize"),
        (GOOD[:-1] + b"!", "damaged"),
        (packet.seal(7, 9, 0, packet.encode_body(Sighted("hall", 12.5, REPORT))), "names the camera 'hall'"),
        (packet.seal(7, 9, 0, packet.encode_body(Sighted("door", 11, REPORT))), "out of order"),
        (packet.seal(7, 9, 0, packet.encode_body(Sighted("door", float("nan"), REPORT))), "malformed"),
        (packet.seal(7, 9, 0, packet.encode_body(Tick("door", 1, float("nan")))), "malformed"),
        (packet.seal(7, 9, float("nan"), BODY), "impossible age"),
        (
            packet.seal(7, 9, 0, packet.encode_body(Sighted("door", 13, msgspec.structs.replace(REPORT, path=[])))),
            "malformed",
        ),
        (packet.seal(7, 9, 0, b"\x95\x00\xa4door\x01" + b"\x91" * 60_000), "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_gives_the_reason_and_the_id(payload, reason):
    with pytest.raises(RefusedError, match=reason) as refusal:
        packet.parse(payload, "door")
    assert refusal.value.packet_id == (7, 9)


@given(st.integers(0, len(BODY) - 1), st.binary(min_size=1, max_size=6))
def test_a_changed_body_with_a_right_checksum_is_refused_or_within_bounds(place, junk):
    with contextlib.suppress(RefusedError):
        body = packet.parse(packet.seal(7, 9, 0, BODY[:place] + junk + BODY[place + len(junk) :]), "door").body
        assert 0 <= body.time <= 1e10
