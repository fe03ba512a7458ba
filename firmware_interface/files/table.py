"""The plain recording: a CSV with one row per measurement."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError, OutputError
from stroke_eit.firmware_interface.files.text import NumberRows, cells, numbered_lines, open_text
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS, MAX_ELECTRODES, Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.recording import SUFFIX, create

REQUIRED = ("source", "sink", "plus", "minus", "amperes", "volts")
COLUMNS = ("source", "sink", "plus", "minus", "hz", "amperes", "volts", "volts_imag", "frame")
CHANNEL, ELECTRODES = slice(0, 5), slice(0, 4)
HZ, AMPERES, VOLTS, VOLTS_IMAG, FRAME = range(4, 9)
NUMBERING = "# electrodes counter-clockwise from the nose:"
ANY_ORDER_BYTES = 32 << 20
"""A file up to this size is sorted in memory. A larger one is streamed, so its frames must be in order."""

Rows = NDArray[np.float64]
"""(rows, COLUMNS), with zeros in the columns that a file lacks."""


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    separator: str
    names: list[str]
    ring: tuple[int, ...]


def find_header(file: IO[str]) -> Header | None:
    """The first line that names at least half of the required columns, below any title."""
    ring: tuple[int, ...] = ()
    for line, text in islice(numbered_lines(file), 100):
        if NUMBERING in text.lower():
            ring = tuple(int(word) for word in re.findall(r"\d{1,3}", text))
        if "source" not in text.lower() and "volts" not in text.lower():
            continue
        for separator in ",;\t| ":
            names = [_column_name(cell) for cell in cells(text, separator)]
            if len(set(names) & set(REQUIRED)) >= (6 if separator == " " else 3):
                return Header(line, text, separator, names, ring)
    return None


def _column_name(cell: str) -> str:
    """`Volts (V)` is `volts`. Any other unit stays in the name, so that the column is not misread."""
    name = re.sub(r"[\s_-]*[(\[](a|v|hz)[)\]]$", "", cell.lstrip("# ").lower()[:80])
    name = re.sub(r"[\s-]+", "_", name)
    return "hz" if name in ("frequency", "freq") else name


def read_table(path: Path, profile: Profile) -> Iterator[Frame]:
    with open_text(path) as file:
        header = find_header(file)
        if header is None:
            raise InputError(f"it has no header row with the columns {', '.join(REQUIRED)}")
        blocks = _blocks(file, header)
        groups = (
            _sorted(list(blocks), header) if path.stat().st_size <= ANY_ORDER_BYTES else _streamed(blocks)
        )
        for index, frame in enumerate(_frames(groups, header, profile)):
            if index == 0 and not _ends_its_last_line(path) and _stops_short(frame.pattern):
                raise InputError("it stops part-way through an injection and a line: is the file truncated?")
            yield frame


def _ends_its_last_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n"


def _stops_short(pattern: Pattern) -> bool:
    """Whether the last row's injection has fewer rows than any other, as where a lone frame was cut."""
    rows = np.bincount(pattern.injection)
    return np.count_nonzero(rows <= rows[pattern.injection[-1]]) == 1


def _blocks(file: IO[str], header: Header) -> Iterator[Rows]:
    if missing := [name for name in REQUIRED if name not in header.names]:
        raise InputError(f"line {header.line}: the header lacks the column {', '.join(missing)}")
    if twice := [name for name in COLUMNS if header.names.count(name) > 1]:
        raise InputError(f"line {header.line}: the header names the column {twice[0]} twice")
    columns = {name: header.names.index(name) for name in COLUMNS if name in header.names}
    for values, lines in NumberRows(header.text, header.separator, columns).blocks(file, header.line + 1):
        rows = np.zeros((len(values), len(COLUMNS)))
        rows[:, [COLUMNS.index(name) for name in columns]] = values
        named = rows[:, ELECTRODES]
        faults = {
            f"electrodes are whole numbers from 1 to {MAX_ELECTRODES}": (
                named != np.clip(np.rint(named), 1, MAX_ELECTRODES)
            ),
            "source and sink must differ, and so must plus and minus": named[:, ::2] == named[:, 1::2],
            "amperes cannot be zero": rows[:, [AMPERES]] == 0,
            "hz cannot be negative": rows[:, [HZ]] < 0,
        }
        for rule, broken in faults.items():
            if broken.any():
                raise InputError(f"line {lines[broken.any(axis=1).argmax()]}: {rule}")
        if len(rows):
            yield rows


def _sorted(blocks: list[Rows], header: Header) -> Iterator[Rows]:
    """Each frame's rows, wherever they stand in the file."""
    if not blocks:
        return
    rows = np.concatenate(blocks)
    blocks.clear()
    if "frame" not in header.names:
        rows[:, FRAME] = _repeats(rows, header)
    order = np.argsort(rows[:, FRAME], kind="stable")
    for start, end in pairwise([*_starts(rows[order, FRAME]), len(rows)]):
        yield rows[order[start:end]]


