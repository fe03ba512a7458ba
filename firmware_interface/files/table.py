"""The plain recording: a CSV with one row per measurement."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from math import isnan
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.files.columns import Found, other_columns
from stroke_eit.firmware_interface.files.header import REQUIRED, Header, find_header
from stroke_eit.firmware_interface.files.text import (
    NumberRows,
    number_or_gap,
    numbered_lines,
    read_line,
    time_or_gap,
)
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS, MAX_ELECTRODES, Pattern
from stroke_eit.firmware_interface.profile import Profile

FIELDS = (
    "source",
    "sink",
    "plus",
    "minus",
    "hz",
    "amperes",
    "volts",
    "volts_imag",
    "frame",
    "seconds",
    "phase",
)
CHANNEL, ELECTRODES = slice(0, 5), slice(0, 4)
HZ, AMPERES, VOLTS, VOLTS_IMAG, FRAME, SECONDS, PHASE = range(4, 11)
WITH_GAPS = dict.fromkeys(["volts", "volts_imag", "phase"], number_or_gap) | {"seconds": time_or_gap}
MAX_SECONDS = 1e11
"""Unix time passes this only when it is counted in milliseconds or less."""
ANY_ORDER_BYTES = 32 << 20
"""A file up to this size is sorted in memory. A larger one is streamed, so its frames must be in order."""

Rows = NDArray[np.float64]
"""(rows, FIELDS) in SI units, with zeros in the columns that a file lacks."""
Columns = Mapping[str, Found]


def read_table(path: Path, profile: Profile) -> Iterator[Frame]:
    with open_text(path) as file:
        header = find_header(numbered_lines(file))
        if header is None:
            raise InputError(f"it has no header row with the columns {', '.join(REQUIRED)}")
        columns = header.columns()
        others = other_columns(header.headings, columns)
        if others and "amperes" not in columns and not profile.current_stated:
            raise InputError(
                f"line {header.line}: the header lacks the column amperes: if {others[0]!r} or another is "
                "the current, name it so, or else give amperes_rms in a profile"
            )
        blocks = _blocks(file, header, columns)
        small = path.stat().st_size <= ANY_ORDER_BYTES
        groups = _sorted(list(blocks), "frame" in columns, others) if small else _streamed(blocks)
        for index, frame in enumerate(_frames(groups, header, columns, profile)):
            if index == 0 and not _ends_its_last_line(path) and _stops_short(frame.pattern):
                raise InputError("it stops part-way through an injection and a line: is the file truncated?")
            yield frame


def _ends_its_last_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return file.read().rstrip(b"\0").endswith((b"\r", b"\n"))


def _stops_short(pattern: Pattern) -> bool:
    """Whether the last row's injection has fewer rows than any other, as where a lone frame was cut."""
    rows = np.bincount(pattern.injection)
    return np.count_nonzero(rows <= rows[pattern.injection[-1]]) == 1


def _blocks(file: IO[str], header: Header, columns: Columns) -> Iterator[Rows]:
    file.seek(0)
    for _ in range(header.last_line):
        read_line(file)
    places, scales = {name: at for name, (at, _) in columns.items()}, [scale for _, scale in columns.values()]
    parser = NumberRows(header.text, header.separator, places, WITH_GAPS)
    for values, lines in parser.blocks(file, header.last_line + 1):
        rows = np.zeros((len(values), len(FIELDS)), order="F")
        with np.errstate(over="ignore"):
            rows[:, [FIELDS.index(name) for name in columns]] = values * scales
            if "hz" in columns and columns["hz"].scale != 1:
                rows[:, HZ] = rows[:, HZ].round(6)  # 2.01 kHz must equal a baseline's 2010 Hz
        named = rows[:, ELECTRODES]
        faults = {
            f"electrodes are whole numbers from 1 to {MAX_ELECTRODES}": (
                named != np.clip(np.rint(named), 1, MAX_ELECTRODES)
            ),
            "source and sink must differ, and so must plus and minus": named[:, ::2] == named[:, 1::2],
            "amperes cannot be zero": (rows[:, [AMPERES]] == 0) & ("amperes" in columns),
            "hz cannot be negative": rows[:, [HZ]] < 0,
            "the time is too large for seconds: state its unit, as in time (ms)": (
                np.abs(rows[:, [SECONDS]]) > MAX_SECONDS
            ),
            "beside a phase, volts is a magnitude and cannot be negative": (
                (rows[:, [VOLTS]] < 0) & ("phase" in columns)
            ),
        }
        for rule, broken in faults.items():
            if broken.any():
                raise InputError(f"line {lines[broken.any(axis=1).argmax()]}: {rule}")
        if len(rows):
            yield rows


