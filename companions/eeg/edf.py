"""EDF, EDF+ and BDF files."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import edfio
import numpy as np
from numpy.typing import NDArray

from stroke_eit.companions.eeg.recording import MAX_SAMPLES, Channel, Recording, assemble
from stroke_eit.errors import InputError

EDF, BDF = b"0       ", b"\xffBIOSEMI"
STILL_RECORDING = "indicates -1 data records"


def read_edf(path: Path, is_bdf: bool, wanted: Sequence[str], unit: str | None) -> Recording:
    """The pieces of an interrupted recording are joined end to end."""
    if is_bdf and path.stat().st_size > 3 * MAX_SAMPLES:
        raise InputError(f"it has over {MAX_SAMPLES:,} samples")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # edfio would go on with a file that is cut short
            warnings.filterwarnings("ignore", f".*{STILL_RECORDING}")
            file = (edfio.read_bdf if is_bdf else edfio.read_edf)(path, header_encoding="latin-1")
            channels = [
                Channel(
                    each.label.strip(), each.physical_dimension, each.sampling_frequency, partial(_load, each)
                )
                for each in file.signals
            ]
            recording = assemble(channels, wanted, unit)
            return replace(recording, continuous=file.is_continuous, annotations=file.annotations)
    except InputError:
        raise
    except UserWarning as warning:
        raise InputError(f"it is cut short or damaged: {str(warning).partition('. ')[0]}") from warning
    except (ValueError, ArithmeticError, LookupError, UnboundLocalError) as error:
        raise InputError(f"it is a damaged {'BDF' if is_bdf else 'EDF'} file: {error}") from error


def _load(signal: edfio.EdfSignal | edfio.BdfSignal) -> NDArray[np.float64]:
    # Asking for the ranges raises where they are not numbers; `data` would come back unscaled.
    if np.ptp(signal.physical_range) == 0 or np.ptp(signal.digital_range) == 0:
        return np.empty(0)
    return signal.data
