"""What stands above the rows of a plain CSV: the names and units of its columns, and its electrodes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from math import pi
from string import digits
from urllib.parse import quote, unquote

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.columns import (
    PASS_OVER,
    Column,
    Found,
    find_columns,
    named_columns,
    other_columns,
)
from stroke_eit.firmware_interface.files.text import cells
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern


def _joined(firsts: str, seconds: str) -> str:
    return " ".join(f"{first}_{second}" for first in firsts.split() for second in seconds.split())


def _electrode(name: str, others: str, letter: str) -> Column:
    numbered = f"{_joined(name, 'electrode elec el')} {_joined('electrode elec el', name)}"
    return Column(name, f"{others} {numbered}", letters=letter)


def _part(name: str, words: str, others: str = "", letters: str = "", lookalike: str = "") -> Column:
    qualified = f"{_joined(VOLTAGE, words)} {_joined(words, 'volts voltage part')}"
    return Column(name, f"{words} {qualified} {others}", VOLT_UNITS, letters, lookalike=lookalike)


DRIVE, SENSE = "i c cs current drive inj inject injection stim exc", "v u p sense meas measure measurement"
POSITIVE, NEGATIVE, VOLTAGE = "plus pos positive", "minus neg negative", "v u volt volts voltage"
VOLT_UNITS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "nV": 1e-9}

VOLTS = _part("volts", "re real in_phase", "volt voltage voltages", "vu")
VOLTS_IMAG = _part(
    "volts_imag", "im imag imaginary quadrature", lookalike=r"imag(?!e)|quadr|(^|[\W_])(im|q)($|[\W_])"
)
MAGNITUDE = _part("magnitude", "mag abs magnitude modulus", lookalike="magnitude")
PHASE = Column("phase", "phase_angle phi", {"deg": pi / 180, "degrees": pi / 180, "rad": 1.0, "radians": 1.0})
FRAME = Column("frame", "frames " + _joined("frame", "number num no nr id index idx"))
SECONDS = Column(
    "seconds",
    "time timestamp datetime elapsed elapsed_time frame_time",
    {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "minutes": 60.0, "h": 3600.0},
    symbols="t",
)
COLUMNS = (
    _electrode("source", f"src current_source {_joined(DRIVE, POSITIVE)}", "a"),
    _electrode("sink", f"snk current_sink {_joined(DRIVE, NEGATIVE)}", "b"),
    _electrode("plus", _joined(SENSE, POSITIVE), "m"),
    _electrode("minus", _joined(SENSE, NEGATIVE), "n"),
    Column("hz", "frequency freq hertz", {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6}, symbols="f"),
    Column(
        "amperes",
        "ampere amps current drive_current injected_current injection_current",
        {"A": 1.0, "mA": 1e-3, "uA": 1e-6, "nA": 1e-9},
        "i",
    ),
    VOLTS,
    VOLTS_IMAG,
    FRAME,
    SECONDS,
)
REQUIRED = ("source", "sink", "plus", "minus", "amperes", "volts")

MAX_LINES_ABOVE = 100 + MAX_ELECTRODES
EMULATED = "# emulated"
NUMBERING = "# electrodes counter-clockwise from the nose:"
PLACE = re.compile(
    r"# (reference )?electrode (\d{1,3}) at (-?\d+\.\d) (-?\d+\.\d) (-?\d+\.\d) mm(?:: ([\w%.~/-]+))?", re.I
)
UNITS = {unit.lower() for column in (*COLUMNS, PHASE) for unit in column.units} | {"°"}


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    separator: str
    headings: list[str]
    """Each with its unit, where a row of units follows."""
    last_line: int
    above: list[str]

    def columns(self) -> dict[str, Found]:
        """With a `phase` among them, `volts` is a magnitude."""
        try:
            return _columns(self.headings)
        except InputError as error:
            raise InputError(f"line {self.line}: {error}") from error

    def emulated(self) -> bool:
        return any(EMULATED in text.lower() for text in self.above)

    def ring(self) -> tuple[int, ...]:
        """The electrodes' numbers in order of position, if they are stated."""
        stated = next((text for text in reversed(self.above) if NUMBERING in text.lower()), "")
        return tuple(int(word) for word in re.findall(r"\d{1,3}", stated))

    def layout(self) -> Layout | None:
        """The electrodes' places in order of number, if they are stated."""
        found = sorted(filter(None, map(PLACE.search, self.above)), key=lambda match: int(match[2]))
        if not found:
            return None
        if [int(match[2]) for match in found] != list(range(1, len(found) + 1)):
            raise InputError("the comments above its header must place each electrode once")
        return Layout(
            tuple((float(match[3]), float(match[4]), float(match[5])) for match in found),
            tuple(unquote(match[6]) for match in found if match[6]),
            next((index for index, match in enumerate(found) if match[1]), None),
        )


