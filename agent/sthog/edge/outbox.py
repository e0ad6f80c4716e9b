"""Packets that the matcher has not yet acknowledged. They touch the disk only when it is slow to."""

import contextlib
import fcntl
import logging
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sthog.errors import DISK_FAULTS, UserError
from sthog.service import boot_time, kernel_boot
from sthog.wire.packet import seal

log = logging.getLogger(__name__)
SPILL_S = 1.6  # longer than a healthy matcher takes, shorter than the 2 s that a power cut may cost
RESEND_S = 3.0
WINDOW = 32  # packets on their way at once
BLOCK = 4096  # what the smallest file takes on disk
NAMED_FILES = 3  # in a health message
FILE_VERSION = 1
FILE_HEADER = struct.Struct(">BQI16sddI")  # version, boot, sequence, kernel boot id, boot time, wall time, CRC-32


@dataclass(slots=True)
class Entry:
    """One waiting packet."""

    time: float  # the packet's own
    captured: float  # on this machine's boot clock
    size: int
    body: bytes | None  # None once it is on disk
    sent: float | None = None


class Outbox:
    """The waiting packets, oldest first. With no folder they are kept in memory only."""

    def __init__(
        self,
        folder: Path | None = None,
        most_bytes: int = 64 << 20,
        retention_s: float = 3600,
        clock: Callable[[], float] = boot_time,
    ) -> None:
        self.dropped = 0
        self.bytes = 0
        self._entries: dict[tuple[int, int], Entry] = {}
        self._fresh: dict[tuple[int, int], Entry] = {}  # those not on disk
        self._folder, self._most_bytes, self._retention_s, self._clock = folder, most_bytes, retention_s, clock
        self._lock: int | None = None
        self._write_fault: str | None = None
        self._erase_fault: str | None = None
        self._aside: dict[Path, float] = {}  # files that cannot be read, with when they expire
        self._unerased: list[Path] = []
        if folder:
            self._kernel_boot = kernel_boot()
            self._open(folder)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def problems(self) -> list[str]:
        aside = ", ".join(path.name for path in list(self._aside)[:NAMED_FILES])
        faults = {
            "cannot write the outbox, so waiting packets are in memory only": self._write_fault,
            "cannot erase packets from the outbox": self._erase_fault,
            "outbox files that are damaged or from a newer release were set aside": aside,
        }
        return [f"{problem}: {detail}" for problem, detail in faults.items() if detail]

    def _open(self, folder: Path) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another agent is using the outbox in {folder}") from None
        except OSError as error:
            if error.errno not in DISK_FAULTS:
                raise UserError(f"cannot keep an outbox in {folder}: {error.strerror}") from None
            self._folder, self._write_fault = None, error.strerror
            return
        found = []
        for path in folder.glob("*.packet"):
            try:
                content = path.read_bytes()
            except OSError:
                self._set_aside(path)
                continue
            header, body = content[: FILE_HEADER.size].ljust(FILE_HEADER.size, b"\0"), content[FILE_HEADER.size :]
            version, boot, sequence, written_in, captured, wall, checksum = FILE_HEADER.unpack(header)
            if version > FILE_VERSION:
                self._set_aside(path)
                continue
            if not body or zlib.crc32(body) != checksum or path != self._path((boot, sequence)):
                log.warning("dropping %s, which was not written whole", path)
                self.dropped += 1
                self._erase(path)
                continue
            if written_in != self._kernel_boot:  # only the wall clock spans a reboot
                captured = min(self._clock() - (time.time() - wall), 0)
            found.append((captured, (boot, sequence), len(body)))
        for captured, key, size in sorted(found):
            self._add(key, Entry(0, captured, size, None))

    def _set_aside(self, path: Path) -> None:
        """The release that wrote it may come back and send it, but it must not outlive the retention time."""
        log.warning("setting aside %s, which is damaged or from a newer release", path)
        age = 0.0
        with contextlib.suppress(OSError):
            age = max(time.time() - path.stat().st_mtime, 0)
        self._aside[path] = self._clock() + self._retention_s - age

    def _erase(self, *paths: Path) -> None:
        """These, and those that the disk has refused before."""
        self._unerased += paths
        try:
            while self._unerased:
                self._unerased[-1].unlink(missing_ok=True)
                self._unerased.pop()
            self._erase_fault = None
        except OSError as error:
            self._erase_fault = error.strerror

    def _path(self, key: tuple[int, int]) -> Path:
        assert self._folder
        return self._folder / f"{key[0]:016x}-{key[1]:010d}.packet"

    def _add(self, key: tuple[int, int], entry: Entry) -> None:
        entry.size = -(-(entry.size + FILE_HEADER.size) // BLOCK) * BLOCK
        self._entries[key] = entry
        self.bytes += entry.size
        while self.bytes > self._most_bytes:
            self._drop(next(iter(self._entries)), "the outbox is full")

    def put(self, boot: int, sequence: int, packet_time: float, body: bytes) -> None:
        entry = self._fresh[boot, sequence] = Entry(packet_time, self._clock(), len(body), body)
        self._add((boot, sequence), entry)

    def remove(self, key: tuple[int, int]) -> bool:
        entry = self._entries.pop(key, None)
        if entry:
            self.bytes -= entry.size
            if not self._fresh.pop(key, None):
                self._erase(self._path(key))
        return entry is not None

    def _drop(self, key: tuple[int, int], why: str) -> None:
        log.warning("dropping the oldest packet: %s", why)
        self.dropped += 1
        self.remove(key)

    def tend(self, spill_after: float = SPILL_S) -> None:
        """Erase what has expired, and save what has waited too long."""
        now = self._clock()
        self._erase(*(path for path, expiry in self._aside.items() if expiry < now))
        self._aside = {path: expiry for path, expiry in self._aside.items() if expiry >= now}
        while self._entries and now - (oldest := next(iter(self._entries.items())))[1].captured > self._retention_s:
            self._drop(oldest[0], "it is older than the retention time")
        while (
            self._folder
            and self._fresh
            and now - (oldest := next(iter(self._fresh.items())))[1].captured >= spill_after
        ):
            try:
                self._spill(*oldest)
                self._write_fault = None
            except OSError as error:
                self._write_fault = error.strerror
                with contextlib.suppress(OSError):  # a read-only disk, on which no file was made
                    self._path(oldest[0]).unlink(missing_ok=True)
                break

    def _spill(self, key: tuple[int, int], entry: Entry) -> None:
        assert entry.body is not None and self._lock is not None
        wall = time.time() - (self._clock() - entry.captured)
        header = FILE_HEADER.pack(FILE_VERSION, *key, self._kernel_boot, entry.captured, wall, zlib.crc32(entry.body))
        with open(self._path(key), "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(header + entry.body)
            file.flush()
            os.fsync(file.fileno())
        os.fsync(self._lock)  # the folder, or the file's name may not survive a power cut
        entry.body = None
        del self._fresh[key]

    def due(self) -> Iterator[bytes]:
        """The packets to send now, oldest first: new ones, and those whose acknowledgement is overdue."""
        now = self._clock()
        for (key, entry), _ in list(zip(self._entries.items(), range(WINDOW), strict=False)):
            if entry.sent is None or now - entry.sent > RESEND_S:
                try:
                    body = entry.body or self._path(key).read_bytes()[FILE_HEADER.size :]
                except OSError as error:
                    self._drop(key, f"its file cannot be read: {error.strerror}")
                    continue
                entry.sent = now
                yield seal(*key, now - entry.captured, body)

    def send_again(self) -> None:
        for entry, _ in zip(self._entries.values(), range(WINDOW), strict=False):
            entry.sent = None

    def progress(self, boot: int) -> tuple[int, float]:
        """For this boot: the last sequence number on its way, and the time of the first packet that is not."""
        last = 0
        for (entry_boot, sequence), entry in self._entries.items():
            if entry.sent is None:
                return last, entry.time
            last = sequence if entry_boot == boot else last
        return last, float("inf")

    def oldest_wait(self) -> float:
        return next((self._clock() - entry.captured for entry in self._entries.values()), 0)

    def close(self) -> None:
        self.tend(spill_after=0)
        if self._lock is not None:
            os.close(self._lock)
