"""A member's bundle: its credentials, and its settings, of which every line is understood or refused."""

import difflib
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from dotenv.parser import parse_stream

from sthog.errors import UserError

PREFIX = "STHOG_"
# Listed, since an agent's box cannot import the matcher's commands. A test holds it to their options.
NAMES = """
    ACTIVITY_MODEL ATTRIBUTES BROKER BROKER_PASSWORD_FILE BUNDLE CA CALIBRATION CAMERA CERTIFICATE CUES DETECTOR
    EMBEDDER EMPTY_AFTER EVENTS_BROKER EVENTS_CA EVENTS_PASSWORD_FILE EVENTS_PLAIN_TEXT EVENT_RETENTION FPS GONE_AFTER
    HOME_ASSISTANT HTTP HTTP_CERTIFICATE HTTP_PASSWORD_FILE LINKS MASK OUTBOX_MB POSTURE_MODEL RECORDER_LINKS
    RETENTION ROTATE SITE SITE_FOLDER SIZE SOURCE SOURCE_CA SOURCE_PASSWORD_FILE SOURCE_USER STATE STORE
    SUPPRESS_BACKGROUND TIMEZONE TOTALS_RETENTION VIEW ZONES
"""
SETTINGS = frozenset(PREFIX + name for name in NAMES.split())
MISSPELT_LIKENESS = 0.85  # as difflib measures it
CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")


class BundleError(UserError):
    """The lines of a bundle's settings that are not understood."""

    def __init__(self, faults: list[str]) -> None:
        super().__init__("; ".join(faults))
        self.faults = faults


class Bundle:
    """A folder from `sthog site`, or the copy of one that systemd gives a unit as its credentials."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.from_systemd = str(folder) == os.environ.get("CREDENTIALS_DIRECTORY")

    def file(self, name: str) -> Path | None:
        paths = (self.folder / name, self.folder / f"bundle_{name}")  # LoadCredential puts its id before each name
        return next((path for path in paths if path.exists()), None)

    def symbolic_links(self) -> list[Path]:
        """LoadCredential passes over these."""
        return sorted(path for path in self.folder.iterdir() if path.is_symlink())

    def settings(self) -> dict[str, str]:
        """Those of site.env, and over them those of settings.env."""
        values: dict[str, str] = {}
        faults: list[str] = []
        for path in filter(None, map(self.file, ("site.env", "settings.env"))):
            values |= _read_settings(path, faults)
        if self.from_systemd and not self.file("settings.env"):
            faults.append("the unit was not given settings.env, which must be a file and not a symbolic link")
        if faults:
            raise BundleError(faults)
        return values


def meant_setting(name: str, among: Iterable[str] = SETTINGS) -> str | None:
    """The setting that a name is probably a slip for."""
    head, _, rest = name.upper().partition("_")
    prefixed = difflib.get_close_matches(f"{head}_", [PREFIX], cutoff=0.8)
    stems = [setting.removeprefix(PREFIX) for setting in among]
    near = difflib.get_close_matches(rest if prefixed else name.upper(), stems, 1, MISSPELT_LIKENESS)
    return PREFIX + near[0] if near else None


def _read_settings(path: Path, faults: list[str]) -> dict[str, str]:
    """A fault never quotes its line, which may hold a password."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeError:
        faults.append(f"{path} is not UTF-8 text")
        return {}
    values: dict[str, str] = {}
    set_on_line: dict[str, int] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("#", ";")):
            continue
        try:
            name, value = _assignment(line)
            if set_on_line.setdefault(name, number) != number:
                raise ValueError(f"{name} is already set on line {set_on_line[name]}")
        except ValueError as error:
            faults.append(f"{path}, line {number}: {error}")
        else:
            values[name] = value
    return {name: value for name, value in values.items() if name in SETTINGS}


def _assignment(line: str) -> tuple[str, str]:
    """Each line is read alone, so that an open quote cannot swallow the next."""
    if not re.match(r"(export\s+)?[A-Za-z_]\w*\s*=", line, re.UNICODE):
        raise ValueError("must be NAME=VALUE, on one line")
    name, value, *_ = next(parse_stream(io.StringIO(line)))
    if name is None or value is None:
        raise ValueError("a quote is not closed, or something follows it")
    if value.startswith(CURLY_QUOTES) or value.endswith(CURLY_QUOTES):
        raise ValueError('has curly quotes: type straight ones (") or none')
    if name not in SETTINGS and ((meant := meant_setting(name)) or PREFIX[:-1] in name.upper()):
        raise ValueError(f"{name} is no setting" + (f"; did you mean {meant}?" if meant else ""))
    return name, value
