"""Keeps what a command writes off the user's own footage and labels."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from sthog.errors import UserError

RECEIPTS = ".sthog-written"  # in a folder that may also hold the user's files: a line for each of ours


def check_not_source(output: Path, sources: Iterable[Path]) -> None:
    if any(_same(output, source) for source in sources):
        raise UserError(f"{output} is a source: write to another file")


def may_be_labels(output: Path, sources: Collection[Path]) -> bool:
    """Whether it lies beside a source, or is another name for a file that does."""
    folders = {folder for source in sources for folder in (source.absolute().parent, source.resolve().parent)}
    if any(_same(output.absolute().parent, folder) for folder in folders):
        return True
    return output.exists() and any(_same(output, other) for folder in folders for other in folder.glob("*"))


def is_replaceable(output: Path, writer: str) -> bool:
    """Whether it is absent, or is still just as that command wrote it."""
    return not output.exists() or _receipt(output, writer) in _receipts(output)


def note_written(output: Path, writer: str) -> None:
    others = [line for line in _receipts(output) if line.partition(" ")[2] != output.name]
    output.with_name(RECEIPTS).write_text("".join(f"{line}\n" for line in [*others, _receipt(output, writer)]), "utf-8")


def _receipt(output: Path, writer: str) -> str:
    with output.open("rb") as file:
        return f"{writer}:{hashlib.file_digest(file, 'sha256').hexdigest()} {output.name}"


def _receipts(output: Path) -> list[str]:
    path = output.with_name(RECEIPTS)
    return path.read_text("utf-8", "replace").splitlines() if path.exists() else []


def _same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
