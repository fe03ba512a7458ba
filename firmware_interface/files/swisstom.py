"""Swisstom (Sentec) Pioneer recordings: a binary .eit, version 3."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile

ELECTRODES = 32
HEADER = struct.Struct(">i16xi2000x4xff4xii216x")  # version, frames, mA, kHz, skip, electrodes
RECORD = struct.Struct(">qi")  # Unix ms, length of the rest
BLOCKS = struct.Struct("<8s20x7I4x")  # marker, then the sizes of seven blocks, of which I and Q is the last
IQ_BYTES = ELECTRODES * ELECTRODES * 8
MAX_RECORD = 1 << 20
VOLTS_PER_COUNT = 2.048 / (2**20 * 360_000)
"""EIDORS's estimate. No verdict depends on a scale that all channels share."""


def read_swisstom(path: Path, profile: Profile) -> Iterator[Frame]:
    with path.open("rb") as file:
        if len(header := file.read(HEADER.size)) < HEADER.size:
            raise InputError("its Swisstom header is truncated")
        version, count, milliamperes, kilohertz, skip, electrodes = HEADER.unpack(header)
        if version != 3 or electrodes != ELECTRODES:
            raise InputError(f"only version 3 of Swisstom's .eit file, with {ELECTRODES} electrodes, is read")
        if not (0 < milliamperes < 1e3 and 0 <= skip < electrodes - 1):
            raise InputError("its Swisstom header gives an impossible current or skip")
        pattern = Pattern.skip(electrodes, skip, hz=[kilohertz * 1e3], driven=True)
        index = 0
        while record := file.read(RECORD.size):
            index += 1
            ms, length = RECORD.unpack(record.ljust(RECORD.size))
            if not BLOCKS.size <= length <= MAX_RECORD or len(payload := file.read(length)) < length:
                raise InputError(f"it is truncated or damaged at frame {index}")
            marker, *sizes = BLOCKS.unpack_from(payload)
            start = BLOCKS.size + sum(sizes[:-1])
            if marker != b"siwSmots" or sizes[-1] != IQ_BYTES or start + IQ_BYTES > length:
                raise InputError(f"it is damaged at frame {index}")
            counts = np.frombuffer(payload[start : start + IQ_BYTES], "<i4").astype(float).view(complex)
            yield Frame(pattern, _in_phase(counts, pattern) * VOLTS_PER_COUNT, milliamperes / 1e3, ms / 1e3)
        if index < count:
            raise InputError(f"it is truncated: it holds {index} of its {count} frames")


def _in_phase(counts: np.ndarray, pattern: Pattern) -> np.ndarray:
    """The device's I and Q have an arbitrary phase, often far from the current's, and it records none.

    Turn the frame so that the channels on undriven electrodes are most nearly real, and so that the
    voltage across the driven pair is positive, as it is on any passive load.
    """
    turned = counts * np.exp(-0.5j * np.angle(np.sum(counts[~pattern.senses_driven] ** 2)))
    across = turned[:: ELECTRODES + 1]
    return turned if across.real.sum() >= 0 else -turned
