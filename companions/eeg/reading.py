"""One reader for every format."""

from collections.abc import Sequence
from pathlib import Path

from stroke_eit.companions.eeg.edf import is_edf, read_edf
from stroke_eit.companions.eeg.recording import EegRecording
from stroke_eit.companions.eeg.text import read_text
from stroke_eit.firmware_interface.encoding import open_text

SUFFIXES = {".edf", ".bdf", ".rec", ".mat", ".txt", ".csv", ".tsv", ".asc"}
NOTES = ("readme", "licen", "sha256sums", "notes.")


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.lower().startswith(NOTES)


def read_recording(
    path: Path,
    channels: Sequence[str] = (),
    rate: float | None = None,
    unit: str | None = None,
    variable: str | None = None,
) -> EegRecording:
    """Read an EDF, EDF+, BDF, MATLAB or text file, with its samples in volts.

    `channels` chooses by name; the default is every EEG channel. `rate` in hertz and `unit` (uV, mV or V)
    stand in where the file states none. `variable` names one of a MATLAB file's several arrays.
    Raises `InputError` if the file cannot be used. Example:

        read_recording(Path("night.edf"), ["C3", "C4"]).volts.shape
    """
    if is_edf(path):
        return read_edf(path, channels, unit)
    if path.suffix.lower() == ".mat":
        from stroke_eit.companions.eeg.matlab import read_matlab  # its libraries take long to import

        return read_matlab(path, channels, rate, unit, variable)
    with open_text(path) as text:
        return read_text(text, channels, rate, unit)
