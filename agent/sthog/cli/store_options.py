"""Where the store is, for the commands that work on it."""

from sthog.cli.settings import setting
from sthog.service import state_home

DEFAULT_STORE = str(state_home() / "site.db")
store_option = setting(
    "--store", default=DEFAULT_STORE, metavar="FILE|URL", help="An SQLite file, or postgresql://USER@HOST/DATABASE."
)
