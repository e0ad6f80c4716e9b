"""The `sthog` command. Each subcommand is imported only when it is called, so that the agent starts quickly."""

import gc
import importlib
import logging
import os
import sys

import click

from sthog import __version__
from sthog.errors import DISK_FAULTS, UserError
from sthog.service import FewRepeats, exit_on_signals

COMMANDS = {
    "demo": "Render a three-camera site and run the whole system on it.",
    "run": "Run the whole system on this machine.",
    "agent": "The daemon beside a camera.",
    "matcher": "The daemon that decides who is who.",
    "watch": "Print a site's events as they come.",
    "find": "List one person's visits in a case, and hand them over.",
    "review": "Look through a case, with pictures, and correct it.",
    "report": "Count visitors, crossings, stays and routes.",
    "rank": "Rank one camera's sightings against another's.",
    "eval": "Measure accuracy on labelled footage.",
    "calibrate": "Learn a site's own metric.",
    "train": "Train the activity or posture model on your own clips.",
    "shots": "Cut a recording into shots and group them by what happens.",
    "site": "Make a site's credentials and broker configuration.",
    "doctor": "Find what is wrong with a camera's set-up.",
    "preview": "Check how a camera is aimed.",
    "speed": "Measure how many cameras this box holds.",
    "forget": "Erase a person, a camera or everything.",
    "move": "Move a site from SQLite to PostgreSQL.",
}
MOST_PIXELS = 8192 * 8192
MATCHER_LIBRARIES = {
    "amqtt",
    "fastapi",
    "jinja2",
    "matplotlib",
    "networkx",
    "prometheus_client",
    "scipy",
    "sklearn",
    "trame_client",
    "uvicorn",
    "xlsxwriter",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"sthog.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in MATCHER_LIBRARIES:
                raise
            raise click.ClickException("this needs the extra named matcher: pip install '.[matcher]'") from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def commands() -> None:
    """Follow pedestrians across cameras without moving pictures."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def main() -> None:
    # Pools of threads spin while they wait, and the work here comes in pieces too small to share.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    # OpenCV then refuses a huge picture by its header, and not after it has filled the memory.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MOST_PIXELS))
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(FewRepeats())
    logging.basicConfig(format="%(message)s", handlers=[handler])
    exit_on_signals()
    gc.disable()  # until the command is imported: that leaves no garbage, and need not be searched again
    try:
        commands()
    except OSError as error:
        if error.errno not in DISK_FAULTS:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries its buffer again at exit
        sys.exit(f"Error: {error.strerror}")
