"""The operator's own account of which cameras connect, read from a TOML file."""

import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from sthog.errors import UserError
from sthog.identity.topology import GivenLink
from sthog.wire.topics import checked_name


class LinksFile(Struct, forbid_unknown_fields=True):
    link: list[GivenLink]


def read_links(path: Path) -> dict[frozenset[str], GivenLink]:
    links: dict[frozenset[str], GivenLink] = {}
    try:
        for link in msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), LinksFile, strict=False).link:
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
