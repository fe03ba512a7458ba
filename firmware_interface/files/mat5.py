"""The numeric arrays of a MATLAB version 5 to 7 file.

SciPy's reader is not used: one damaged type code makes it crash the interpreter, and it unpacks a
compressed variable without a bound.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError

MAX_BYTES = 128 << 20
HEADER_BYTES = 128
MATRIX, COMPRESSED = 14, 15
STORED_AS = {
    1: "i1",
    2: "u1",
    3: "<i2",
    4: "<u2",
    5: "<i4",
    6: "<u4",
    7: "<f4",
    9: "<f8",
    12: "<i8",
    13: "<u8",
}
NUMERIC_CLASSES = range(6, 16)


def numeric_arrays(path: Path) -> dict[str, NDArray[np.inexact]]:
    """Cells, structs, text and sparse matrices are passed over."""
    too_large = InputError(f"it holds over {MAX_BYTES >> 20} MB: save long recordings as .npy or CSV")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    data, arrays, room = memoryview(path.read_bytes()), {}, MAX_BYTES
    if data[HEADER_BYTES - 2 : HEADER_BYTES] != b"IM":
        raise InputError("the MATLAB file is truncated, damaged or big-endian")
    try:
        for kind, content in _elements(data[HEADER_BYTES:]):
            if kind == COMPRESSED:
                unpacker = zlib.decompressobj()
                unpacked = unpacker.decompress(content, room + 1)
                if (room := room - len(unpacked)) < 0:
                    raise too_large
                if not unpacker.eof:
                    raise ValueError("a compressed variable ends early")
                kind, content = next(_elements(memoryview(unpacked)))
            if kind == MATRIX and content[8] in NUMERIC_CLASSES:
                name, values = _matrix(content)
                arrays[name] = values
    except InputError:
        raise
    except (ValueError, LookupError, StopIteration, struct.error, zlib.error) as error:
        raise InputError("the MATLAB file is truncated or damaged") from error
    return arrays


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        start, end = at + 8, at + 8 + size + (0 if kind == COMPRESSED else -size % 8)
        if kind >> 16:  # up to four bytes fit inside the tag
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        if start + size > min(end, len(data)):
            raise ValueError("an element is longer than what holds it")
        yield kind, data[start : start + size]
        at = end


def _matrix(content: memoryview) -> tuple[str, NDArray[np.inexact]]:
    elements = _elements(content)
    (_, flags), (_, shape), (_, name) = next(elements), next(elements), next(elements)
    parts = [next(elements) for _ in range(2 if flags[1] & 0x08 else 1)]
    with np.errstate(invalid="ignore"):
        real, *imaginary = (
            np.frombuffer(part, STORED_AS[kind]).astype(float, copy=False) for kind, part in parts
        )
        values = real + 1j * imaginary[0] if imaginary else real
    return str(name[:63], "ascii"), values.reshape(np.frombuffer(shape, "<u4"), order="F")
