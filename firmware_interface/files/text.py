"""Rows of numbers as people and spreadsheets save them."""

import csv
import math
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.files.columns import Column, find_columns, named_columns

MAX_LINE = 1 << 21
BLOCK = 1 << 18
"""Characters parsed at once: enough to be quick, and few enough to stay in the cache."""
THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([\s'.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|#+$)")
"""Not a spreadsheet's error, such as #DIV/0! or ####, which would hide a row."""
UNIT = re.compile(r"[(\[]?(|-|a|v|hz)[)\]]?", re.IGNORECASE)
"""A cell of a blank row, or of a row of units that agree with ours."""
GAP = re.compile(r"|[-+]?nan|#?n/?a", re.IGNORECASE)
"""How NumPy, MATLAB, pandas, R and Excel write a value that is not there."""

EVERY_BYTE = bytes(range(256))
JSON_NUMBERS = msgspec.json.Decoder(tuple[float, ...])

CellReader = Callable[[str, int, str], float]


def read_line(file: IO[str]) -> str:
    line = file.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise InputError(f"a line is longer than {MAX_LINE} characters")
    return line


def numbered_lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    for number, line in enumerate(iter(lambda: read_line(file), ""), 1):
        if not line.isspace():
            yield number, line


def cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise InputError(f"a line cannot be split into cells: {error}") from error


def named_rows(
    path: Path, is_header: Callable[[set[str]], bool], columns: Sequence[Column] = ()
) -> list[tuple[int, dict[str, str]]] | None:
    """A table's rows by lower-case column name, each with its line number. None if it has no header.

    Each of `columns` is given under its own name, whichever of its names the file uses.
    """
    try:
        with open_text(path) as file:
            lines = numbered_lines(file)
            for header, separator in ((text, each) for _, text in islice(lines, 100) for each in ",;\t|"):
                headings = cells(header, separator)
                named = named_columns(headings, columns)
                ours = {each.at: name for name, found in named.items() for each in found}
                names = [ours.get(at, cell.lower()) for at, cell in enumerate(headings)]
                if is_header(set(names)):
                    find_columns(headings, columns)
                    rows = ((line, cells(text, separator)) for line, text in lines if text != header)
                    blank = [""] * len(names)
                    return [
                        (line, dict(zip(names, row + blank, strict=False))) for line, row in rows if any(row)
                    ]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return None


def number(cell: str, line: int, name: str = "a value") -> float:
    grouped = GROUPED.fullmatch(cell)
    digits = cell.replace(grouped[1], "") if grouped and not THOUSANDS_OR_DECIMAL.fullmatch(cell) else cell
    try:
        value = float(digits.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"line {line}: {name} is {repr(cell[:40]) if cell else 'missing'}, not a finite number"
        )
    return value


def number_or_gap(cell: str, line: int, name: str = "a value") -> float:
    return math.nan if GAP.fullmatch(cell) else number(cell, line, name)


def time_or_gap(cell: str, line: int, name: str) -> float:
    """A number, a time of day, or an ISO date and time, which is in UTC unless it says otherwise."""
    if ":" not in cell:
        return number_or_gap(cell, line, name)
    try:
        moment = datetime.fromisoformat(cell if "-" in cell[:5] else f"1970-01-01 {cell}")
    except ValueError as error:
        raise InputError(
            f"line {line}: the time {cell[:40]!r} is neither a number, nor like 2025-02-12 13:19:58.5"
        ) from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def numbers(words: list[str], line: int) -> NDArray[np.float64]:
    try:
        if np.isfinite(values := np.array(words, float)).all():
            return values
    except ValueError:
        pass
    return np.array([number(word, line) for word in words])


class NumberRows:
    """The named columns of the rest of a file, a block at a time, with each row's line number.

    A tidy block is parsed at once. Any other is read cell by cell, which forgives blank
    rows, units, comments, quotes and repeated headers, and can name the line of a fault.
    `with_gaps` names the columns in which NaN may stand, each with what reads its cells.
    """

    def __init__(
        self,
        header: str,
        separator: str,
        columns: Mapping[str, int],
        with_gaps: Mapping[str, CellReader] | None = None,
    ) -> None:
        self._header, self._separator, self._columns = cells(header, separator), separator, columns
        self._readers = [(with_gaps or {}).get(name, number) for name in columns]

    def blocks(self, file: IO[str], line: int) -> Iterator[tuple[NDArray[np.float64], NDArray[np.intp]]]:
        """`line` is the number of the next line in the file."""
        while text := file.read(BLOCK) + read_line(file):
            text = text.removesuffix("\n")
            count = text.count("\n") + 1
            values = self._tidy(text, count)
            yield self._untidy(text, line) if values is None else (values, np.arange(line, line + count))
            line += count

    def _tidy(self, text: str, count: int) -> NDArray[np.float64] | None:
        if '"' in text or not text or text.isspace():
            return None
        if self._separator != "," and "." not in text:
            text = text.replace(",", ".")
        if (values := self._parsed(text, count)) is None:
            return None
        if (finite := np.isfinite(values)).all():
            return values
        gaps = np.isnan(values) & [reader is not number for reader in self._readers]
        return values if (finite | gaps).all() else None

    def _parsed(self, text: str, count: int) -> NDArray[np.float64] | None:
        """None unless each of the `count` lines is as wide as the header."""
        width, wanted, mark = len(self._header), list(self._columns.values()), self._separator.encode()
        data, row = text.encode(), mark * (width - 1) + b"\n"
        even = data.translate(None, EVERY_BYTE.translate(None, mark + b"\n")) + b"\n" == row * count
        if even:
            with suppress(msgspec.MsgspecError, struct.error):
                # Numbers as programs write them are JSON, which msgspec parses four times as fast as NumPy.
                listed = JSON_NUMBERS.decode(b"[%b]" % data.translate(bytes.maketrans(mark + b"\n", b",,")))
                packed = struct.pack(f"{count * width}d", *listed)
                return np.frombuffer(packed).reshape(count, width)[:, wanted]
        with suppress(ValueError):
            if self._separator == " ":
                return np.loadtxt(text.split("\n"), comments=None, ndmin=2).reshape(count, width)[:, wanted]
            if even:
                values = np.loadtxt(
                    text.split("\n"), delimiter=self._separator, usecols=wanted, comments=None, ndmin=2
                )
                return values.reshape(count, len(wanted))
        return None

    def _untidy(self, text: str, first: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        rows, lines, width = [], [], len(self._header)
        marks, ambiguous = set[str](), ""
        for line, content in enumerate(text.split("\n"), first):
            row = cells(content, self._separator)
            if all(map(UNIT.fullmatch, row)) or COMMENT.match(row[0]) or row == self._header:
                continue
            if any(row[width:]):
                raise InputError(
                    f"line {line} has more cells than the header's {width}; "
                    "with decimal commas, separate the cells by semicolons"
                )
            if cut := next((name for name, index in self._columns.items() if index >= len(row)), None):
                raise InputError(f"line {line}: {cut} is missing")
            readers = zip(self._readers, self._columns.items(), strict=True)
            rows.append([reader(row[index], line, name) for reader, (name, index) in readers])
            lines.append(line)
            for cell in (row[index] for index in self._columns.values()):
                marks |= {".", ","}.intersection(cell)
                if not ambiguous and THOUSANDS_OR_DECIMAL.fullmatch(cell):
                    ambiguous = f"line {line}: the mark in {cell!r} may be decimal or separate thousands"
        if len(marks) == 2 and ambiguous:
            raise InputError(f"{ambiguous}; use one decimal mark throughout, and no thousands separator")
        return np.array(rows).reshape(-1, len(self._columns)), np.array(lines, np.intp)
