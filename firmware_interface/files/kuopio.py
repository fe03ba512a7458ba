"""The University of Eastern Finland's tanks: the KIT4 archive and the Kuopio Tomography Challenge 2023."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.names import Arrays, choose, shapes
from stroke_eit.firmware_interface.files.peers import sensing_pairs
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern

VARIABLES = {  # currents, sensing and volts, and whether the electrodes are numbered clockwise
    ("CurrentPattern", "MeasPattern", "Uel"): True,
    ("Inj", "Mpat", "Uel"): False,
    ("Injref", "Mpat", "Uelref"): False,
}


def is_kuopio(arrays: Arrays) -> bool:
    return any(set(names) <= set(arrays) for names in VARIABLES)


def kuopio_frames(arrays: Arrays, name: str) -> Iterator[Frame]:
    found = {names[-1]: names for names in reversed(VARIABLES) if set(names) <= set(arrays)}
    names = found[choose(shapes({volts: arrays[volts] for volts in found}), name)]
    yield _frame(*(arrays[each] for each in names), clockwise=VARIABLES[names])


def _frame(milliamperes: NDArray, sensing: NDArray, volts: NDArray, *, clockwise: bool) -> Frame:
    """Every injection is read through every column of `sensing`, driven electrodes included."""
    if not (
        milliamperes.ndim == sensing.ndim == 2
        and np.isrealobj(milliamperes)
        and len(milliamperes) == len(sensing)
        and volts.size
        and 4 <= len(sensing) <= MAX_ELECTRODES
        and volts.shape in [(sensing.shape[1], milliamperes.shape[1]), (volts.size,)]
        and volts.size == milliamperes.shape[1] * sensing.shape[1]
    ):
        raise InputError("the sizes of its currents, measurement pattern and voltages disagree")
    plus, minus = sensing_pairs(sensing.T)
    volts = volts.ravel(order="F") * 1.0
    if np.isinf(volts).any():
        raise InputError(f"voltage {np.isinf(volts).argmax() + 1} is infinite")
    injection, pair = np.divmod(np.arange(volts.size), len(plus))
    pattern, drive_ma = Pattern.from_currents(milliamperes.T, injection, plus[pair], minus[pair])
    if clockwise:
        pattern = pattern.placed([1, *range(pattern.electrodes, 1, -1)])
    return Frame(pattern, volts, drive_ma / 1e3)
