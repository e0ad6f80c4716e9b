"""The file that holds an attribute's model: plain arrays, with its kind and format version."""

import contextlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sthog.arrays import unpack
from sthog.errors import UserError

VERSION = 1
LABEL = re.compile(r"\w[\w. -]{0,47}")  # what a packet can carry
UNKNOWN = "unknown"


def write(path: Path, kind: str, **arrays: Any) -> None:
    np.savez_compressed(buffer := io.BytesIO(), kind=kind, version=VERSION, **arrays)
    path.write_bytes(buffer.getvalue())


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Gives the arrays. Whatever the block finds missing or misshapen in them is reported as a fault of the file."""
    content = path.read_bytes()
    try:
        arrays = {name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in unpack(content).items()}
        if str(arrays["kind"]) != kind:
            raise ValueError
        if arrays["version"] > VERSION:
            raise UserError(f"{path} was written by a newer release of sthog: upgrade")
        finite = all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")
        if not finite or not all(map(LABEL.fullmatch, arrays["labels"])):
            raise ValueError
        yield arrays
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} is not a model from `sthog train {kind}`") from None
