"""Packets to pictures, with a count of the damage."""

from typing import Any, NamedTuple, TypeAlias

import av

Packet: TypeAlias = "av.Packet[Any]"


class Picture(NamedTuple):
    stamp: float | None
    pixels: av.VideoFrame | None  # None if it was passed over, or is damaged
    faults: int  # in the stream so far
    held_s: float = 0
    is_glance: bool = False


class Codec:
    def __init__(self, stream: av.VideoStream, faults: int = 0) -> None:
        self.stream, self.faults = stream, faults
        stream.codec_context.thread_count = 1  # frame threads add delay and processor time

    def seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None or not self.stream.time_base else float(ticks * self.stream.time_base)

    def decode(self, packet: "Packet | None") -> list[Picture]:
        try:
            decoded = self.stream.codec_context.decode(packet)
        except av.InvalidDataError:
            self.faults += 1
            return []
        pictures = []
        for pixels in decoded:
            damaged = pixels.is_corrupt or (packet is not None and packet.is_corrupt)
            self.faults += damaged
            pictures.append(Picture(self.seconds(pixels.pts), None if damaged else pixels, self.faults))
        return pictures

    def drain(self) -> list[Picture]:
        """The pictures that the codec still holds. It must then be given a key frame."""
        pictures = self.decode(None)
        self.stream.codec_context.flush_buffers()
        return pictures
