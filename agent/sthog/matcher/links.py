"""The operator's own account of which cameras connect, read from a TOML file."""

import difflib
import logging
import tomllib
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from sthog.errors import UserError
from sthog.identity.topology import GivenLink
from sthog.wire.topics import checked_name

log = logging.getLogger(__name__)
QUOTE_CATEGORIES = ("Pi", "Pf")
MISSPELT_LIKENESS = 0.8  # as difflib measures it


class LinksFile(Struct, forbid_unknown_fields=True):
    link: list[GivenLink] = []


def _parsed(text: str) -> LinksFile:
    try:
        return msgspec.convert(tomllib.loads(text.replace("\u00a0", " ")), LinksFile, strict=False)
    except tomllib.TOMLDecodeError:
        for number, line in enumerate(text.split("\n"), 1):
            if any(unicodedata.category(letter) in QUOTE_CATEGORIES for letter in line.partition("#")[0]):
                raise ValueError(f'line {number} has curly quotes: type straight ones (")') from None
        raise


def read_links(path: Path) -> dict[frozenset[str], GivenLink]:
    links: dict[frozenset[str], GivenLink] = {}
    try:
        for link in _parsed(path.read_text("utf-8-sig")).link:
            pair, names = frozenset(checked_name(name.strip()) for name in link.between), " and ".join(link.between)
            if pair in links:
                raise ValueError(f"the link between {names} is given twice")
            if not link.overlap and (not link.seconds or link.seconds[0] > link.seconds[1]):
                raise ValueError(f"the link between {names} needs `seconds = [quickest, slowest]` or `overlap = true`")
            links[pair] = link
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {error}") from None
    return links


def unknown_cameras(links: Iterable[frozenset[str]], cameras: Collection[str]) -> dict[str, str | None]:
    """The names in the links that are no camera's, each with the unlinked camera that it may be a slip for."""
    named = frozenset[str]().union(*links)
    unlinked = {camera.casefold(): camera for camera in cameras if camera not in named}
    near = {
        name: difflib.get_close_matches(name.casefold(), unlinked, 1, MISSPELT_LIKENESS)
        for name in sorted(named.difference(cameras))
    }
    return {name: unlinked[found[0]] if found else None for name, found in near.items()}


def link_problem(name: str, meant: str | None) -> str:
    hint = f": did you mean {meant!r}?" if meant else ""
    return f"the links file names the camera {name!r}, which this site does not have{hint}"


def check_cameras(links: Iterable[frozenset[str]], cameras: Collection[str]) -> None:
    """For a run, which may be of only some of a site's cameras: just a name in the wrong case is surely a slip."""
    for name, meant in unknown_cameras(links, cameras).items():
        if meant and meant.casefold() == name.casefold():
            raise UserError(link_problem(name, meant))
        log.warning("%s", link_problem(name, meant))
