"""What the operator's TOML files have in common: how they are read, and that they name cameras."""

import contextlib
import difflib
import logging
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from sthog.errors import UserError

log = logging.getLogger(__name__)
QUOTE_CATEGORIES = ("Pi", "Pf")
MISSPELT_LIKENESS = 0.8  # as difflib measures it
LARGEST_MB = 16
SPELLING = 'Values are written as "text", true, 0.5 or [0.5, 1]'
SHOWN_LETTERS = 100  # of a line with a fault


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.replace("\u00a0", " "))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        for number, line in enumerate(lines := text.split("\n"), 1):
            unquoted = "".join(line.split('"')[::2]).partition("#")[0]
            if any(unicodedata.category(letter) in QUOTE_CATEGORIES for letter in unquoted):
                raise ValueError(f'line {number} has curly quotes: type straight ones (")') from None
        if place := re.search(r"at line (\d+)", str(error)):
            raise ValueError(f"{error}, in {lines[int(place[1]) - 1].strip()[:SHOWN_LETTERS]!r}. {SPELLING}") from None
        raise


@contextlib.contextmanager
def reading(path: Path) -> Iterator[dict[str, Any]]:
    """Gives the file's tables. A ValueError, there or in the block, becomes a message that names the file."""
    try:
        if path.stat().st_size > LARGEST_MB << 20:
            raise ValueError(f"it is over {LARGEST_MB} MB")
        yield _parsed(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {error}") from None


class NamedCameras:
    """The cameras that one file names."""

    def __init__(self, file: str, names: Iterable[str]) -> None:
        self._file, self._names = file, frozenset(names)

    def unknown(self, cameras: Collection[str]) -> dict[str, str | None]:
        """The names that are no camera's, each with the camera not named that it may be a slip for."""
        others = {camera.casefold(): camera for camera in cameras if camera not in self._names}
        near = {
            name: difflib.get_close_matches(name.casefold(), others, 1, MISSPELT_LIKENESS)
            for name in sorted(self._names.difference(cameras))
        }
        return {name: others[found[0]] if found else None for name, found in near.items()}

    def problem(self, name: str, meant: str | None) -> str:
        hint = f": did you mean {meant!r}?" if meant else ""
        return f"the {self._file} file names the camera {name!r}, which this site does not have{hint}"

    def check(self, cameras: Collection[str]) -> None:
        """For a run, which may be of only some of a site's cameras: just a name in the wrong case is surely a slip."""
        for name, meant in self.unknown(cameras).items():
            if meant and meant.casefold() == name.casefold():
                raise UserError(self.problem(name, meant))
            log.warning("%s", self.problem(name, meant))
