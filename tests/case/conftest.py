import shutil

import pytest

from tests.support.commands import call
from tests.support.exports import export_site


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """A folder with the exports, `case.db` and `tracks`, and what the run that made those two said."""
    folder = export_site(tmp_path_factory.mktemp("exports"))
    options = ["--timezone", "Europe/Berlin", "--mask", "hall=0,0,1,0.1", "--tracks", "tracks", "--json"]
    done = call("run", "door=door", "hall=hall", "--store", "case.db", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.fixture
def case(first_run, tmp_path):
    """A copy of the store, which names the recordings where they are."""
    return shutil.copy(first_run[0] / "case.db", tmp_path)
