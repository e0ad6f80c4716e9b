import importlib
import re
from pathlib import Path

import pytest

from sthog.cli.main import COMMANDS
from sthog.cli.settings import duration
from tests.support.commands import call, succeed

ROOT = Path(__file__).parents[2]


def test_all_faults_are_reported_at_once_each_with_its_variable():
    wrong = {
        "ROTATE": "45",
        "MASK": "0,0,9,9",
        "BROKER": "mqtt://broker.example",
        "RETENTION": "soon",
        "CAMERA": "a/b",
        "SORCE": "x",
    }
    done = call("agent", env={f"STHOG_{name}": value for name, value in wrong.items()})
    assert done.returncode == 2
    assert done.stderr.startswith("Error: 7 settings are wrong")
    assert all(f"STHOG_{name}" in done.stderr for name in wrong)
    assert "did you mean STHOG_SOURCE?" in done.stderr


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("30m", 1800), ("30 mins", 1800), ("1.5H", 5400), ("7 days", 604800)]
)
def test_durations_as_people_type_them(text, seconds):
    assert duration()(text) == seconds


@pytest.mark.parametrize("text", ["500ms", "1 month", "-5", "0", "1,5h", "nan"])
def test_other_durations_are_refused(text):
    with pytest.raises(Exception, match="must be a time"):
        duration()(text)


@pytest.mark.parametrize("daemon", ["agent", "matcher"])
def test_every_option_of_a_daemon_is_a_documented_variable_and_the_example_names_no_other(daemon):
    variables = {option.envvar for option in importlib.import_module(f"sthog.cli.{daemon}").command.params}
    assert variables <= set(re.findall(r"STHOG_\w+", (ROOT / "docs/settings.md").read_text()))
    assert set(re.findall(r"STHOG_\w+", (ROOT / f"systemd/{daemon}.env.example").read_text())) <= variables


def test_every_listed_command_exists():
    listed = succeed("--help")
    for name in COMMANDS:
        assert f"  {name} " in listed
        assert importlib.import_module(f"sthog.cli.{name}").command.help
