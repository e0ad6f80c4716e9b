"""The topic tree. docs/mqtt.md gives each topic's payload."""

import unicodedata
from dataclasses import dataclass

from sthog.errors import UserError

LONGEST_NAME = 48
NAME_RULE = f"1 to {LONGEST_NAME} letters, digits, spaces, '-', '_' or '.', starting and ending with a letter or digit"


class BadNameError(ValueError, UserError):
    pass


def checked_name(name: str) -> str:
    """A camera's, site's or subscriber's name, which must be harmless in a topic, a file name and a spreadsheet."""
    name = unicodedata.normalize("NFC", name)
    kinds = [unicodedata.category(letter)[0] for letter in name[: LONGEST_NAME + 1]]
    inside = all(kind in "LNM" or letter in " -_." for letter, kind in zip(name, kinds, strict=False))
    if not (0 < len(name) <= LONGEST_NAME and inside and kinds[0] in "LN" and kinds[-1] in "LNM"):
        raise BadNameError(f"{name[:60]!r} is not a usable name: it must be {NAME_RULE}")
    return name


@dataclass(frozen=True)
class Topics:
    site: str

    def camera(self, camera: str, leaf: str) -> str:
        """`leaf` is packets, acks, status, health or event."""
        return f"sthog/{self.site}/cameras/{camera}/{leaf}"

    def matcher(self, leaf: str) -> str:
        return f"sthog/{self.site}/matcher/{leaf}"

    def event(self, kind: str) -> str:
        return f"sthog/{self.site}/events/{kind}"

    @staticmethod
    def camera_and_leaf(topic: str) -> tuple[str, str] | None:
        parts = topic.split("/")
        return (parts[3], parts[4]) if len(parts) == 5 and parts[2] == "cameras" else None
