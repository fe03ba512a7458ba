"""Our own protocol, the same on UART and SPI. docs/protocol.md is its specification."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from zlib import crc32

import numpy as np
from cobs import cobs
from numpy.typing import NDArray

from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS, MAX_ELECTRODES, Pattern

VERSION = 1
MAX_PACKET = 1 << 21
COMPLEX, EMULATED = 1, 2
SPI_BLOCK = 512
"""The bytes in each SPI transfer: far within spidev's default buffer of 4096."""

CRC = struct.Struct("<I")
START = struct.Struct("<IH")  # hello id, milliseconds for which current may flow
STAMP = struct.Struct("<III")  # hello id, sequence number, milliseconds
INJECTION = struct.Struct("<fBH")  # hertz, driven electrodes, channels
DRIVE = np.dtype([("electrode", "u1"), ("amperes", "<f4")])


class Kind(IntEnum):
    QUERY = 0x01
    START = 0x02
    STOP = 0x03
    HELLO = 0x81
    FRAME = 0x82


def packet(kind: Kind, body: bytes = b"") -> bytes:
    """A zero on each side keeps damage between packets from spoiling either of them."""
    content = bytes([VERSION, kind]) + body
    return b"\0" + cobs.encode(content + CRC.pack(crc32(content))) + b"\0"


class Packets:
    """Splits a byte stream into the (kind, body) of each packet whose CRC holds, and counts the rest."""

    def __init__(self) -> None:
        self.damaged = 0
        self._held = bytearray()
        self._skipping = True  # whatever precedes the first zero began before we listened

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        *ended, rest = data.split(b"\0")
        if ended:
            ended[0] = b"" if self._skipping else bytes(self._held) + ended[0]
            self._held, self._skipping = bytearray(), False
        if not self._skipping:
            self._held += rest
        if len(self._held) > MAX_PACKET:
            self._held, self._skipping, self.damaged = bytearray(), True, self.damaged + 1
        return [checked for encoded in ended if encoded and (checked := self._check(encoded))]

    def _check(self, encoded: bytes) -> tuple[int, bytes] | None:
        try:
            content = cobs.decode(encoded)
        except cobs.DecodeError:
            content = b""
        if len(content) < 2 + CRC.size or content[-CRC.size :] != CRC.pack(crc32(content[: -CRC.size])):
            self.damaged += 1
            return None
        if content[0] != VERSION:
            raise SetupError(
                f"the other end speaks version {content[0]} of the protocol, and this stroke-eit speaks "
                f"{VERSION}: update the older of the two"
            )
        return content[1], content[2 : -CRC.size]


@dataclass(frozen=True, eq=False)
class Hello:
    """What a front end measures, and with how much current. Its id ties frames and starts to it."""

    pattern: Pattern
    amperes: NDArray[np.float64]
    """(channels,): rms."""
    flags: int = 0
    id: int = 0
    """The CRC of the body that it was decoded from."""

    @cached_property
    def number_type(self) -> np.dtype:
        return np.dtype("<c8" if self.flags & COMPLEX else "<f4")

    def encode(self) -> bytes:
        """Each run of channels with one drive, frequency and current is sent as an injection."""
        pattern, numbers = self.pattern, np.array(self.pattern.numbers, np.uint8)
        changes = np.diff([pattern.injection, pattern.hz, self.amperes]).any(axis=0)
        pairs = np.column_stack([numbers[pattern.plus], numbers[pattern.minus]])
        parts = [bytes([self.flags, pattern.electrodes]), numbers.tobytes()]
        for start, end in pairwise([0, *np.flatnonzero(changes) + 1, pattern.channels]):
            currents = self.amperes[start] * pattern.drives[pattern.injection[start]]
            driven = np.flatnonzero(currents)
            parts.append(INJECTION.pack(pattern.hz[start], len(driven), end - start))
            parts += [np.rec.fromarrays([numbers[driven], currents[driven]], dtype=DRIVE).tobytes()]
            parts += [pairs[start:end].tobytes()]
        return b"".join(parts)

    @classmethod
    def decode(cls, body: bytes) -> Hello:
        try:
            flags, electrodes = body[:2]
            if flags & ~(COMPLEX | EMULATED) or electrodes > MAX_ELECTRODES:
                raise InputError(f"it has unknown flags, or over {MAX_ELECTRODES} electrodes")
            ring, at = tuple(body[2 : 2 + electrodes]), 2 + electrodes
            currents, frequencies, pairs = [], [], []
            while at < len(body):
                hz, driven, channels = INJECTION.unpack_from(body, at)
                drive = np.frombuffer(body, DRIVE, driven, at + INJECTION.size)
                pairs.append(np.frombuffer(body, np.uint8, 2 * channels, at + INJECTION.size + drive.nbytes))
                at += INJECTION.size + drive.nbytes + 2 * channels
                named = drive["electrode"].tolist()
                if not channels or len(set(named) & set(ring) - {0}) < driven:
                    raise InputError("an injection needs a channel, and may name each electrode only once")
                if not np.isfinite(drive["amperes"]).all() or len(pairs) > MAX_CHANNELS:
                    raise InputError(
                        f"a current is not a finite number, or there are over {MAX_CHANNELS} channels"
                    )
                currents.append(np.zeros(electrodes, np.float32))
                currents[-1][drive["electrode"] - 1] = drive["amperes"]
                frequencies.append(float(str(np.float32(hz))))  # 1333.3, not 1333.300048828125
            injection = np.repeat(range(len(pairs)), [len(each) // 2 for each in pairs])
            plus, minus = np.concatenate(pairs).reshape(-1, 2).T.astype(int) - 1
            pattern, amperes = Pattern.from_currents(
                currents, injection, plus, minus, np.take(frequencies, injection)
            )
            return cls(pattern.placed(ring), amperes, flags, crc32(body))
        except (ValueError, IndexError, struct.error) as error:
            raise SetupError(f"the firmware's hello is wrong: {error}") from error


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
            if kind == Kind.HELLO and (self.hello is None or crc32(body) != self.hello.id):
                self.hello = Hello.decode(body)
                events.append(self.hello)
            elif kind == Kind.FRAME and self.hello is not None:
                if body[: CRC.size] == CRC.pack(self.hello.id):
                    events.append(self._frame(self.hello, body))
                else:
                    self.hello = None
        return events

    def _frame(self, hello: Hello, body: bytes) -> Frame:
        expected = hello.pattern.channels * hello.number_type.itemsize
        if len(body) != STAMP.size + expected:
            raise SetupError(
                f"the firmware's frame has {len(body) - STAMP.size} bytes of values, "
                f"but its hello promises {expected}"
            )
        _, sequence, milliseconds = STAMP.unpack_from(body)
        gap = 0 if self._sequence is None else (sequence - self._sequence - 1) % 2**32
        self.lost += gap if gap < 2**31 else 0  # a step back is a restart
        self._sequence = sequence
        volts = np.frombuffer(body, hello.number_type, offset=STAMP.size)
        return Frame(hello.pattern, volts, hello.amperes, milliseconds / 1e3, bool(hello.flags & EMULATED))


def spi_block(data: bytes) -> bytes:
    """A count, that many bytes of the stream, and padding."""
    return (len(data).to_bytes(2, "little") + data).ljust(SPI_BLOCK, b"\0")


def spi_payload(block: bytes) -> bytes:
    """An impossible count, as from a line that floats high, means that nothing was sent."""
    count = int.from_bytes(block[:2], "little")
    return block[2 : 2 + count] if count <= SPI_BLOCK - 2 else b""
