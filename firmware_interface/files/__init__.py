"""Recordings on disk. `read` knows a format by its content, and loads only that format's libraries."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface import recording
from stroke_eit.firmware_interface.files.table import REQUIRED, find_header, write_csv
from stroke_eit.firmware_interface.files.text import open_text
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Placement, Profile

__all__ = ["Format", "identify", "read", "write", "write_csv"]


@dataclass(frozen=True)
class Format:
    name: str
    reader: str
    """`module:function` within this package."""

    def load(self) -> Callable[[Path, Profile], Iterator[Frame]]:
        module, function = self.reader.split(":")
        return getattr(import_module(f"{__name__}.{module}".rstrip(".")), function)


RECORDING = Format("stroke-eit recording", ":_read_recording")
OPENINGS = {
    re.escape(recording.SIGNATURE): RECORDING,
    rb"MATLAB [57]": Format("MATLAB (KIT4, KTC2023 or bare values)", "matlab:read_matlab"),
    rb"\x89HDF": Format("Sciospec HDF5", "sciospec:read_h5"),
    rb"\x93NUMPY": Format("bare values (NumPy)", "vectors:read_npy"),
    rb"\0\0\0[\x01-\x09]|[\x01-\x09]\0\0\0": Format("Swisstom .eit", "swisstom:read_swisstom"),
    rb"(?s).{0,300}\xb4\x89.{137}\xb4(\xb4\x89|\x18\x01)": Format(
        "Sciospec capture", "sciospec:read_capture"
    ),
    rb"(\xef\xbb\xbf)?\d\d? *\r?\n(.*\n){1,2}\d{4}\.\d\d\.\d\d\.": Format(
        "Sciospec .eit", "sciospec:read_eit"
    ),
}
REFUSED = {
    rb"(?m)^\s*magnitudes\s*:": (
        "OpenEIT records magnitudes with no sign or phase, and its stock firmware drives only opposite "
        "electrodes, which spans half of the currents; such data cannot give a DN matrix"
    ),
    rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b)": "it is a workbook or archive: save it as CSV, or unpack it",
}


def read(path: str | PathLike[str], profile: Profile | None = None) -> Iterator[Frame]:
    """The frames of a recording in any supported format, one at a time, with each electrode in its place.

    Raises InputError, naming the file, on reaching a fault. Only our own recording may hold no frames.
    """
    path, profile = Path(path), profile or Profile()
    try:
        kind, frame = identify(path, profile), None
        for frame in map(Placement(profile), kind.load()(path, profile)):
            yield frame
        if frame is None and kind != RECORDING:
            raise InputError("it holds no whole frame")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def write(path: str | PathLike[str], frames: Iterable[Frame]) -> None:
    """Write a new .csv or .seit file, whole or not at all."""
    suffix = Path(path).suffix.lower()
    if suffix == ".csv":
        write_csv(path, frames)
        return
    if suffix != recording.SUFFIX:
        raise InputError(f"{path}: the name must end in .csv or {recording.SUFFIX}")
    writer = recording.RecordingWriter(path)
    try:
        with writer:
            for frame in frames:
                writer.append(frame)
    except BaseException:
        writer.path.unlink()
        raise


def identify(path: Path, profile: Profile) -> Format:
    if path.is_dir():
        return Format("Sciospec folder", "sciospec:read_folder")
    if path.exists() and not path.is_file():
        raise InputError("it is a port or a pipe, not a file; `stroke-eit record` saves what a port sends")
    with path.open("rb") as file:
        opening = file.read(4096)
    if path.suffix == recording.SUFFIX and recording.SIGNATURE.startswith(opening):
        return RECORDING  # its writer died as it began
    for expression, kind in OPENINGS.items():
        if re.match(expression, opening):
            return kind
    for expression, reason in REFUSED.items():
        if re.search(expression, opening):
            raise InputError(reason)
    with open_text(path) as text:
        if find_header(text):
            return Format("CSV", "table:read_table")
    if profile.vectors:
        return Format("bare values (text)", "vectors:read_text_vectors")
    if re.match(rb"(\xef\xbb\xbf)?([ \t]*[-+]?\d[\d.eE+-]*[ \t]*\r?\n){8}", opening):
        return Format("ACT3", "act3:read_act3")
    if not opening:
        raise InputError("it is empty")
    raise InputError(
        f"its format is not known: a CSV needs a header row with {', '.join(REQUIRED)}, "
        "and bare values need `vectors` in a profile"
    )


def _read_recording(path: Path, profile: Profile) -> Iterator[Frame]:
    with path.open("rb") as file:
        yield from recording.read_recording(file)
