"""Files of one JSON record a line, in the order of time. A line counts once its newline is written."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import msgspec

from stroke_eit.atomic import sync_folder
from stroke_eit.edge.store.faults import StoreError, faults

Record = TypeVar("Record")
BLOCK_BYTES = 2**18


class Timed(msgspec.Struct):
    seconds: float


class Lines(Generic[Record]):
    """One process appends, and any number read. A file that is missing holds no records."""

    def __init__(self, path: Path, kind: type[Record]) -> None:
        self.path, self._decoder = path, msgspec.json.Decoder(kind)

    def __iter__(self) -> Iterator[Record]:
        for records, _ in self.blocks():
            yield from records

    def blocks(self, offset: int = 0) -> Iterator[tuple[list[Record], int]]:
        """The records from that byte on, many at a time, each lot with the offset at which it ends."""
        with self._opened() as file:
            file.seek(offset)
            while block := file.read(BLOCK_BYTES) + file.readline():
                whole = block[: block.rfind(b"\n") + 1]
                offset += len(whole)
                yield self._decoder.decode_lines(whole), offset
                if len(whole) < len(block):
                    return

    def latest(self, limit: int) -> list[Record]:
        """Newest first."""
        records: list[Record] = []
        with self._opened() as file:
            end = _line_start(file, file.seek(0, os.SEEK_END))
            while end and len(records) < limit:
                end = file.seek(_line_start(file, end - 1))
                records.append(self._decoder.decode(file.readline()))
        return records

    def at(self, seconds: float) -> Record | None:
        """The last record up to that time, or the first if all are later."""
        with self._opened() as file:

            def line(offset: int) -> bytes:
                file.seek(_line_start(file, offset))
                return file.readline()

            def time(offset: int) -> float:
                return msgspec.json.decode(line(offset), type=Timed).seconds

            end = _line_start(file, file.seek(0, os.SEEK_END))
            later = bisect_right(range(end), seconds, key=time)
            return self._decoder.decode(line(max(later - 1, 0))) if end else None

    def append(self, records: Iterable[Record]) -> None:
        """They are on the disk when this returns. If it fails, none of them is."""
        data = memoryview(msgspec.json.Encoder().encode_lines(records))
        with os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", 0) as file:
            size = file.seek(0, os.SEEK_END)
            if (whole := _line_start(file, size)) < size:  # torn by a kill or a power cut
                file.truncate(whole)
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(whole)
                raise
        if not whole:
            sync_folder(self.path.parent)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with faults(self.path.parent), self.path.open("rb") if self.path.exists() else BytesIO() as file:
                yield file
        except (msgspec.DecodeError, UnicodeError) as error:
            raise StoreError(f"{self.path} has a damaged line: {error}") from error


def _line_start(file: BinaryIO, offset: int) -> int:
    """Just after the last newline before that offset."""
    while offset:
        start = file.seek(max(offset - 4096, 0))
        if (newline := file.read(offset - start).rfind(b"\n")) >= 0:
            return start + newline + 1
        offset = start
    return 0
