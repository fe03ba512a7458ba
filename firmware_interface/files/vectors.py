"""Bare values with no electrodes named, as pyEIT and EIDORS hold them. A profile gives their meaning."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.text import numbered_lines, numbers, open_text
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

SIGNS = {"plain": 1.0, "pyeit": -1.0, "eidors": -1.0}
"""pyEIT senses the later electrode minus the earlier; EIDORS drives from the later to the earlier."""


def read_npy(path: Path, profile: Profile) -> Iterator[Frame]:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways
        raise InputError(f"the NumPy file is truncated, damaged or not numeric: {error}") from error
    return frames_of_array(values, profile)


def frames_of_array(values: NDArray[np.number], profile: Profile) -> Iterator[Frame]:
    """One frame, or a frame in each row or each column."""
    if values.dtype.kind not in "iufc" or values.ndim not in (1, 2):
        raise InputError("it must hold a vector or a matrix of numbers")
    values, channels = np.atleast_2d(values), profile.wired_pattern().channels
    if values.shape == (channels, channels):
        # A square fits both ways round. EIDORS keeps a frame in each column, and pyEIT in each row.
        return _frames(values.T if profile.vectors == "eidors" else values, profile)
    return _frames(values.T if len(values) == channels else values, profile)


def read_text_vectors(path: Path, profile: Profile) -> Iterator[Frame]:
    """A frame on each line, or one value on each line, or a frame in each column."""
    channels = profile.wired_pattern().channels
    with open_text(path) as file:
        rows = (numbers(words, line) for line, text in numbered_lines(file) if (words := _words(text)))
        first = next(rows, None)
        if first is None:
            return
        if len(first) == channels:
            yield from _frames(chain([first], rows), profile)
            return
        held = []
        for row in chain([first], rows):
            if len(row) != len(first):
                raise InputError(
                    f"its lines hold {len(first)} and {len(row)} values, and a frame has {channels}"
                )
            held.append(row)
            if len(held) == channels:
                yield from _frames(np.transpose(held), profile)
                held = []
        if held:
            raise _wrong_size(len(first) if len(first) > len(held) else len(held), channels)


def _words(text: str) -> list[str]:
    """Commas separate values, unless other separators do or the line is one number with a decimal comma."""
    text = text.partition("#")[0].replace('"', "").strip().strip(",;")
    if re.search(r"[^,\s][;\s]+[^,\s]", text) or re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", text):
        return re.split(r"\s*;\s*|\s+", text)
    return [word.strip() for word in text.split(",")] if text else []


def _frames(rows: Iterable[NDArray[np.number]], profile: Profile) -> Iterator[Frame]:
    if profile.vectors is None:
        raise InputError(
            'it names no electrodes, so it needs a profile with vectors = "pyeit", "eidors" or "plain"'
        )
    pattern = profile.wired_pattern()
    for index, row in enumerate(rows, 1):
        if len(row) != pattern.channels:
            raise _wrong_size(len(row), pattern.channels)
        if not np.isfinite(row).all():
            raise InputError(f"value {np.isfinite(row).argmin() + 1} of frame {index} is not a finite number")
        volts = np.array(row, complex if np.iscomplexobj(row) else float)
        yield Frame(pattern, SIGNS[profile.vectors] * volts, profile.amperes_rms)


def _wrong_size(values: int, channels: int) -> InputError:
    return InputError(
        f"a frame has {values} values, but the profile describes {channels}: "
        "check electrodes, skip, sense_skip, hz and driven_channels, and that the file is whole"
    )
