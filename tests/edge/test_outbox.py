import errno
import os
from pathlib import Path

import pytest

from sthog.edge import outbox as module
from sthog.edge.outbox import BLOCK, WINDOW, Outbox
from sthog.errors import UserError
from sthog.wire.packet import HEADER


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


def sent(outbox):
    return [(HEADER.unpack_from(payload)[3], payload[HEADER.size :]) for payload in outbox.due()]


def test_a_healthy_link_writes_nothing(tmp_path, clock):
    outbox, before = Outbox(tmp_path, clock=clock), tmp_path.stat().st_mtime_ns
    for sequence in range(1000):
        outbox.put(1, sequence, clock.now, b"x")
        clock.now += 1.2
        outbox.tend()
        outbox.remove((1, sequence))
    assert tmp_path.stat().st_mtime_ns == before


def test_a_packet_is_on_disk_within_2_s_and_survives_a_kill_with_its_age(tmp_path, clock):
    outbox = Outbox(tmp_path, clock=clock)
    outbox.put(1, 1, clock.now, b"first")
    clock.now += 1.9
    outbox.tend()
    os.close(outbox._lock)
    clock.now += 50
    (payload,) = Outbox(tmp_path, clock=clock).due()
    assert payload.endswith(b"first")
    assert HEADER.unpack_from(payload)[2:5] == (1, 1, pytest.approx(51.9))


def test_a_packet_is_sent_again_until_acknowledged(clock):
    outbox = Outbox(clock=clock)
    outbox.put(1, 1, 0, b"a")
    assert (sent(outbox), sent(outbox)) == ([(1, b"a")], [])
    clock.now += 4
    assert sent(outbox) == [(1, b"a")]
    outbox.remove((1, 1))
    clock.now += 4
    assert sent(outbox) == []


def test_progress_stops_at_the_first_packet_not_yet_sent(clock):
    outbox = Outbox(clock=clock)
    for sequence in range(1, 50):
        outbox.put(1, sequence, sequence / 2, b"a")
    assert len(sent(outbox)) == WINDOW
    assert outbox.progress(1) == (WINDOW, (WINDOW + 1) / 2)


def test_a_long_outage_keeps_the_newest_within_the_size_and_counts_the_rest(tmp_path, clock):
    outbox = Outbox(tmp_path, most_bytes=10 * BLOCK, clock=clock)
    for sequence in range(100):
        outbox.put(1, sequence, 0, bytes(3000))
        clock.now += 2
        outbox.tend()
    assert (outbox.dropped, len(list(tmp_path.iterdir()))) == (90, 10)
    assert [sequence for sequence, _ in sent(outbox)] == list(range(90, 100))


def test_expiry_erases_the_file(tmp_path, clock):
    outbox = Outbox(tmp_path, retention_s=60, clock=clock)
    outbox.put(1, 1, 0, b"a")
    for step, files in ((59, 1), (2, 0)):
        clock.now += step
        outbox.tend()
        assert len(list(tmp_path.iterdir())) == files


def test_a_file_torn_by_a_power_cut_is_dropped_and_the_rest_kept(tmp_path, clock):
    outbox = Outbox(tmp_path, clock=clock)
    for sequence in (1, 2, 3):
        outbox.put(1, sequence, 0, b"content")
    outbox.close()
    first, second, _ = sorted(tmp_path.iterdir())
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:-2])
    reopened = Outbox(tmp_path, clock=clock)
    assert (sent(reopened), reopened.dropped) == ([(3, b"content")], 2)


def test_version_1_files_open_after_a_reboot_and_age_by_the_wall_clock(tmp_path, clock, monkeypatch):
    stored = "01 0000000000000001 00000002" + " 00" * 16 + " 40c3880000000000 41d0000000000000 e8b7be43 61"
    (tmp_path / "0000000000000001-0000000002.packet").write_bytes(bytes.fromhex(stored))
    monkeypatch.setattr(module.time, "time", lambda: 2**30 + 500)
    (payload,) = Outbox(tmp_path, clock=clock).due()
    assert HEADER.unpack_from(payload)[2:5] == (1, 2, 500)


def test_a_full_disk_keeps_the_packet_in_memory_and_says_so(tmp_path, clock):
    outbox = Outbox(tmp_path, clock=clock)
    outbox.put(1, 1, 0, b"a")
    (tmp_path / "0000000000000001-0000000001.packet").symlink_to("/dev/full")
    clock.now += 2
    outbox.tend()
    assert "No space left" in outbox.problems[0]
    assert sent(outbox) == [(1, b"a")]


def test_two_agents_cannot_share_a_folder(tmp_path):
    Outbox(tmp_path)
    with pytest.raises(UserError, match="another agent"):
        Outbox(tmp_path)


def test_a_file_with_a_spoiled_first_byte_is_set_aside_reported_and_erased_in_time(tmp_path, clock):
    outbox = Outbox(tmp_path, clock=clock)
    for sequence in (1, 2):
        outbox.put(1, sequence, 0, b"content")
    outbox.close()
    first = min(tmp_path.iterdir())
    first.write_bytes(b"\xfe" + first.read_bytes()[1:])
    reopened = Outbox(tmp_path, retention_s=60, clock=clock)
    reopened.tend()
    assert (sent(reopened), first.exists()) == ([(2, b"content")], True)
    assert first.name in reopened.problems[0]
    clock.now += 61
    reopened.tend()
    assert (reopened.problems, list(tmp_path.iterdir())) == ([], [])


def turn_read_only(patch):
    """As Linux does it: even deleting a file that is not there fails."""

    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    patch.setattr(Path, "unlink", refuse)
    patch.setattr(os, "mkdir", refuse)
    patch.setattr(module, "open", refuse, raising=False)


def test_on_a_card_that_turns_read_only_it_goes_on_in_memory_and_erases_once_it_can(tmp_path, clock, monkeypatch):
    outbox = Outbox(tmp_path, clock=clock)
    outbox.put(1, 1, 0, b"a")
    outbox.tend(spill_after=0)
    with monkeypatch.context() as patch:
        turn_read_only(patch)
        outbox.put(1, 2, 0, b"b")
        outbox.tend(spill_after=0)
        assert sent(outbox) == [(1, b"a"), (2, b"b")]
        assert outbox.remove((1, 1)) and outbox.remove((1, 2))
        outbox.tend()
        assert "Read-only" in outbox.problems[0]
    outbox.tend()
    assert list(tmp_path.iterdir()) == []


def test_it_starts_on_a_read_only_card(tmp_path, clock, monkeypatch):
    (tmp_path / "torn.packet").touch()
    turn_read_only(monkeypatch)
    for folder in (tmp_path, tmp_path / "new"):
        outbox = Outbox(folder, clock=clock)
        outbox.put(1, 1, 0, b"a")
        outbox.tend(spill_after=0)
        assert (sent(outbox), "in memory" in outbox.problems[0]) == ([(1, b"a")], True)
