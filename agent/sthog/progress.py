"""A progress bar that shows only on a terminal, and leaves nothing behind."""

import threading
from typing import Any

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        quiet: dict[str, Any] = {"leave": False, "disable": None}
        super().__init__(*arguments, **quiet | options)


# tqdm's own lock spans processes, which from Python 3.14 starts a helper process for every command.
Progress.set_lock(threading.RLock())
