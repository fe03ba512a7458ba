"""Our own recording: lossless, append-only, and whole up to the last frame whenever the writer dies.

After the signature and a version byte come records: a checked header, then a payload. Records of the
pattern, layout and current hold for the frames that follow them, and an end record shows that nothing is
missing. Version 1 had no layout or end. docs/files.md gives the bytes.
"""

from __future__ import annotations

import logging
import math
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import IO, Self
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError, OutputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern

SUFFIX = ".seit"
SIGNATURE = b"\x89SEIT\r\n"
VERSION = 2
OPENING = SIGNATURE + bytes([VERSION])
MAX_PAYLOAD = 1 << 26

PATTERN, LAYOUT, CURRENT, FRAME, END = b"P", b"L", b"A", b"F", b"E"
HEADER = struct.Struct("<cII")  # kind, payload length, payload CRC
CRC = struct.Struct("<I")
SIZES = struct.Struct("<II")  # electrodes, injections
STAMP = struct.Struct("<dB??5x")  # seconds, index into NUMBER_TYPES, emulated, current unstated
CHANNEL = np.dtype([("injection", "<u4"), ("plus", "u1"), ("minus", "u1"), ("hz", "<f8")])
NUMBER_TYPES = tuple(np.dtype(code) for code in ("<f4", "<f8", "<c8", "<c16"))


def create(path: str | PathLike[str]) -> int:
    """The descriptor of a new file that only its owner can read. An existing file is never touched."""
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
    except FileExistsError as error:
        raise OutputError(f"{path} exists already: choose another name, or remove it first") from error
    except OSError as error:
        raise OutputError(f"cannot create {path}: {error.strerror}") from error


class Encoder:
    """Turns frames into records, and repeats the pattern and the current only where they change."""

    def __init__(self) -> None:
        self._pattern: Pattern | None = None
        self._current = b""

    def __call__(self, frame: Frame) -> bytes:
        parts, current = [], np.asarray(frame.amperes, "<f8").tobytes()
        if frame.pattern != self._pattern:
            parts.append(record(PATTERN, _pack_pattern(frame.pattern)))
            if frame.pattern.layout is not None:
                parts.append(record(LAYOUT, msgspec.json.encode(frame.pattern.layout)))
        if parts or current != self._current:
            parts.append(record(CURRENT, current))
        volts = np.asarray(frame.volts, np.promote_types(frame.volts.dtype, np.float32))
        seconds = math.nan if frame.seconds is None else frame.seconds
        stamp = STAMP.pack(seconds, NUMBER_TYPES.index(volts.dtype), frame.emulated, not frame.current_stated)
        self._pattern, self._current = frame.pattern, current
        return b"".join([*parts, record(FRAME, stamp + volts.tobytes())])


def encoded(frames: Iterable[Frame]) -> Iterator[bytes]:
    """The bytes of a whole recording, a frame at a time."""
    yield OPENING
    yield from map(Encoder(), frames)
    yield record(END, b"")