def electrode_comments(pattern: Pattern) -> Iterator[str]:
    """The lines that `Header.ring` and `Header.layout` read."""
    if list(pattern.numbers) != sorted(pattern.numbers):
        yield f"{NUMBERING} {' '.join(map(str, pattern.numbers))}\n"
    if layout := pattern.layout:
        for index, (number, (x, y, z)) in enumerate(zip(pattern.numbers, layout.places_mm, strict=True)):
            # Quoted, so that no name can start a new cell in a spreadsheet.
            name = f": {quote(layout.names[index])}" if layout.names else ""
            role = "reference " * (index == layout.reference)
            yield f"# {role}electrode {number} at {x:.1f} {y:.1f} {z:.1f} mm{name}\n"


def find_header(lines: Iterable[tuple[int, str]]) -> Header | None:
    """The first of the numbered lines that names at least half of the required columns."""
    above: list[str] = []
    for (line, text), (next_line, below) in pairwise(chain(islice(lines, MAX_LINES_ABOVE), [(0, "")])):
        if len(text) < 4096 and 2 * sum(map(text.count, digits)) < len(text):
            for separator in filter(text.__contains__, ",;\t| "):
                headings = cells(text, separator)
                named = named_columns(headings, COLUMNS).keys() & set(REQUIRED)
                if len(named) >= (5 if separator == " " else 3):
                    if with_units := _with_units(headings, cells(below, separator)):
                        return Header(line, text, separator, with_units, next_line, above)
                    return Header(line, text, separator, headings, line, above)
        above.append(text)
    return None


def _with_units(headings: Sequence[str], below: Sequence[str]) -> list[str] | None:
    """None unless the row below holds units, and no numbers."""
    units = [cell.strip("()[]- ") for cell in below] + [""] * len(headings)
    known = UNITS & {re.sub("[µμ]", "u", unit.lower()) for unit in units}
    if not known or any(re.match(r"[-+]?[.,]?\d", cell) for cell in below):
        return None
    return [
        heading if not (heading and unit) or heading.rstrip(")]").endswith(unit) else f"{heading} ({unit})"
        for heading, unit in zip(headings, units, strict=False)
    ]


def _columns(headings: Sequence[str]) -> dict[str, Found]:
    named = named_columns(headings, [VOLTS, VOLTS_IMAG, MAGNITUDE])
    # Beside signed volts and another part, a magnitude or a phase says nothing new.
    polar = [MAGNITUDE, PHASE] if "volts" not in named else [PHASE] * (len(named) == 1)
    wanted = [column for column in COLUMNS if column is not VOLTS or list(named) != ["magnitude"]]
    found = find_columns(headings, [*wanted, *polar])
    if units := [cell for cell in other_columns(headings, found) if re.search(r"(\b|_)units?$", cell, re.I)]:
        raise InputError(
            f"the column {units[0]!r} is not read: put each unit in a heading, as in volts (mV), {PASS_OVER}"
        )
    if "phase" in found and not re.search("deg|rad|°", headings[found["phase"].at], re.I):
        raise InputError(f"the phase has no unit: name it phase (deg) or phase (rad), {PASS_OVER}")
    if "magnitude" in found:
        if "phase" not in found:
            raise InputError("a magnitude has no sign: add the column phase (deg), or give signed volts")
        found["volts"] = found.pop("magnitude")
    if missing := [name for name in REQUIRED if name not in found and name != "amperes"]:
        raise InputError(f"the header lacks the column {', '.join(missing)}")
    return found
