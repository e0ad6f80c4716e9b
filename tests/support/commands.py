import logging
import os
import subprocess
import sys
from unittest import mock

from click.testing import CliRunner

from sthog.cli.main import commands


def call(*arguments, env=None, timeout=900, **options):
    command = [sys.executable, "-m", "sthog", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=timeout, **options
    )


def succeed(*arguments, **options):
    done = call(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(*arguments, **options):
    """The one line with which a command fails."""
    done = call(*arguments, **options)
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def invoke(*arguments, env=None):
    """A command in this process, which is far quicker for one that stops at its settings."""
    with mock.patch.dict(os.environ, env or {}), mock.patch.object(logging.getLogger("sthog"), "setLevel"):
        return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
