"""Lengths of time as people write them."""

import math
import re

DAY_S = 86400
UNITS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
UNITS |= {"d": DAY_S, "day": DAY_S}
LONGEST_S = 366 * DAY_S


def parse_duration(text: str, least: float = 1, most: float = LONGEST_S) -> float:
    """In seconds. Raises ValueError with the reason."""
    found = re.fullmatch(r"(\d+(?:\.\d*)?) *([a-z]*?)s?", text.lower())
    seconds = float(found[1]) * UNITS.get(found[2], math.nan) if found and not text.endswith("ms") else math.nan
    if not least <= seconds <= most:
        raise ValueError(
            f"{text!r} must be a time such as 90s, 30m, 12h or 7d, from {least:g} s to {most / DAY_S:g} days"
        )
    return seconds
