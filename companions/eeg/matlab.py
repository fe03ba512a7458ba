"""EEG in a MATLAB file: one array of samples and, if it says so, their rate, names and unit."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stroke_eit.companions.eeg.preamble import RATE_NAME, one_rate
from stroke_eit.companions.eeg.recording import Channel, EegRecording, assemble, counts_up, volts_per
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.matfile import load_mat, numeric_arrays

FEWEST_SAMPLES = 64
RATE = re.compile(rf"(?:.*\.)?(?:{RATE_NAME}|fsample|rate|freq|frequency|hz)(?:_?hz)?", re.IGNORECASE)
NAMES = re.compile(r"labels?|(?:ch|chan|channel|electrode)_?(?:s|names?|labels?)", re.IGNORECASE)
UNIT = re.compile(r"units?", re.IGNORECASE)


def read_matlab(
    path: Path, wanted: Sequence[str], rate: float | None, unit: str | None, variable: str | None
) -> EegRecording:
    """The longer axis is time."""
    variables = load_mat(path)
    arrays = numeric_arrays(variables)
    values = np.atleast_2d(arrays[_chosen(arrays, variable)])
    rows = values.T if len(values) > values.shape[1] else values
    if not np.isfinite(rows).all():
        raise InputError("some of its samples are not finite numbers")
    hz = one_rate(
        [float(a.real.item()) for name, a in arrays.items() if a.size == 1 and RATE.fullmatch(name)], rate
    )
    unnamed = [f"channel {index + 1}" for index in range(len(rows))]
    names = next((each for each in _texts(variables, NAMES) if len(each) == len(rows)), unnamed)
    units = next((each for each in _texts(variables, UNIT) if len(each) in (1, len(rows))), [""])
    units = np.resize(units if any(map(volts_per, units)) else [""], len(rows)).tolist()
    channels = [
        Channel("time" if counts_up(row) else name, its_unit, hz, lambda row=row: row.astype(float))  # type: ignore[misc]
        for name, its_unit, row in zip(names, units, rows, strict=True)
    ]
    return assemble(channels, wanted, unit)


def _chosen(arrays: dict[str, Any], variable: str | None) -> str:
    signals = {
        name: "x".join(map(str, array.shape))
        for name, array in arrays.items()
        if array.ndim in (1, 2) and max(array.shape) >= FEWEST_SAMPLES and array.dtype.kind != "c"
        if array.size and not (array.ndim == 1 and counts_up(array))
    }
    if variable in signals or (not variable and len(signals) == 1):
        return variable or next(iter(signals))
    if not signals:
        raise InputError(
            f"it has no real array of channels by samples, with at least {FEWEST_SAMPLES} samples"
        )
    listed = ", ".join(f"{name} ({shape})" for name, shape in list(signals.items())[:12])
    raise InputError(f"name the array that holds the EEG with --variable; it has {listed}")


def _texts(value: Any, key: re.Pattern[str]) -> Iterator[list[str]]:
    """The lists of words that are stored under such a key, in any struct."""
    for name, each in value.items() if isinstance(value, dict) else ():
        words = each if isinstance(each, list) else np.ravel(each).tolist() if key.fullmatch(name) else []
        if key.fullmatch(name) and words and all(isinstance(word, str) for word in words):
            yield [word.strip() for word in words]
        yield from _texts(each, key)
