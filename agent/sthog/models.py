"""Where the project's own weights are."""

from importlib.resources import files
from pathlib import Path


def builtin(name: str) -> Path:
    return Path(str(files("sthog_models") / name))