def _repeats(rows: Rows, header: Header) -> NDArray[np.intp] | int:
    """Where no column numbers the frames and every channel repeats, its nth reading is frame n."""
    _, channel, counts = np.unique(rows[:, CHANNEL], axis=0, return_inverse=True, return_counts=True)
    if counts.min() == 1:
        return 1
    if unknown := [name for name in header.names if name and name not in COLUMNS]:
        raise InputError(f"every channel repeats: if the column {unknown[0]!r} is frame or hz, name it so")
    frames = np.empty(len(rows), np.intp)
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    frames[np.argsort(channel.ravel(), kind="stable")] = np.arange(len(rows)) - firsts + 1
    return frames


def _streamed(blocks: Iterable[Rows]) -> Iterator[Rows]:
    held = np.empty((0, len(COLUMNS)))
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


def _frames(groups: Iterator[Rows], header: Header, profile: Profile) -> Iterator[Frame]:
    """Every frame takes the first one's order of channels, so that all share its pattern."""
    pattern = first = None
    for rows in groups:
        if pattern is None or first is None:
            first, named = rows.copy(), rows[:, ELECTRODES].astype(int)
            # An electrode that was left out of the file still has its place on the ring.
            electrodes = max(named.max(), len(header.ring) or profile.electrodes or len(profile.numbering))
            source, sink, plus, minus = named.T - 1
            pattern = Pattern.from_quadruples(int(electrodes), source, sink, plus, minus, rows[:, HZ])
            pattern = pattern.placed(header.ring or pattern.numbers)
        if not np.array_equal(rows[:, CHANNEL], first[:, CHANNEL]):
            rows = _in_order_of(first, rows)
        volts = rows[:, VOLTS] + 1j * rows[:, VOLTS_IMAG] if "volts_imag" in header.names else rows[:, VOLTS]
        yield Frame(pattern, volts * np.sign(rows[:, AMPERES]), np.abs(rows[:, AMPERES]))


def _in_order_of(first: Rows, rows: Rows) -> Rows:
    this, that = f"frame {rows[0, FRAME]:.15g}", f"frame {first[0, FRAME]:.15g}"
    if len(rows) != len(first):
        raise InputError(f"{this} has {len(rows)} rows and {that} has {len(first)}: is the file truncated?")
    ordered = np.empty_like(rows)
    ordered[np.lexsort(first[:, CHANNEL].T)] = rows[np.lexsort(rows[:, CHANNEL].T)]
    if not np.array_equal(ordered[:, CHANNEL], first[:, CHANNEL]):
        raise InputError(f"{this} has other electrodes or frequencies than {that}")
    return ordered


def write_csv(path: str | PathLike[str], frames: Iterable[Frame]) -> None:
    """Write a new file, whole or not at all: a CSV that stops early would pass for a shorter recording."""
    descriptor = create(path)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.writelines(_text(frames))
    except BaseException as error:
        Path(path).unlink()
        if isinstance(error, OSError):
            raise OutputError(f"cannot write {path}: {error.strerror}") from error
        raise


def _text(frames: Iterable[Frame]) -> Iterator[str]:
    pattern, is_complex, channels = None, False, []
    for index, frame in enumerate(frames, 1):
        if pattern is None:
            pattern, is_complex = frame.pattern, np.iscomplexobj(frame.volts)
            channels = _channel_cells(pattern)
            if list(pattern.numbers) != sorted(pattern.numbers):
                yield f"{NUMBERING} {' '.join(map(str, pattern.numbers))}\n"
            hz, imaginary = "hz," * any(pattern.frequencies), ",volts_imag" * is_complex
            yield f"frame,source,sink,plus,minus,{hz}amperes,volts{imaginary}\n"
        if frame.pattern != pattern or np.iscomplexobj(frame.volts) != is_complex:
            raise InputError(
                f"the channels change at frame {index}, which only a {SUFFIX} recording can hold"
            )
        amperes = np.broadcast_to(frame.amperes, pattern.channels)
        columns = [amperes, frame.volts.real, frame.volts.imag][: 2 + is_complex]
        rows = zip(channels, *(map(repr, column.tolist()) for column in columns), strict=True)
        yield f"{index}," + f"\n{index},".join(map(",".join, rows)) + "\n"


def _channel_cells(pattern: Pattern) -> list[str]:
    if np.any(np.count_nonzero(pattern.drives, axis=1) != 2):
        raise InputError(
            f"a CSV row has one source and one sink, and this pattern drives more: write {SUFFIX}"
        )
    source, sink = pattern.drives.argmax(axis=1), pattern.drives.argmin(axis=1)
    positions = [source[pattern.injection], sink[pattern.injection], pattern.plus, pattern.minus]
    columns = np.array(pattern.numbers)[positions].tolist() + [pattern.hz.tolist()] * any(pattern.frequencies)
    return [",".join(map(repr, row)) for row in zip(*columns, strict=True)]
