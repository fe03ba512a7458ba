"""EDF, EDF+ and BDF files."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import edfio
import numpy as np
from numpy.typing import NDArray

from stroke_eit.companions.eeg.recording import MAX_SAMPLES, Channel, EegRecording, assemble
from stroke_eit.errors import InputError

EDF, BDF = b"0       ", b"\xffBIOSEMI"
HEADER = 256  # bytes for the file, and as many for each signal
# The standard allows only ASCII, but recorders write the micro sign in their own code.
MICROVOLTS = {"\N{GREEK SMALL LETTER MU}V".encode(code).decode("latin-1") for code in ("utf-8", "shift_jis")}
MICROVOLTS.add("\N{MICRO SIGN}V".encode().decode("latin-1"))


def is_edf(path: Path) -> bool:
    """By its version or, since recorders put other things there, by a header that states its own length."""
    with path.open("rb") as file:
        opening = file.read(HEADER)
    length, signals = opening[184:192].strip(), opening[252:].strip()
    if length.isdigit() and signals.isdigit() and int(length) == HEADER * (1 + int(signals)):
        return True
    return opening.startswith(BDF) or (opening.startswith(EDF) and b"\n" not in opening)


def read_edf(path: Path, wanted: Sequence[str], unit: str | None) -> EegRecording:
    """The pieces of an interrupted recording are joined end to end."""
    with path.open("rb") as source:
        is_bdf = source.read(1) == BDF[:1]
    if is_bdf and path.stat().st_size > 3 * MAX_SAMPLES:
        raise InputError(f"it has over {MAX_SAMPLES:,} samples")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's length, which is checked here
            content = _without_padding(path, 3 if is_bdf else 2)
            file = (edfio.read_bdf if is_bdf else edfio.read_edf)(content, header_encoding="latin-1")
            recording = assemble(list(map(_channel, file.signals)), wanted, unit)
            return replace(recording, continuous=file.is_continuous, annotations=file.annotations)
    except InputError:
        raise
    except (ValueError, ArithmeticError, LookupError, UnboundLocalError) as error:
        raise InputError(f"it is a damaged {'BDF' if is_bdf else 'EDF'} file: {error}") from error


def _without_padding(path: Path, sample_bytes: int) -> Path | bytes:
    """Records past the stated count are kept unless they are filler: a recorder may die before it counts."""
    with path.open("rb") as file:
        header = file.read(HEADER)
        records, signals = int(header[236:244]), int(header[252:])
        if signals < 1:
            raise ValueError("its header counts no signals")
        file.seek(HEADER + 216 * signals)
        record = sample_bytes * sum(int(file.read(8)) for _ in range(signals))
        stated, size = HEADER * (1 + signals) + max(records, 0) * record, path.stat().st_size
        if size < stated:
            raise InputError(f"it is cut short or damaged: it has {size:,} bytes of the {stated:,} it states")
        if records < 1 or record < 1 or size < stated + record:
            return path
        file.seek(stated)
        if len(set(file.read(record))) > 1 or file.read().strip(b"\0 \x1a\xff"):
            return path
        file.seek(0)
        return file.read(stated)


def _channel(signal: edfio.EdfSignal | edfio.BdfSignal) -> Channel:
    unit = "uV" if signal.physical_dimension in MICROVOLTS else signal.physical_dimension
    return Channel(signal.label.strip(), unit, signal.sampling_frequency, partial(_load, signal))


def _load(signal: edfio.EdfSignal | edfio.BdfSignal) -> NDArray[np.float64]:
    # Asking for the ranges raises where they are not numbers; `data` would come back unscaled.
    if np.ptp(signal.physical_range) == 0 or np.ptp(signal.digital_range) == 0:
        return np.empty(0)
    return signal.data
