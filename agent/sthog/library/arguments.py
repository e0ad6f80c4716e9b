"""The plain forms in which the library takes files and lists of names."""

import os
from collections.abc import Iterable
from pathlib import Path

from sthog.errors import UserError

File = str | os.PathLike[str]
Names = str | Iterable[str]  # a list, or one text with commas as on the command line


def existing(file: File | None) -> Path | None:
    if file is not None and not Path(file).exists():
        raise UserError(f"{file} does not exist")
    return None if file is None else Path(file)


def listed(names: Names) -> list[str]:
    return (names if isinstance(names, str) else ",".join(names)).lower().replace(",", " ").split()
