"""The operator's own account of which cameras connect, read from a TOML file."""

from pathlib import Path

import msgspec
from msgspec import Struct

from sthog.identity.topology import GivenLink
from sthog.matcher.site_files import reading
from sthog.wire.topics import checked_name


class LinksFile(Struct, forbid_unknown_fields=True):
    link: list[GivenLink] = []


def read_links(path: Path) -> dict[frozenset[str], GivenLink]:
    links: dict[frozenset[str], GivenLink] = {}
    with reading(path) as tables:
        for link in msgspec.convert(tables, LinksFile, strict=False).link:
            pair, names = frozenset(checked_name(name.strip()) for name in link.between), " and ".join(link.between)
            if pair in links:
                raise ValueError(f"the link between {names} is given twice")
            if not link.overlap and (not link.seconds or link.seconds[0] > link.seconds[1]):
                raise ValueError(f"the link between {names} needs `seconds = [quickest, slowest]` or `overlap = true`")
            links[pair] = link
    return links
