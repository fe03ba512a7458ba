"""Bare values as text: a table of numbers, under any title, with or without headings and row labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.files.header import FRAME, REQUIRED, SECONDS, VOLTS, VOLTS_IMAG
from stroke_eit.firmware_interface.files.names import choose
from stroke_eit.firmware_interface.files.text import (
    COMMENT,
    GAP,
    THOUSANDS_OR_DECIMAL,
    NumberRows,
    cells,
    number_or_gap,
    numbered_lines,
    read_line,
)
from stroke_eit.firmware_interface.files.vectors import Values, chosen_array, frames_of_array, joined
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

MAX_BYTES = 1 << 30
MAX_LINES_ABOVE = 100
NUMBER = re.compile(
    r"\(?[-+\N{MINUS SIGN}]?\.?\d[\d.]*(e[-+]?\d+)?([-+]{1,2}[\d.]+(e[-+]?\d+)?)?[ij]?\)?", re.I
)
WORD = re.compile(r'[^\s,;|"]+')
FAULT = re.compile(r"[-+]?inf(inity)?|#[A-Z/0]+[!?]", re.I)
NO_NUMBERS = "it holds no row of numbers such as 0.25 or -1.5e-3"
COMPLEX = re.compile(r"\d[ij]\b")
ONE_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d+(,\d+)?([eE][-+]?\d+)?|[-+]?[nN]a[nN]")


def is_numbers(line: str) -> bool:
    """Whether the line is a row of values, even with a faulty one. Headings 0, 1, 2... are not."""
    words = WORD.findall(line[:4096])[:40]
    numeric = [word for word in words if any(kind.fullmatch(word) for kind in (NUMBER, GAP, FAULT))]
    counting = numeric in ([str(n + first) for n in range(len(numeric))] for first in (0, 1))
    if (
        COMMENT.match("".join(words[:1]))
        or line[0] == "%"
        or (counting and (len(numeric) > 3 or line[0] in ",;\t"))
    ):
        return False
    return len(numeric) > 0.75 * len(words) or sum("." in word for word in numeric) > len(words) / 2


def read_text_vectors(path: Path, profile: Profile, name: str) -> Iterator[Frame]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"bare values as text may take {MAX_BYTES >> 30} GB: save long recordings as .npy")
    with open_text(path) as file:
        above, (line, first) = _opening(file)
        separator = _separator(first, file, above)
        file.seek(0)
        for _ in range(line - 1):
            read_line(file)
        if COMPLEX.search(first):
            values = _gathered(_complex_rows(file, line))
        else:
            values = _gathered(_real_rows(file, line, cells(first, separator), separator))
    headings, seconds = _headings(above, separator, values.shape[1]), None
    if not (profile.vectors or name) and len({re.sub(r"\d+", "", heading) for heading in headings}) > 2:
        raise InputError(f"its headings are not known: a CSV needs the columns {', '.join(REQUIRED)}")
    while values.shape[1] > 1:
        if (scale := SECONDS.scale(headings[0])) is not None:
            seconds = values[:, 0].real * scale
        elif not (FRAME.scale(headings[0]) or _counts_up(values[:, 0])):
            break
        values, headings = values[:, 1:], headings[1:]
    values, volts_per_unit = _by_heading(values, headings, name)
    return frames_of_array(
        values, profile, stacked=len(values) > 1, seconds=seconds, volts_per_unit=volts_per_unit
    )


def _opening(file: IO[str]) -> tuple[str, tuple[int, str]]:
    """The last line above the numbers, and their first with its number."""
    above = ""
    for line, text in islice(numbered_lines(file), MAX_LINES_ABOVE):
        if is_numbers(text):
            return above, (line, text)
        above = text if text.strip(',;"\t\n ') else above
    raise InputError(NO_NUMBERS)


def _separator(first: str, rest: IO[str], above: str) -> str:
    """A comma is a decimal mark if something else parts the cells, or if each line is one number."""
    if separator := next((each for each in ";\t|" if each in first), None):
        return separator
    if re.search(r"[^,\s] +[^,\s]", first):
        return " "
    if not ONE_COMMA.fullmatch(first.strip()) or re.search(r"\w, ?\w", above):
        return ","
    lines = [first.strip(), *(text.strip() for _, text in islice(numbered_lines(rest), 1000))]
    marked = [text for text in lines if "," in text and is_numbers(text)]
    if not marked or not all(map(ONE_COMMA.fullmatch, marked)):
        return ","
    decimal = any(re.search(r",0\d|^-0,|[eE]", text) for text in marked)
    if decimal and not all(map(THOUSANDS_OR_DECIMAL.fullmatch, marked)):
        return ";"
    raise InputError(
        f"the comma in {marked[0]!r} may be a decimal mark, or part thousands or two columns: "
        "use a decimal point, and part columns by semicolons or name them in a first row"
    )


def _real_rows(file: IO[str], line: int, first: list[str], separator: str) -> Iterator[Values]:
    width = max(index for index, cell in enumerate(first, 1) if cell)
    columns = {f"value {index + 1}": index for index in range(width)}
    header = separator.join(["value"] * width)
    parser = NumberRows(header, separator, columns, dict.fromkeys(columns, number_or_gap))
    return (values for values, _ in parser.blocks(file, line))


def _complex_rows(file: IO[str], first_line: int) -> Iterator[Values]:
    """As NumPy and MATLAB write them: (1+2j) or 1+2i."""
    for line, text in numbered_lines(file):
        words = WORD.findall(text.partition("#")[0].replace("+-", "-"))
        try:
            row = [complex(re.sub(r"i$", "j", word)) for word in words]
        except ValueError as error:
            raise InputError(f"line {first_line + line - 1}: a value is not like 1.5+2j") from error
        if row:
            yield np.array([row])


def _gathered(blocks: Iterable[Values]) -> Values:
    held = []
    for block in blocks:
        held.append(block)
        if block.shape[1] != held[0].shape[1]:
            raise InputError(f"its lines hold {held[0].shape[1]} and {block.shape[1]} values")
    if not any(map(len, held)):
        raise InputError(NO_NUMBERS)
    return np.concatenate(held)


def _headings(above: str, separator: str, width: int) -> list[str]:
    """A line that does not name each column is a title, and so is a comment that names no parts."""
    text = above.strip("\n").lstrip("#% ")
    headings = [text] if width == 1 else cells(text, separator)
    named = len(headings) >= width and all(headings[1:width]) and not any(headings[width:])
    if above.startswith(("#", "%")) and not any(map(VOLTS_IMAG.scale, headings)) and width > 1:
        named = False
    return headings[:width] if named else [""] * width


def _counts_up(column: Values) -> bool:
    return len(column) > 1 and column[0] in (0, 1) and bool(np.all(np.diff(column) == 1))


def _by_heading(values: Values, headings: list[str], name: str) -> tuple[Values, float | None]:
    """The values and their unit. Headings that differ only by a number make a matrix; others need a name."""
    stems = [re.sub(r"\d+", "", heading) for heading in headings]
    real, imaginary = (
        [at for at, stem in enumerate(stems) if part.scale(stem)] for part in (VOLTS, VOLTS_IMAG)
    )
    if imaginary and len(real) == len(imaginary) == len(stems) / 2 and not name:
        units = [_unit(stems[part[0]]) for part in (real, imaginary)]
        ratio = (units[1] or units[0] or 1) / (units[0] or units[1] or 1)
        return joined(values[:, real], values[:, imaginary] * ratio), units[0] or units[1]
    if len(set(stems)) == 1 and not name:
        return values, _unit(stems[0])
    if not any(headings):
        choose({}, name)
    if len(set(headings)) < len(headings):
        raise InputError("two of its columns have one heading")
    chosen = chosen_array(dict(zip(headings, values.T, strict=True)), name)
    return chosen, _unit(name.partition(",")[0])


def _unit(heading: str) -> float | None:
    stated = re.search(r"(?:^|[(\[_]|\bvolt\w* )([muµμn]?v)[)\]]?\s*$", heading, re.I)
    return VOLTS.scale(f"volts {stated[1]}") if stated and heading.strip().lower() != "v" else None
