"""One reader for every format. A file's first bytes say which it is."""

from collections.abc import Sequence
from pathlib import Path

from stroke_eit.companions.eeg.edf import BDF, EDF, read_edf
from stroke_eit.companions.eeg.recording import Recording
from stroke_eit.companions.eeg.text import read_text
from stroke_eit.firmware_interface.files.text import open_text

SUFFIXES = {".edf", ".bdf", ".rec", ".txt", ".csv", ".tsv", ".asc"}
NOTES = ("readme", "licen", "sha256sums")


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.lower().startswith(NOTES)


def read_recording(
    path: Path, channels: Sequence[str] = (), rate: float | None = None, unit: str | None = None
) -> Recording:
    """`rate` and `unit` stand in where the file states none."""
    with path.open("rb") as file:
        opening = file.read(256)
    if opening.startswith(BDF) or (opening.startswith(EDF) and b"\n" not in opening):
        return read_edf(path, opening.startswith(BDF), channels, unit)
    with open_text(path) as text:
        return read_text(text, channels, rate, unit)
