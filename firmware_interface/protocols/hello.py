"""The body of our protocol's HELLO packet. docs/protocol.md is its specification."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.montage import standard_place_mm
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS, MAX_ELECTRODES, Pattern

COMPLEX, EMULATED, LAYOUT, UNSCALED = 1, 2, 4, 8
VERSION_1_FLAGS = COMPLEX | EMULATED

INJECTION = struct.Struct("<fBH")  # hertz, driven electrodes, channels
DRIVE = np.dtype([("electrode", "u1"), ("amperes", "<f4")])
PLACE = struct.Struct("<3hB")  # x, y and z in tenths of a millimetre, bytes of the name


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

    @cached_property
    def value_bytes(self) -> int:
        return self.pattern.channels * self.number_type.itemsize

    @cached_property
    def blank_frame(self) -> Frame:
        """All that this hello's frames share."""
        emulated, stated = bool(self.flags & EMULATED), not self.flags & UNSCALED
        return Frame(self.pattern, np.zeros(self.pattern.channels), self.amperes, None, emulated, stated)

    def encode(self) -> bytes:
        """Each run of channels with one drive, frequency and current is sent as an injection."""
        pattern, numbers = self.pattern, np.array(self.pattern.numbers, np.uint8)
        changes = np.diff([pattern.injection, pattern.hz, self.amperes]).any(axis=0)
        pairs = np.column_stack([numbers[pattern.plus], numbers[pattern.minus]])
        flags = self.flags | LAYOUT * (pattern.layout is not None)
        parts = [bytes([flags, pattern.electrodes]), numbers.tobytes()]
        if pattern.layout is not None:
            parts.append(_encode_layout(pattern.layout.select(np.argsort(numbers))))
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
            if flags & ~(COMPLEX | EMULATED | LAYOUT | UNSCALED) or electrodes > MAX_ELECTRODES:
                raise InputError(f"it has unknown flags, or over {MAX_ELECTRODES} electrodes")
            if flags & UNSCALED and not flags & EMULATED:
                raise InputError("only an emulator may leave its current unstated")
            ring, at = tuple(body[2 : 2 + electrodes]), 2 + electrodes
            layout, at = _decode_layout(body, at, electrodes) if flags & LAYOUT else (None, at)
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
            return cls(pattern.with_layout(layout).placed(ring), amperes, flags, crc32(body))
        except (ValueError, IndexError, struct.error) as error:
            raise SetupError(f"the firmware's hello is wrong: {error}") from error


def _encode_layout(layout: Layout) -> bytes:
    tenths = np.clip(10 * layout.array_mm, -32767, 32767).round().astype(int)  # a reference may be anywhere
    names = [name.encode() for name in layout.names] or [b""] * layout.electrodes
    places = (PLACE.pack(*place, len(name)) + name for place, name in zip(tenths, names, strict=True))
    return bytes([0 if layout.reference is None else layout.reference + 1]) + b"".join(places)


def _decode_layout(body: bytes, at: int, electrodes: int) -> tuple[Layout, int]:
    """The layout that starts at `at`, and where it ends."""
    reference = body[at] - 1 if body[at] else None
    places, names, at = [], [], at + 1
    for index in range(electrodes):
        x, y, z, length = PLACE.unpack_from(body, at)
        at += PLACE.size + length
        names.append(body[at - length : at].decode())
        named = x == y == z == 0 and index != reference
        places.append(standard_place_mm(names[-1]) if named else (x / 10, y / 10, z / 10))
    return Layout(tuple(places), tuple(names) if any(names) else (), reference), at
