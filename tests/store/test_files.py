"""What is particular to a store in an SQLite file."""

import contextlib
import sqlite3
import time

import pytest

from sthog.matcher.core import Matcher, Settings
from sthog.store import schema
from sthog.store.database import StoreError
from sthog.store.opening import open_database
from sthog.store.site import Store
from tests.support.commands import invoke, refusal, succeed
from tools.crowd import Cameras
from tools.material import events_of


@pytest.fixture
def matcher(tmp_path):
    with contextlib.closing(open_database(str(tmp_path / "site.db"))) as database:
        yield Matcher(Store(database), Settings())


def on_disk(folder, arrival):
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    return any(
        data.content[place : place + 24] in content for data in arrival.report.cues.values() for place in (40, 150)
    )


@pytest.mark.parametrize("how", ["expiry", "forget"])
def test_erased_bytes_are_in_no_file(matcher, tmp_path, how):
    site = Cameras()
    old, recent = site.passes("door", 1, 0), site.passes("door", 2, 3000)
    matcher.process([old, recent], 3004)
    assert on_disk(tmp_path, old)
    if how == "expiry":
        matcher.store.expire(100, 0)
    else:
        assert succeed("forget", "--store", tmp_path / "site.db", "--person", 1) == "Erased 1 tracks.\n"
    assert (on_disk(tmp_path, old), on_disk(tmp_path, recent)) == (False, True)
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.iterdir())


def test_a_full_disk_fails_the_commit_and_nothing_is_lost_once_there_is_room(matcher):
    site, run = Cameras(), matcher.store.database.run
    first, second = site.passes("door", 1, 0), site.passes("hall", 1, 10)
    matcher.process([first], 4)
    run(f"PRAGMA max_page_count = {run('PRAGMA page_count')[0][0]}")
    with pytest.raises(StoreError, match="disk is full"):
        matcher.process([second], 14)
    run("PRAGMA max_page_count = 1000000")
    assert matcher.process([second], 14) == [None]
    assert [event.type for event in events_of(matcher)] == ["new", "left", "match", "left"]


def test_a_site_moves_to_postgresql_whole(matcher, tmp_path, postgres):
    site, url = Cameras(), postgres.new_database()
    first = site.passes("door", 1, 0)
    matcher.process([first, site.passes("hall", 1, 10)], 14)
    succeed("move", tmp_path / "site.db", url)
    assert "in use" in refusal("move", tmp_path / "site.db", url)
    with contextlib.closing(open_database(url)) as database:
        moved, later = (
            Matcher(Store(database), Settings()),
            [first, site.passes("yard", 1, 20), site.passes("yard", 2, 30)],
        )
        for each in (matcher, moved):
            each.process(later, 34)
        assert events_of(moved) == events_of(matcher)
        assert len(events_of(moved)) == 8


def test_forget_names_a_missing_or_foreign_store_and_makes_none(tmp_path):
    assert "there is no store" in refusal("forget", "--store", tmp_path / "none.db", "--everything")
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes").write_text("hello" * 100)
    assert "not a database" in refusal("forget", "--store", tmp_path / "notes", "--everything")


@pytest.mark.parametrize("table", ["notes", "schema_version"])
def test_another_programs_database_is_refused_untouched(tmp_path, table):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "other.db")) as other:
        other.execute(f"CREATE TABLE {table} (version)")
    before = path.read_bytes()
    assert "is not a store of sthog's" in invoke("forget", "--store", path, "--everything").stderr
    with pytest.raises(StoreError, match="is not a store"):
        open_database(str(path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_forget_makes_no_tables_in_an_unused_postgresql_database(postgres):
    url = postgres.new_database()
    for _ in range(2):
        assert "there is no store" in invoke("forget", "--store", url, "--everything").stderr


def test_a_store_cut_to_nothing_is_refused_and_its_log_is_kept(tmp_path):
    (tmp_path / "site.db").touch()
    (tmp_path / "site.db-wal").write_text("pages")
    with pytest.raises(StoreError, match="is empty"):
        open_database(str(tmp_path / "site.db"))
    assert (tmp_path / "site.db-wal").read_text() == "pages"


def test_a_new_store_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    def power_cut(_database):
        assert not (tmp_path / "site.db").exists()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, [power_cut]])
        open_database(str(tmp_path / "site.db"))
    open_database(str(tmp_path / "site.db")).close()
    assert [path.name for path in tmp_path.iterdir()] == ["site.db"]


def test_a_long_read_holds_up_no_expiry_and_the_bytes_go_once_it_ends(matcher, tmp_path):
    old = Cameras().passes("door", 1, 0)
    matcher.process([old], 4)
    with contextlib.closing(sqlite3.connect(tmp_path / "site.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM site").fetchall()
        began = time.monotonic()
        for _ in range(2):
            matcher.store.expire(100, 0)
        assert time.monotonic() - began < 4  # each used to wait 5 s
    matcher.store.expire(100, 0)
    assert not on_disk(tmp_path, old)
