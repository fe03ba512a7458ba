"""Bytes to text, in the encodings that Excel and Notepad save."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO, TextIOWrapper
from math import inf
from pathlib import Path
from typing import IO

from stroke_eit.errors import InputError

CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}
"""Each encoding and what opens it, the strictest first: almost any bytes are Windows-1252."""
JUDGED_BYTES = 16 << 20
"""A longer file is streamed in the encoding of its beginning."""
NOT_TEXT = "it is not text in UTF-8, UTF-16 or Windows-1252"


@contextmanager
def open_text(path: Path, judged_bytes: int | None = None) -> Iterator[IO[str]]:
    """The file as text, with no byte-order mark and a newline at each line's end. `-` is standard input."""
    raw = FileIO(0, closefd=False) if str(path) == "-" else FileIO(path)
    size = max(min(os.fstat(raw.fileno()).st_size + 1, judged_bytes or JUDGED_BYTES), 1 << 16)
    with BufferedReader(raw, size) as file:
        try:
            with TextIOWrapper(file, _encoding(file.peek(), size)) as text:
                yield text
        except UnicodeError as error:
            raise InputError(f"{NOT_TEXT} throughout: save it as UTF-8") from error


def _encoding(opening: bytes, room: int) -> str:
    if opening.isascii() and b"\0" not in opening:
        return CODECS["utf_8"]
    from charset_normalizer import from_bytes  # 2 MB that a device with a plain profile never needs

    if len(opening) == room:
        opening = opening.rstrip(bytes(range(128, 256)))  # its last character may be cut in two
    # No threshold: to the library, a table of numbers looks too disorderly to be text.
    matches = from_bytes(opening, cp_isolation=list(CODECS), threshold=inf, preemptive_behaviour=False)
    if not matches:
        raise InputError(NOT_TEXT)
    return CODECS[min((match.encoding for match in matches), key=list(CODECS).index)]
