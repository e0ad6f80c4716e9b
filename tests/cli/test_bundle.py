"""A bundle's settings are understood, or the start stops: by hand and under the units."""

import importlib
import os
import subprocess
from pathlib import Path
from unittest import mock

import click
import pytest

import sthog
from sthog.cli import agent
from sthog.cli.main import COMMANDS
from sthog.cli.settings import check_all
from sthog.ops import bundle
from sthog.video.view import parse_masks
from tests.support.commands import invoke

MASK = "0,0,.3,.5"
START = "STHOG_CAMERA=door\nSTHOG_SOURCE=missing.mp4\n"


@pytest.fixture(params=["by hand", "under the unit"])
def settings(request, tmp_path):
    """Writes settings.env, and gives the environment in which the agent finds it."""

    def write(text):
        unit = request.param == "under the unit"
        (tmp_path / ("bundle_" * unit + "settings.env")).write_bytes(text.encode())
        return {"STHOG_BUNDLE": str(tmp_path)} | ({"CREDENTIALS_DIRECTORY": str(tmp_path)} if unit else {})

    return write


def options_in(environment):
    with mock.patch.dict(os.environ, environment), agent.command.make_context("agent", []) as context:
        check_all()
        return context.params


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        (f'STHOG_MASK="{MASK}\nSTHOG_SOURCE_USER="viewer"', "line 3: a quote is not closed"),
        (f"STHOG_MASK: {MASK}", "line 3: must be NAME=VALUE"),
        ("STHOG_MASK", "line 3: must be NAME=VALUE"),
        (f"STHOG_BLANK={MASK}", "line 3: STHOG_BLANK is no setting"),
        ("\n# a note\nSTHOG_KEEP_FOR=5m", "line 5: STHOG_KEEP_FOR is no setting"),
        (f"STHOG_MASK={MASK}\nSTHOG_MASK=.5,.5,.1,.1", "line 4: STHOG_MASK is already set on line 3"),
        (f"MASK={MASK}", "line 3: MASK is no setting; did you mean STHOG_MASK?"),
        (f"SHTOG_MASK={MASK}", "line 3: SHTOG_MASK is no setting; did you mean STHOG_MASK?"),
        (f"sthog_mask={MASK}", "line 3: sthog_mask is no setting; did you mean STHOG_MASK?"),
        ("STHOG_SOURCE_USER=\u201cviewer\u201d", "line 3: has curly quotes"),
        (f"STHOG_MASK={MASK};\n.5,.5,.1,.1", "line 4: must be NAME=VALUE"),
    ],
)
def test_a_line_that_is_not_understood_stops_the_start_and_is_named(settings, lines, fault):
    done = invoke("agent", env=settings(START + lines))
    assert done.exit_code == 2
    assert f"settings.env, {fault}" in done.stderr


def test_a_refused_line_is_not_shown_since_it_may_hold_a_password(settings):
    done = invoke("agent", env=settings('STHOG_SOURCE="rtsp://me:hunter2@cam\nrtsp://me:hunter2@cam?a=b'))
    assert (done.exit_code, "hunter2" in done.output) == (2, False)


@pytest.mark.parametrize(
    "line",
    [
        f"\ufeffSTHOG_MASK={MASK}\r\n",
        f'  STHOG_MASK = "{MASK}" \r\n\r\n',
        f"export STHOG_MASK='{MASK}'\n",
        f"; the neighbour's\nSTHOG_MASK=\u00a0{MASK}  # garden\nLIBCAMERA_LOG_LEVELS=2\nSTHOG_GONE_AFTER=1m\n",
    ],
)
def test_files_as_people_save_them_give_the_clean_result(settings, line):
    assert options_in(settings(line + START))["mask"] == parse_masks(MASK)


def test_under_the_unit_our_reading_of_the_file_counts_and_by_hand_the_environment_does(settings):
    environment = settings(f"{START}STHOG_ROTATE=90") | {"STHOG_ROTATE": "180"}
    assert options_in(environment)["rotate"] == (90 if "CREDENTIALS_DIRECTORY" in environment else 180)


def test_the_known_names_are_those_of_all_commands():
    def variables(command):
        inner = command.commands.values() if isinstance(command, click.Group) else ()
        return {option.envvar for option in command.params if option.envvar}.union(*map(variables, inner))

    commands = (importlib.import_module(f"sthog.cli.{name}").command for name in COMMANDS)
    assert set().union(*map(variables, commands)) == bundle.SETTINGS


def test_the_library_refuses_a_spoiled_bundle_too(tmp_path):
    (tmp_path / "site.env").write_text('STHOG_BROKER=mqtt://127.0.0.1:1\nSTHOG_SITE="home\n')
    with pytest.raises(sthog.UserError, match="line 2"):
        sthog.subscribe(bundle=tmp_path)


@pytest.mark.parametrize("command", [["run", "door=missing.mp4"], ["shots", "missing.mp4"], ["speed", "missing.mp4"]])
@pytest.mark.parametrize(("name", "value"), [("STHOG_MASK", MASK), ("STHOG_ROTATE", "90")])
def test_a_command_that_would_ignore_a_mask_or_rotation_refuses_it(command, name, value):
    done = invoke(*command, env={name: value})
    assert done.exit_code == 2
    assert f"{name}: has no effect on `sthog {command[0]}`" in done.stderr


def test_doctor_names_a_symbolic_link_which_the_unit_would_not_get(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "source-password").symlink_to("secret")
    (tmp_path / "settings.env").write_text(f"{START}STHOG_BROKER=mqtt://127.0.0.1:1")
    assert "source-password is a symbolic link" in invoke("doctor", "--bundle", tmp_path).stdout


def test_a_unit_that_was_not_given_its_settings_does_not_start_unchecked(tmp_path):
    environment = dict(line.split("=") for line in START.split())
    done = invoke("agent", env=environment | dict.fromkeys(["STHOG_BUNDLE", "CREDENTIALS_DIRECTORY"], str(tmp_path)))
    assert (done.exit_code, "symbolic link" in done.stderr) == (2, True)


def test_the_installer_copies_what_a_link_leads_to_and_names_one_that_it_cannot_mend(tmp_path):
    def install(folder):
        command = [Path(__file__).parents[2] / "tools/install.sh", "agent", folder]
        environment = os.environ | {"DESTDIR": str(tmp_path), "PYTHON": "/bin/true"}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    # The program itself is installed by the slow tests.
    (tmp_path / "opt/sthog/bin").mkdir(parents=True)
    (tmp_path / "opt/sthog/bin/python").symlink_to("/bin/true")
    (door := tmp_path / "door").mkdir()
    (door / "site.env").write_text("STHOG_CAMERA=door\n")
    (door / "source-password").symlink_to(tmp_path / "secret")
    assert "source-password is a symbolic link" in install(door).stderr
    (tmp_path / "secret").write_text("hunter2")
    assert install(door).returncode == 0
    installed = tmp_path / "etc/sthog/door"
    assert (installed / "source-password").read_text() == "hunter2"
    (installed / "source-ca.pem").symlink_to(tmp_path / "secret")
    for folder in (door, installed):
        assert "source-ca.pem is a symbolic link" in install(folder).stderr
