"""The Rensselaer ACT3: a current amplitude, then 32 potentials for each of 31 trigonometric drives."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.files.text import number, numbered_lines
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Placement, Profile
from stroke_eit.firmware_interface.single_ended import SingleEnded

ELECTRODES = 32
VALUES = 1 + (ELECTRODES - 1) * ELECTRODES
HZ = 28_800.0
RMS_PER_MILLI = 1e-3 / np.sqrt(2)
"""The files hold peak milliamperes and millivolts."""


def read_act3(path: Path, profile: Profile) -> Iterator[Frame]:
    """`...r.txt` is in phase with the current. The quadrature part joins it if `...q.txt` lies beside it."""
    if path.stem.lower().endswith("q") and (
        path.stem.upper().startswith("ACT") or _sibling(path, "r").exists()
    ):
        raise InputError(
            f"it is the quadrature half of an ACT3 frame: name {_sibling(path, 'r').name} instead"
        )
    values = _values(path)
    potentials: NDArray[np.inexact] = values[1:]
    if path.stem.lower().endswith("r") and _sibling(path, "q").exists():
        potentials = potentials + 1j * _values(_sibling(path, "q"))[1:]
    theta = 2 * np.pi * np.arange(1, ELECTRODES + 1) / ELECTRODES
    drives = np.vstack([np.cos(np.outer(range(1, 17), theta)), np.sin(np.outer(range(1, 16), theta))])
    channels = SingleEnded(values[0] * RMS_PER_MILLI * drives, HZ)
    frame = channels.frame(potentials.reshape(-1, ELECTRODES) * RMS_PER_MILLI)
    # Electrode n is at the angle 2 pi n / 32, which puts number 8 at the top.
    yield Placement(Profile(nose=8))(frame)


def _sibling(path: Path, letter: str) -> Path:
    return path.with_stem(path.stem[:-1] + (letter.upper() if path.stem[-1].isupper() else letter))


def _values(path: Path) -> NDArray[np.float64]:
    with open_text(path) as file:
        values = [number(text.strip(), line) for line, text in islice(numbered_lines(file), VALUES + 1)]
    if len(values) != VALUES:
        raise InputError(f"{path.name} does not hold the {VALUES} numbers of a whole ACT3 frame")
    return np.array(values)
