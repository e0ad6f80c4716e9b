"""Turn one of Intel's re-identification networks, untrained by us, into a file for `--embedder`."""

import argparse
import hashlib
from pathlib import Path

import torch

from .common import export
from .intel import HEIGHT, IntelNetwork


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xml", type=Path, help="such as person-reidentification-retail-0288.xml, beside its .bin")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    # The bytes of an export depend on torch's version, and priors are found by the model's digest.
    digest = hashlib.sha256(args.xml.with_suffix(".bin").read_bytes()).hexdigest()
    export(IntelNetwork(args.xml, HEIGHT).eval(), torch.zeros(1, 3, HEIGHT, HEIGHT // 2), {}, args.out, digest=digest)


if __name__ == "__main__":
    main()
