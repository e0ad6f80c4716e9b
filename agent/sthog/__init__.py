"""Follow pedestrians across cameras without moving pictures. docs/library.md describes these names.

Each is loaded on first use, so that `import sthog` costs nothing and an agent needs none of the matcher's libraries.
"""

import importlib
import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sthog.errors import UserError as UserError
    from sthog.library.agent import Agent as Agent
    from sthog.library.matcher import Matcher as Matcher
    from sthog.library.running import run as run
    from sthog.library.sequences import phase_distance as phase_distance
    from sthog.library.sequences import sequence as sequence
    from sthog.library.subscribing import subscribe as subscribe
    from sthog.wire.events import Event as Event
    from sthog.wire.packet import RefusedError as RefusedError
    from sthog.wire.subscription import Events as Events

__version__ = "0.2.0"
_HOMES = {
    "Agent": "library.agent",
    "Event": "wire.events",
    "Events": "wire.subscription",
    "Matcher": "library.matcher",
    "RefusedError": "wire.packet",
    "UserError": "errors",
    "phase_distance": "library.sequences",
    "run": "library.running",
    "sequence": "library.sequences",
    "subscribe": "library.subscribing",
}
logging.getLogger(__name__).addHandler(logging.NullHandler())  # or Python would print our warnings

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sthog' has no attribute {name!r}")
        return getattr(importlib.import_module(f"sthog.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