class RecordingWriter:
    """A frame survives a kill once `append` returns, and a power cut once `sync` does.

    Closing marks the recording as whole, unless an exception ends its `with` block.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._file = os.fdopen(create(path), "ab", buffering=0)
        self._size, self._encoder = 0, Encoder()
        try:
            self._write(OPENING)
        except OutputError:
            self._file.close()
            raise

    def append(self, frame: Frame) -> None:
        try:
            self._write(self._encoder(frame))
        except OutputError:
            self._encoder = Encoder()  # the pattern may have been among what was not written
            raise

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from error

    def close(self, *, whole: bool = True) -> None:
        if not self._file.closed:
            with self._file:
                try:
                    if whole:
                        self._write(record(END, b""))
                finally:
                    self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self.close(whole=kind is None)

    def _write(self, data: bytes) -> None:
        try:
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            with suppress(OSError):  # so that frames appended once there is room do not follow half a record
                self._file.truncate(self._size)
            raise OutputError(f"cannot write {self.path}: {error.strerror}") from error
        self._size += written


def read_recording(file: IO[bytes]) -> Iterator[Frame]:
    """Every whole frame. Reaching the end of a recording that was never finished logs a warning."""
    opening = file.read(len(OPENING))
    if not SIGNATURE.startswith(opening[: len(SIGNATURE)]):
        raise InputError("it does not begin as a stroke-eit recording does")
    version = opening[-1] if len(opening) == len(OPENING) else VERSION
    if not 1 <= version <= VERSION:
        raise InputError(f"its version is {version}, and this stroke-eit reads {VERSION}: update stroke-eit")
    pattern: Pattern | None = None
    amperes: NDArray[np.float64] | float | None = None
    frame: Frame | None = None
    kind, count = b"", 0
    for kind, payload in records(file):
        try:
            if kind == FRAME and pattern is not None and amperes is not None:
                stamp, number_type, emulated, unstated = STAMP.unpack_from(payload)
                volts = np.frombuffer(payload, NUMBER_TYPES[number_type], offset=STAMP.size)
                seconds, count = None if math.isnan(stamp) else stamp, count + 1
                if frame is None or frame.emulated != emulated or frame.current_stated == unstated:
                    frame = Frame(pattern, volts, amperes, seconds, emulated, not unstated)
                else:
                    frame = frame.with_volts(volts, seconds)
                yield frame
            elif kind == PATTERN:
                pattern, amperes = _unpack_pattern(payload), None
            elif kind == LAYOUT and pattern is not None and amperes is None:
                pattern = pattern.with_layout(msgspec.json.decode(payload, type=Layout))
            elif kind == CURRENT:
                values = np.frombuffer(payload, "<f8")
                amperes, frame = float(values[0]) if len(values) == 1 else values, None
            elif kind != END:
                raise InputError(f"a record of kind {kind!r} is out of place")
        except (ValueError, IndexError, struct.error, msgspec.MsgspecError) as error:
            raise InputError(f"the record that ends at byte {file.tell()} is wrong: {error}") from error
    if version > 1 and kind != END:
        _warn_unfinished(str(getattr(file, "name", "the recording")), count)


@lru_cache(maxsize=64)  # once, though a command may read a file several times
def _warn_unfinished(name: str, frames: int) -> None:
    logging.getLogger(__name__).warning(
        "%s breaks off after %d whole frames: it was interrupted, cut short, or is still being written",
        name,
        frames,
    )


def record(kind: bytes, payload: bytes) -> bytes:
    header = HEADER.pack(kind, len(payload), crc32(payload))
    return header + CRC.pack(crc32(header)) + payload


def records(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Whole records. The header has its own CRC, so that a damaged length cannot pass for a cut-off end."""
    size = HEADER.size + CRC.size
    while len(header := file.read(size)) == size:
        kind, length, checksum = HEADER.unpack_from(header)
        if header[HEADER.size :] != CRC.pack(crc32(header[: HEADER.size])) or length > MAX_PAYLOAD:
            return _expect_unwritten_end(file)
        if len(payload := file.read(length)) < length:
            break
        if crc32(payload) != checksum:
            return _expect_unwritten_end(file)
        yield kind, payload
    return None


def _expect_unwritten_end(file: IO[bytes]) -> None:
    """A power cut can leave zeros where the last records should be. Any other damage is refused."""
    place = file.seek(-1, os.SEEK_CUR)
    while block := file.read(1 << 20):
        if block.count(0) < len(block):
            raise InputError(f"it is damaged shortly before byte {place + 1}")


def _pack_pattern(pattern: Pattern) -> bytes:
    channels = np.rec.fromarrays([getattr(pattern, name) for name in CHANNEL.names or ()], dtype=CHANNEL)
    sizes = SIZES.pack(pattern.electrodes, len(pattern.drives))
    return sizes + bytes(pattern.numbers) + pattern.drives.astype("<f8").tobytes() + channels.tobytes()


def _unpack_pattern(payload: bytes) -> Pattern:
    electrodes, injections = SIZES.unpack_from(payload)
    start = SIZES.size + electrodes
    end = start + 8 * injections * electrodes
    drives = np.frombuffer(payload[start:end], "<f8").reshape(injections, electrodes)
    channels = np.frombuffer(payload[end:], CHANNEL)
    injection, plus, minus, hz = (channels[name] for name in CHANNEL.names or ())
    return Pattern(drives, injection, plus, minus, hz, tuple(payload[SIZES.size : start]))
