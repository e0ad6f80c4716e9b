"""Fuzzes the packet parser and the cues' decoders with atheris. Its arguments are libFuzzer's."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sthog"]):
    from sthog.identity.observation import Observation
    from sthog.wire import packet

from tools import crowd


def take(data: bytes) -> None:
    """As it comes, and as a body under a right checksum, which a fuzzer would never hit upon."""
    for payload in (data, packet.seal(1, 1, 0, data)):
        try:
            body = packet.parse(payload, "door").body
        except packet.RefusedError:
            continue
        if isinstance(body, packet.Sighted):
            sighting = Observation("door", body.report)
            try:
                assert all(abs(description.vector).max() < 1e6 for description in sighting.descriptions.values())
            except ValueError:
                continue


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        reports = [crowd.report(1, 1, 0, cues={name: data}) for name, data in crowd.cues_of(1, 1).items()]
        for number, body in enumerate([packet.Tick("door", 1, 2, 3), *(packet.Sighted("door", 9, r) for r in reports)]):
            Path(corpus, f"{number}").write_bytes(packet.encode_body(body))
            Path(corpus, f"{number} sealed").write_bytes(packet.seal(1, 1, 0, packet.encode_body(body)))
        atheris.Setup([*sys.argv, corpus], take)
        atheris.Fuzz()