def _sorted(blocks: list[Rows], numbered: bool, others: list[str]) -> Iterator[Rows]:
    """Each frame's rows, wherever they stand in the file."""
    if not blocks:
        return
    rows = np.concatenate(blocks)
    blocks.clear()
    if not numbered:
        rows[:, FRAME] = _repeats(rows, others)
    if np.any(rows[1:, FRAME] < rows[:-1, FRAME]):
        rows = rows[np.argsort(rows[:, FRAME], kind="stable")]
    for start, end in pairwise([*_starts(rows[:, FRAME]), len(rows)]):
        yield rows[start:end]


def _repeats(rows: Rows, others: list[str]) -> NDArray[np.intp] | int:
    """Where no column numbers the frames and every channel repeats, its nth reading is frame n."""
    _, channel, counts = np.unique(rows[:, CHANNEL], axis=0, return_inverse=True, return_counts=True)
    if counts.min() == 1:
        return 1
    if others:
        raise InputError(f"every channel repeats: if the column {others[0]!r} is frame or hz, name it so")
    frames = np.empty(len(rows), np.intp)
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    frames[np.argsort(channel.ravel(), kind="stable")] = np.arange(len(rows)) - firsts + 1
    return frames


def _streamed(blocks: Iterable[Rows]) -> Iterator[Rows]:
    held = np.empty((0, len(FIELDS)))
    for block in blocks:
        rows = np.concatenate([held, block])
        starts = _starts(rows[:, FRAME])
        held = rows[starts[-1] :]
        if np.any(rows[1:, FRAME] < rows[:-1, FRAME]) or len(held) > MAX_CHANNELS:
            raise InputError(
                f"a CSV over {ANY_ORDER_BYTES >> 20} MB needs a frame column, and must be sorted by it"
            )
        yield from (rows[start:end] for start, end in pairwise(starts))
    if len(held):
        yield held


def _starts(frames: NDArray[np.float64]) -> list[int]:
    return [0, *(np.flatnonzero(frames[1:] != frames[:-1]) + 1).tolist()]


def _frames(groups: Iterator[Rows], header: Header, columns: Columns, profile: Profile) -> Iterator[Frame]:
    """Every frame takes the first one's order of channels, so that all share its pattern."""
    pattern = first = None
    emulated = header.emulated()
    for rows in groups:
        if pattern is None or first is None:
            first, pattern = rows.copy(), _pattern(rows, header, profile)
        if not np.array_equal(rows[:, CHANNEL], first[:, CHANNEL]):
            rows = _in_order_of(first, rows)
        volts: NDArray[np.inexact] = rows[:, VOLTS].copy()
        if "phase" in columns:
            volts = volts * np.exp(1j * rows[:, PHASE])
        elif "volts_imag" in columns:
            volts = rows[:, VOLTS : VOLTS_IMAG + 1].copy().view(complex).ravel()
        seconds = None
        if "seconds" in columns and not isnan(start := np.fmin.reduce(rows[:, SECONDS])):
            seconds = float(start)
        if "amperes" in columns:
            np.negative(volts, volts, where=rows[:, AMPERES] < 0)
            yield Frame(pattern, volts, np.abs(rows[:, AMPERES]), seconds, emulated)
        else:
            yield Frame(pattern, volts, profile.amperes_rms, seconds, emulated, profile.current_stated)


def _pattern(rows: Rows, header: Header, profile: Profile) -> Pattern:
    named, ring, layout = rows[:, ELECTRODES].astype(int), header.ring(), header.layout()
    # An electrode that was left out of the file still has its place.
    stated = len(ring) or (layout.electrodes if layout else profile.electrode_count() or 0)
    source, sink, plus, minus = named.T - 1
    pattern = Pattern.from_quadruples(max(int(named.max()), stated), source, sink, plus, minus, rows[:, HZ])
    return pattern.with_layout(layout).placed(ring or pattern.numbers)


def _in_order_of(first: Rows, rows: Rows) -> Rows:
    this, that = f"frame {rows[0, FRAME]:.15g}", f"frame {first[0, FRAME]:.15g}"
    if len(rows) != len(first):
        raise InputError(f"{this} has {len(rows)} rows and {that} has {len(first)}: is the file truncated?")
    ordered = np.empty_like(rows)
    ordered[np.lexsort(first[:, CHANNEL].T)] = rows[np.lexsort(rows[:, CHANNEL].T)]
    if not np.array_equal(ordered[:, CHANNEL], first[:, CHANNEL]):
        raise InputError(f"{this} has other electrodes or frequencies than {that}")
    return ordered
