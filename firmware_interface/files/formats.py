"""Which format a file is in, by its content. Only that format's libraries are loaded."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface import recording
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile


@dataclass(frozen=True)
class Format:
    name: str
    reader: str
    """`module:function` within this package."""
    has_names: bool = False
    """Whether a file may hold several recordings, so that the reader also takes the name of one."""

    def frames(self, path: Path, profile: Profile, name: str) -> Iterator[Frame]:
        if name and not self.has_names:
            raise InputError(f"it is one recording ({self.name}), and holds nothing named {name!r}")
        return function(self.reader)(path, profile, *[name] * self.has_names)


RECORDING = Format("stroke-eit recording", "native:read_native")
MATLAB = Format("MATLAB", "containers:read_mat", has_names=True)
OPENINGS: dict[bytes, Format | str] = {
    re.escape(recording.SIGNATURE): RECORDING,
    rb"MATLAB [57]\.|.{124}(\0[\1\2]IM|[\1\2]\0MI)": MATLAB,
    rb"[\0-\x34]\0\0\0.{8}[\0\1]\0\0\0[\x02-\x40]\0\0\0[A-Za-z]": MATLAB,  # version 4 has no signature
    rb"PK\x03\x04.{26}[^\0]{1,255}\.npy": Format("NumPy archive", "containers:read_npz", has_names=True),
    rb"\x89HDF": Format("Sciospec HDF5", "sciospec:read_h5"),
    rb"\x93NUMPY": Format("bare values (NumPy)", "containers:read_npy"),
    rb"\0\0\0[\x01-\x09]|[\x01-\x09]\0\0\0": Format("Swisstom .eit", "swisstom:read_swisstom"),
    rb".{0,300}\xb4\x89.{137}\xb4(\xb4\x89|\x18\x01)": Format("Sciospec capture", "sciospec:read_capture"),
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b": "it is a workbook or archive: save it as CSV, or unpack it",
    rb"# Created by Octave": "it is in Octave's own text format: save it with the option -v7",
}
"""How each binary format begins, or why a file that begins so is refused."""
SCIOSPEC_TEXT = re.compile(r"\d\d? *\n(.*\n){1,2}\d{4}\.\d\d\.\d\d\.")
OPENEIT = re.compile(r"^\s*magnitudes\s*:", re.MULTILINE)


def function(name: str) -> Callable[..., Any]:
    module, attribute = name.split(":")
    return getattr(import_module(f"{__package__}.{module}"), attribute)


def identify(path: Path, profile: Profile) -> Format:
    if path.is_dir():
        return Format("Sciospec folder", "sciospec:read_folder")
    if path.exists() and not path.is_file():
        raise InputError("it is a port or a pipe, not a file; `stroke-eit record` saves what a port sends")
    with path.open("rb") as file:
        opening = file.read(4096)
    if path.suffix == recording.SUFFIX and recording.SIGNATURE.startswith(opening):
        return RECORDING  # its writer died as it began
    if not opening:
        raise InputError("it is empty")
    for expression, kind in OPENINGS.items():
        if re.match(expression, opening, re.DOTALL):
            if isinstance(kind, str):
                raise InputError(kind)
            return kind
    return _text_format(path, profile)


def _text_format(path: Path, profile: Profile) -> Format:
    from stroke_eit.firmware_interface.encoding import open_text
    from stroke_eit.firmware_interface.files import act3, header, text, vector_text

    with open_text(path, 1 << 19) as file:
        opening = file.read(1 << 16) + text.read_line(file)
    lines = [line for line in opening.splitlines(keepends=True) if not line.isspace()]
    if SCIOSPEC_TEXT.match(opening):
        return Format("Sciospec .eit", "sciospec:read_eit")
    if OPENEIT.search(opening[:4096]):
        raise InputError(
            "OpenEIT records magnitudes with no sign or phase, and its stock firmware drives only opposite "
            "electrodes, which spans half of the currents; such data cannot give a DN matrix"
        )
    if header.find_header(enumerate(lines)):
        return Format("CSV", "table:read_table")
    if not profile.vectors and len(lines) == len(opening.split()) == act3.VALUES and "," not in opening:
        return Format("ACT3", "act3:read_act3")
    if profile.vectors or any(map(vector_text.is_numbers, islice(lines, vector_text.MAX_LINES_ABOVE))):
        return Format("bare values (text)", "vector_text:read_text_vectors", has_names=True)
    raise InputError(f"its format is not known: a CSV needs a header row with {', '.join(header.REQUIRED)}")
