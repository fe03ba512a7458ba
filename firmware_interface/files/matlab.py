"""MATLAB files: the KIT4 archive, the Kuopio Tomography Challenge 2023, and bare value vectors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.matfile import load_mat, numeric_arrays
from stroke_eit.firmware_interface.files.vectors import frames_of_array
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern
from stroke_eit.firmware_interface.profile import Profile

LAYOUTS = {  # currents, sensing and volts, and whether the electrodes are numbered clockwise
    ("CurrentPattern", "MeasPattern", "Uel"): True,
    ("Inj", "Mpat", "Uel"): False,
    ("Injref", "Mpat", "Uelref"): False,
}


def read_matlab(path: Path, profile: Profile) -> Iterator[Frame]:
    arrays = numeric_arrays(load_mat(path))
    for names, clockwise in LAYOUTS.items():
        if set(names) <= set(arrays):
            yield _kuopio_frame(*(arrays[name] for name in names), clockwise=clockwise)
            return
    if len(arrays) != 1 or profile.vectors is None:
        raise InputError(
            f"it holds {list(arrays)[:8] or 'no numbers'}, not KIT4's CurrentPattern, "
            "MeasPattern and Uel or KTC2023's Inj, Mpat and Uel; "
            "a single array of values needs `vectors` in a profile"
        )
    yield from frames_of_array(arrays.popitem()[1], profile)


def _kuopio_frame(milliamperes: NDArray, sensing: NDArray, volts: NDArray, *, clockwise: bool) -> Frame:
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
    plus, minus = sensing.argmax(axis=0), sensing.argmin(axis=0)
    electrode = np.arange(len(sensing))[:, None]
    if not np.array_equal(sensing, 1 * (electrode == plus) - (electrode == minus)):
        raise InputError("each column of its measurement pattern must hold one 1 and one -1")
    volts = volts.ravel(order="F") * 1.0
    if not np.isfinite(volts).all():
        raise InputError(f"voltage {np.isfinite(volts).argmin() + 1} is not a finite number")
    injection, pair = np.divmod(np.arange(volts.size), len(plus))
    pattern, drive_ma = Pattern.from_currents(milliamperes.T, injection, plus[pair], minus[pair])
    if clockwise:
        pattern = pattern.placed([1, *range(pattern.electrodes, 1, -1)])
    return Frame(pattern, volts, drive_ma / 1e3)
