"""Decodes only the key frames of a stream in which nothing happens, and catches up once something does."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import av
from av.video.frame import PictureType

from sthog.video.codec import Codec, Packet, Picture
from sthog.video.frame import Frame

LONGEST_GROUP_S = 2.05  # between key frames: with rarer ones, a visit of 2 s could fall between two
FEWEST_GROUPS = 2  # that must have been short before the next is trusted to be
MOST_KEPT_BYTES = 16_000_000
SWELL = 1.25  # a group with this many times the last one's bytes holds a movement, even one that is already over
LEADING_S = 1.0  # a picture up to this far before its key frame needs the group before; further is a new clock


class Viewer(Protocol):
    """Whoever the frames are for. A live source asks from its own thread."""

    @property
    def is_idle(self) -> bool: ...

    def would_notice(self, frame: Frame) -> bool:
        """Whether the frame shows a change. Asking must alter nothing."""


class Groups:
    """Follows a stream's groups of pictures, each from one key frame to the next."""

    def __init__(self) -> None:
        self.has_swelled = False
        self._key_at = math.nan
        self._bytes = self._last_bytes = self._short = 0
        self._is_open = self._is_whole = False

    @property
    def suit(self) -> bool:
        """Whether they are short, and each can be decoded by itself."""
        return self._short >= FEWEST_GROUPS and not self._is_open

    def note(self, packet: Packet, time: float) -> None:
        age_s = time - self._key_at
        self._is_open |= -LEADING_S < age_s < 0
        if not 0 <= age_s <= LONGEST_GROUP_S or packet.is_corrupt or self._bytes > MOST_KEPT_BYTES:
            self._short = -1
        if not packet.is_keyframe:
            self._bytes += packet.size
            return
        self._short = self._short + 1 if self._is_whole else 0
        self.has_swelled = self._bytes > SWELL * self._last_bytes
        self._key_at, self._bytes, self._last_bytes, self._is_whole = time, 0, self._bytes, False

    def saw(self, picture: Picture) -> None:
        """With intra refresh, what is flagged as a key frame renews only a strip of the picture."""
        self._is_whole |= picture.pixels is not None and picture.pixels.pict_type == PictureType.I


class Dozer:
    """While the viewer is idle, keeps each group's packets until the next key frame shows whether they matter."""

    def __init__(
        self, codec: Codec, is_idle: Callable[[], bool], shows_change: Callable[[av.VideoFrame], bool]
    ) -> None:
        self._codec, self._is_idle, self._shows_change = codec, is_idle, shows_change
        self._groups = Groups()
        self._kept: list[Packet] = []  # from the key frame that was last given out
        self._is_repeat = False  # whether the next picture to be decoded is that one

    def pictures(self, packets: Iterable[Packet]) -> Iterator[Picture]:
        try:
            for packet in packets:
                for picture in self._take(packet):
                    self._groups.saw(picture)
                    yield picture
        except (av.FFmpegError, OSError):
            yield from self._catch_up()
            raise

    def _take(self, packet: Packet) -> Iterator[Picture]:
        self._groups.note(packet, self._time_of(packet))
        if self._kept and self._may_doze():
            if not packet.is_keyframe:
                self._kept.append(packet)
                return
            if not self._groups.has_swelled and (glance := self._alone(packet)) and not self._is_news(glance):
                yield from self._pass_over()
                yield self._doze_from(packet, glance)
                return
        yield from self._catch_up()
        if packet.is_keyframe and self._may_doze():
            yield from self._decode(None)
            if glance := self._alone(packet):
                yield self._doze_from(packet, glance)
                return
        yield from self._decode(packet)

    def _may_doze(self) -> bool:
        return self._groups.suit and self._is_idle()

    def _is_news(self, glance: Picture) -> bool:
        return glance.pixels is None or self._shows_change(glance.pixels)

    def _alone(self, key: Packet) -> Picture | None:
        pictures = self._codec.decode(key) + self._codec.drain()
        return pictures[0] if len(pictures) == 1 else None

    def _doze_from(self, key: Packet, glance: Picture) -> Picture:
        self._kept = [key]
        return glance._replace(is_glance=True)

    def _pass_over(self) -> list[Picture]:
        shown = sorted(self._kept[1:], key=lambda packet: packet.pts or 0)
        return [Picture(self._codec.seconds(packet.pts), None, self._codec.faults) for packet in shown]

    def _catch_up(self) -> Iterator[Picture]:
        """The key frame is decoded again, since the others are made from it."""
        kept, self._kept = self._kept, []
        self._is_repeat |= bool(kept)
        for packet in kept:
            yield from self._decode(packet, self._time_of(kept[-1]) - self._time_of(packet))

    def _decode(self, packet: "Packet | None", held_s: float = 0) -> Iterator[Picture]:
        """With no packet, what the codec still holds."""
        for picture in self._codec.drain() if packet is None else self._codec.decode(packet):
            if not self._is_repeat:
                yield picture._replace(held_s=max(held_s, 0))
            self._is_repeat = False

    def _time_of(self, packet: Packet) -> float:
        """NaN if it has none."""
        time = self._codec.seconds(packet.dts if packet.pts is None else packet.pts)
        return math.nan if time is None else time
