import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.secure import SecureSite
from tools.servers import program

ROOT = Path(__file__).parents[2]
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}


def run(*command, env=None, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=CLEAN | (env or {}), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("unit", ["sthog-agent@door.service", "sthog-matcher.service"])
def test_a_unit_verifies_and_is_locked_down(tmp_path, unit):
    text = (ROOT / "systemd" / unit.replace("door", "")).read_text()
    (tmp_path / unit).write_text(
        text.replace("/opt/sthog/bin/sthog", sys.executable)
    )  # it checks that the program exists
    run(program("systemd-analyze"), "verify", "--recursive-errors=no", tmp_path / unit)
    assert "exposure level" in run(
        program("systemd-analyze"), "security", "--offline=true", "--threshold=25", tmp_path / unit
    )


@pytest.mark.slow
@pytest.mark.parametrize("how", ["wheel", "git"])
def test_the_demo_works_when_installed_outside_the_checkout(tmp_path, how):
    shutil.copytree(ROOT, tmp_path / "clone", ignore=shutil.ignore_patterns(".venv*", ".git", ".*_cache"))
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run("git", *step.split(), cwd=tmp_path / "clone")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = (tmp_path / "venv/bin/pip", "-q")
    if how == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, tmp_path / "clone")
    wanted = (
        f"{next(tmp_path.glob('*.whl'))}[matcher]"
        if how == "wheel"
        else f"sthog[matcher] @ git+file://localhost{tmp_path}/clone"  # pip 23 wants a host
    )
    run(*pip, "install", "--no-compile", wanted)
    shutil.rmtree(tmp_path / "clone")
    assert "sthog found 5 people" in run(
        tmp_path / "venv/bin/sthog", "demo", "--attributes", "activity,posture", cwd=tmp_path
    )
    assert list(tmp_path.glob("venv/lib/*/site-packages/sthog/web/page/index.html"))


@pytest.mark.slow
def test_the_installer_installs_upgrades_and_removes_beside_the_systems_numpy(tmp_path):
    program("mosquitto")
    where = "import numpy; print(numpy.__file__)"
    system_numpy, site, root = run("/usr/bin/python3", "-c", where), SecureSite(tmp_path), tmp_path / "root"
    site.manage("add", "camera", "Front door")

    def install(*arguments):
        return run(ROOT / "tools/install.sh", *arguments, env={"DESTDIR": str(root)})

    assert "sthog-agent@front-door.service is set up" in install("agent", site.bundle("front-door"))
    settings, command = root / "etc/sthog/front-door/settings.env", root / "usr/local/bin/sthog"
    settings.write_text("STHOG_SOURCE=/dev/video2\n")
    install("agent", site.bundle("front-door"))
    assert (settings.read_text(), settings.parent.stat().st_mode & 0o777) == ("STHOG_SOURCE=/dev/video2\n", 0o700)
    assert run(root / "opt/sthog/bin/python", "-c", where) == system_numpy
    assert "One core holds" in run(command, "speed", "--seconds", 3)
    assert (
        "needs the extra named matcher"
        in subprocess.run([command, "demo"], env=CLEAN, capture_output=True, text=True).stderr
    )
    for arguments, kept in ((["remove"], True), (["remove", "--purge"], False)):
        install(*arguments)
        assert (settings.exists(), command.is_symlink(), list(root.rglob("*.service"))) == (kept, False, [])


def test_the_agents_unit_has_the_video_driver_loaded_before_its_devices_are_looked_up():
    """As systemd.resource-control(5) asks under DeviceAllow. videodev brings in the driver of char-media too."""
    lines = [line.partition("=") for line in (ROOT / "systemd/sthog-agent@.service").read_text().splitlines()]
    assert {key for key, _, value in lines if "modprobe@videodev.service" in value.split()} == {"Wants", "After"}
