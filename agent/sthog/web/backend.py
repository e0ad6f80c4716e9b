"""What the page needs of whatever stands behind it: a running matcher, or a case."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar
from zoneinfo import ZoneInfo

import msgspec

from sthog.localtime import site_timezone
from sthog.matcher.core import Matcher
from sthog.matcher.daemon import MatcherService

T = TypeVar("T")


class Backend(Protocol):
    matcher: Matcher

    def ask(self, work: Callable[[], T]) -> T:
        """Do this where the matcher may be used, one at a time."""

    def now(self) -> float: ...

    def skew(self) -> float: ...


def timezone_of(backend: Backend) -> ZoneInfo:
    return backend.matcher.settings.timezone or site_timezone()


def state_of(backend: Backend) -> dict[str, Any]:
    """The site's name and health. A case has no health."""
    if not isinstance(backend, MatcherService):
        return {"site": "", "matcher": None, "cameras": []}
    return {
        "site": backend.topics.site,
        "matcher": msgspec.to_builtins(backend.health),
        "cameras": msgspec.to_builtins(sorted(backend.roster.cameras.values(), key=lambda camera: camera.name)),
    }
