"""EEG as text: a row for each sample and a column for each channel, under optional names and units."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from stroke_eit.companions.eeg.electrodes import standard_name
from stroke_eit.companions.eeg.preamble import RATE_NAME, one_rate, stated_rates, stated_unit, states_rate
from stroke_eit.companions.eeg.recording import (
    MAX_SAMPLES,
    Channel,
    EegRecording,
    assemble,
    counts_up,
    volts_per,
)
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.text import NumberRows, cells, number, numbered_lines, read_line

MAX_PREAMBLE = 100
UNNAMED = "channel"
RATE_COLUMN = re.compile(rf"(?:{RATE_NAME}|rate)[\W_]*(?:(k?)hz\W*)?", re.IGNORECASE)
UNIT = re.compile(r"(.*?)\s*(?:[(\[](.*)[)\]]|(?: in |[ _/] ?)(\S?V|[muμ]?s))", re.IGNORECASE)
TIME = re.compile(r"t|time ?(?:\w*|stamp)|sec(ond)?s?|elapsed time", re.IGNORECASE)
SECONDS = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "μs": 1e-6}

Values = NDArray[np.float64]


class SampleTable:
    """Reads as far as the first row of numbers when it is made, and the rest on demand."""

    def __init__(self, file: IO[str]) -> None:
        self._file, above = file, list[str]()
        for self._line, self._first in islice(numbered_lines(file), MAX_PREAMBLE):
            if separator := _separator(self._first, above):
                break
            above.append(normalize("NFKC", self._first).strip("\n").lstrip("#%"))
        else:
            raise InputError("it is neither EDF nor BDF, nor text with rows of numbers")
        row = cells(self._first, separator)
        labels, units = _names_and_units(above, separator, row)
        # Words are faults in a column that has an electrode's name or none. Elsewhere they are notes.
        read = [
            index
            for index, label in enumerate(labels)
            if _is_number(row[index]) or standard_name(label) or label.startswith(UNNAMED)
        ]
        self.labels, unit = [labels[index] for index in read], stated_unit(above)
        self.units = [units[index] or unit * (not TIME.fullmatch(labels[index])) for index in read]
        self._rates = stated_rates(above)
        self._may_be_decimal = separator == "," and not above and _two_integers(self._first)
        columns = {f"column {index + 1}": index for index in read}
        self._rows = NumberRows(separator.join([UNNAMED] * len(row)), separator, columns)

    def blocks(self) -> Iterator[Values]:
        yield self._parsed(self._first, self._line)
        yield from (values for values, _ in self._rows.blocks(self._file, self._line + 1))

    def live_blocks(self, lines: int) -> Iterator[Values]:
        """Never waits for more than this many lines."""
        line, text = self._line, [self._first]
        while text := text + list(islice(iter(lambda: read_line(self._file), ""), lines - len(text))):
            if not all(map(str.isspace, text)):
                yield self._parsed("".join(text), line)
            line, text = line + len(text), []

    def _parsed(self, text: str, line: int) -> Values:
        return np.concatenate([values for values, _ in self._rows.blocks(io.StringIO(text), line)])

    def channels(self, values: Values, rate: float | None, whole: bool = True) -> list[Channel]:
        """`rate` is for a table that states none or several, above it or in a column of times or rates.

        The first rows of a stream are too few to tell a rate, or a counter from a slow wave.
        """
        if self._may_be_decimal and values[:, 1].min() >= 0 > values[:, 0].min():
            raise InputError(
                "its commas may be decimal or part two channels: name the columns in a first row"
            )
        columns = list(zip(self.labels, self.units, values.T, strict=True))
        clocks = [_rate(times, unit) for label, unit, times in columns if whole and TIME.fullmatch(label)]
        named = {label: match for label in self.labels if (match := RATE_COLUMN.fullmatch(label))}
        listed = [
            float(hz) * (1000 if named[label][1] else 1)
            for label, _, column in columns
            if label in named
            for hz in (column.min(), column.max())
        ]
        hz = one_rate([*self._rates, *listed, *filter(None, clocks)], rate)
        return [
            Channel(
                "time" if TIME.fullmatch(label) or label in named or counts_up(column, whole) else label,
                unit,
                hz,
                column.view,
            )
            for label, unit, column in columns
        ]


def read_text(file: IO[str], wanted: Sequence[str], rate: float | None, unit: str | None) -> EegRecording:
    table, blocks, size = SampleTable(file), [], 0
    for block in table.blocks():
        blocks.append(block)
        if (size := size + block.size) > MAX_SAMPLES:
            raise InputError(f"it has over {MAX_SAMPLES:,} samples")
    values = np.concatenate(blocks)
    if values.shape[1] >= len(values):
        raise InputError(
            "it has no more rows than columns: each sample needs a row, and each channel a column"
        )
    return assemble(table.channels(values, rate), wanted, unit)


def _separator(line: str, above: Sequence[str]) -> str | None:
    """None unless the line is mostly numbers. A comma is decimal if something else parts the cells."""
    if "," in line and ";" not in line and "\t" not in line:
        decimal = _two_integers(line) and above and "," not in above[-1]
        candidates = ";" if decimal else ", "
    else:
        candidates = next(
            (each for each in ";\t|" if each in line.strip(" ")), " " if " " in line.strip() else ";"
        )
    for separator in candidates:
        filled = [_is_number(cell) for cell in cells(line, separator) if cell]
        words = 0 if separator == " " else (len(filled) - 1) // 2  # a title is parted by spaces too
        if filled and filled.count(False) <= words and not states_rate(line):
            return separator
    return None


def _is_number(cell: str) -> bool:
    try:
        number(cell, 0)
    except InputError:
        return False
    return True


def _filled(row: Sequence[str]) -> int:
    return max(index + 1 for index, cell in enumerate(row) if cell)


def _two_integers(line: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d+,\d+\s*", line))


def _names_and_units(above: Sequence[str], separator: str, row: Sequence[str]) -> tuple[list[str], list[str]]:
    """From the last lines above the numbers, if they are as wide."""
    rows = [found for text in above if any(found := cells(text, separator)) and not states_rate(text)]
    units = [cell.strip("()[]- ") for cell in rows[-1]] if rows else []
    if not all(volts_per(unit) or unit.lower() in SECONDS for unit in units):
        units = []
    elif rows:
        rows.pop()
    units += [""] * len(row)
    if not rows or not _filled(row) <= len(rows[-1]) or _filled(rows[-1]) > len(row):
        return [f"{UNNAMED} {index + 1}" for index in range(_filled(row))], units
    labels = rows[-1][: max(_filled(row), _filled(rows[-1]))]
    if any("." in label and _is_number(label) for label in labels):
        raise InputError("the first row of samples has a cell that is not a number")
    for index, label in enumerate(labels):
        match = UNIT.fullmatch(label)
        if match and (unit := match[2] or match[3]) and (volts_per(unit) or TIME.fullmatch(match[1])):
            labels[index], units[index] = match[1], unit
    return labels, units


def _rate(times: Values, unit: str) -> float | None:
    """None where the times may be counted in samples or in milliseconds."""
    step = (times[-1] - times[0]) / (len(times) - 1)
    if step <= 0 or unit.lower() not in SECONDS or (not unit and step > 0.1):
        return None
    if np.abs(times - np.linspace(times[0], times[-1], len(times))).max() > 2 * step:
        raise InputError("its times are not evenly spaced: samples are missing or out of order")
    return round(1 / (step * SECONDS[unit.lower()]), 2)
