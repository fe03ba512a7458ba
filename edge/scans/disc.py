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


def electrode_basis(electrodes: int, modes: int, coverage: float = COVERAGE) -> NDArray[np.float64]:
    """(electrodes, 2 modes): cos(n theta) and sin(n theta) over sqrt(pi), averaged over each electrode."""
    n = orders(modes)
    sine_lag = np.tile([0, np.pi / 2], modes)
    waves = np.cos(np.outer(electrode_angles(electrodes), n) - sine_lag)
    return waves * np.sinc(n * coverage / electrodes) / np.sqrt(np.pi)


@lru_cache(8)
def uniform_impedance(electrodes: int, coverage: float = COVERAGE) -> NDArray[np.float64]:
    basis = electrode_basis(electrodes, SERIES_MODES, coverage)
    return (basis / orders(SERIES_MODES)) @ basis.T


def depth_impedance(
    electrodes: int, height: float, covered: float, level: float = 0.5
) -> NDArray[np.float64]:
    """What a cylinder, `height` radii deep, adds to the disc when electrodes cover only a share of its depth.

    Their `level` runs from the floor, 0, to the surface, 1. Vertical mode k adds I_n(q) / (q I_n'(q)) at
    q = k pi / height, which is taken from Amos's bound on the ratio of Bessel functions.
    """
    k, n = np.arange(1, 25)[:, None], orders(SERIES_MODES)
    weights = 2 * (np.cos(k * np.pi * (covered / 2 + level * (1 - covered))) * np.sinc(k * covered / 2)) ** 2
    basis = electrode_basis(electrodes, SERIES_MODES)
    return (basis * np.sum(weights / (np.hypot(n + 1, k * np.pi / height) - 1), axis=0)) @ basis.T


def measure(pattern: Pattern, impedance: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each channel's ohms, from (..., driven electrode, sensing electrode) impedances."""
    potentials = pattern.drives @ impedance
    return (
        potentials[..., pattern.injection, pattern.plus] - potentials[..., pattern.injection, pattern.minus]
    )


def uniform_ohms(pattern: Pattern, coverage: float = COVERAGE) -> NDArray[np.float64]:
    return measure(pattern, uniform_impedance(pattern.electrodes, coverage))
