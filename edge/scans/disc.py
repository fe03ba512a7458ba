"""The uniform unit disc, as evenly spaced electrodes see it."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stroke_eit.firmware_interface.pattern import Pattern

COVERAGE = 0.5  # the share of the boundary assumed to lie under electrodes
SERIES_MODES = 400


def electrode_angles(electrodes: int) -> NDArray[np.float64]:
    """The nose is at +y, so the patient's left is at -x."""
    return np.pi / 2 + 2 * np.pi * np.arange(electrodes) / electrodes


def orders(modes: int) -> NDArray[np.intp]:
    """1, 1, 2, 2, ...: the diagonal of the uniform disc's DN matrix."""
    return np.repeat(np.arange(1, modes + 1), 2)


def electrode_basis(electrodes: int, modes: int) -> NDArray[np.float64]:
    """(electrodes, 2 modes): cos(n theta) and sin(n theta) over sqrt(pi), averaged over each electrode."""
    n = orders(modes)
    sine_lag = np.tile([0, np.pi / 2], modes)
    waves = np.cos(np.outer(electrode_angles(electrodes), n) - sine_lag)
    return waves * np.sinc(n * COVERAGE / electrodes) / np.sqrt(np.pi)


@lru_cache(4)
def uniform_impedance(electrodes: int) -> NDArray[np.float64]:
    basis = electrode_basis(electrodes, SERIES_MODES)
    return (basis / orders(SERIES_MODES)) @ basis.T


def measure(pattern: Pattern, impedance: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each channel's ohms, from (..., driven electrode, sensing electrode) impedances."""
    potentials = pattern.drives @ impedance
    return (
        potentials[..., pattern.injection, pattern.plus] - potentials[..., pattern.injection, pattern.minus]
    )


def uniform_ohms(pattern: Pattern) -> NDArray[np.float64]:
    return measure(pattern, uniform_impedance(pattern.electrodes))
