"""Our own protocol, the same on UART and SPI. docs/protocol.md is its specification."""

from __future__ import annotations

import struct
from enum import IntEnum
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import SetupError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.protocols import cobs
from stroke_eit.firmware_interface.protocols.hello import VERSION_1_FLAGS, Hello

VERSION = 2
MAX_PACKET = 1 << 21
SPI_BLOCK = 512
"""The bytes in each SPI transfer: far within spidev's default buffer of 4096."""

CRC = struct.Struct("<I")
RESIDUE = 0x2144DF1C
"""The CRC of any bytes that end in their own CRC."""
START = struct.Struct("<IH")  # hello id, milliseconds for which current may flow
STAMP = struct.Struct("<III")  # hello id, sequence number, milliseconds


class Kind(IntEnum):
    QUERY = 0x01
    START = 0x02
    STOP = 0x03
    HELLO = 0x81
    FRAME = 0x82


def packet(kind: Kind, body: bytes = b"") -> bytes:
    """A zero on each side keeps damage between packets from spoiling either of them."""
    # Each packet bears the lowest version that can express it, so version 1 firmware obeys our commands.
    version = 2 if kind == Kind.HELLO and body and body[0] & ~VERSION_1_FLAGS else 1
    content = bytes([version, kind]) + body
    return b"\0" + cobs.encode(content + CRC.pack(crc32(content))) + b"\0"


class Packets:
    """Splits a byte stream into the (kind, body) of each packet whose CRC holds, and counts the rest."""

    def __init__(self) -> None:
        self.damaged = 0
        self._held = bytearray()
        self._skipping = True  # whatever precedes the first zero began before we listened

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        ended = data.split(b"\0")
        rest = ended.pop()
        if ended and (self._skipping or self._held):
            ended[0] = b"" if self._skipping else bytes(self._held) + ended[0]
            self._held, self._skipping = bytearray(), False
        if rest and not self._skipping:
            self._held += rest
            if len(self._held) > MAX_PACKET:
                self._held, self._skipping, self.damaged = bytearray(), True, self.damaged + 1
        packets = []
        for encoded in filter(None, ended):
            content = cobs.decode(encoded)
            if len(content) < 6 or crc32(content) != RESIDUE:
                self.damaged += 1
            elif 1 <= content[0] <= VERSION:
                packets.append((content[1], content[2:-4]))
            else:
                raise SetupError(
                    f"the other end speaks version {content[0]} of the protocol, and this stroke-eit speaks "
                    f"{VERSION}: update the older of the two"
                )
        return packets


def frame_packet(hello_id: int, sequence: int, milliseconds: int, values: NDArray[np.inexact]) -> bytes:
    """`values` must have the hello's number type."""
    return packet(Kind.FRAME, STAMP.pack(hello_id, sequence % 2**32, milliseconds % 2**32) + values.tobytes())


class Parser:
    """The host's side. A frame is believed only while the hello that it names is the latest one."""

    def __init__(self) -> None:
        self.packets = Packets()
        self.hello: Hello | None = None
        self.lost = 0
        """Frames that the sequence numbers show to be missing, the damaged ones included."""
        self._sequence: int | None = None

    def restart(self) -> None:
        """Believe no frame until the next hello, so that none measured earlier is taken for new."""
        self.hello = self._sequence = None

    def feed(self, data: bytes) -> list[Hello | Frame]:
        """The frames in these bytes, and each hello that differs from the last."""
        events: list[Hello | Frame] = []
        for kind, body in self.packets.feed(data):
            hello = self.hello
            if kind == Kind.FRAME and hello is not None:
                if int.from_bytes(body[:4], "little") == hello.id:
                    events.append(self._frame(hello, body))
                else:
                    self.hello = None
            elif kind == Kind.HELLO and (hello is None or crc32(body) != hello.id):
                self.hello = Hello.decode(body)
                events.append(self.hello)
        return events

    def _frame(self, hello: Hello, body: bytes) -> Frame:
        if len(body) != STAMP.size + hello.value_bytes:
            raise SetupError(
                f"the firmware's frame has {len(body) - STAMP.size} bytes of values, "
                f"but its hello promises {hello.value_bytes}"
            )
        _, sequence, milliseconds = STAMP.unpack_from(body)
        if self._sequence is not None and sequence != self._sequence + 1:
            gap = (sequence - self._sequence - 1) % 2**32
            self.lost += gap if gap < 2**31 else 0  # a step back is a restart
        self._sequence = sequence
        volts = np.frombuffer(body, hello.number_type, -1, STAMP.size)
        return hello.blank_frame.with_volts(volts, milliseconds / 1e3)


def spi_block(data: bytes) -> bytes:
    """A count, that many bytes of the stream, and padding."""
    return (len(data).to_bytes(2, "little") + data).ljust(SPI_BLOCK, b"\0")


def spi_payload(block: bytes) -> bytes:
    """An impossible count, as from a line that floats high, means that nothing was sent."""
    count = int.from_bytes(block[:2], "little")
    return block[2 : 2 + count] if count <= SPI_BLOCK - 2 else b""
