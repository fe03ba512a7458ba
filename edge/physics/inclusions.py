"""What round objects, cracks and a wall out of true add to the impedance matrix of the unit disc.

A Moebius map takes any disc inside to a central one of radius rho, and leaves the matrix as it is. There
mode n gains 2 q / (1 - q) / n, with q = mu rho^2n and mu = (1 - sigma) / (1 + sigma).
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import SERIES_MODES, electrode_angles, electrode_basis, orders

CENTRES = np.concatenate(
    [
        radius * np.exp(2j * np.pi * (np.arange(count) + ring / 2) / count)
        for ring, (radius, count) in enumerate(
            [(0, 1), (0.27, 6), (0.48, 12), (0.65, 16), (0.78, 24), (0.88, 32)]
        )
    ]
)
RHO = np.array([0.1, 0.4, 0.6, 0.75])
MODES = np.arange(1, 13)


@lru_cache(2)
def _waves(electrodes: int) -> NDArray[np.complex128]:
    """(centres, electrodes, modes): exp(i n phi) over each electrode, once that centre is mapped to 0."""
    rim = np.exp(
        1j * (electrode_angles(electrodes)[:, None] + np.array([-1, 0, 1]) * np.pi / (3 * electrodes))
    )
    a = CENTRES[:, None, None]
    return np.mean(((rim - a) / (1 - a.conj() * rim))[..., None] ** MODES, axis=2)


def discs(electrodes: int, mu: float) -> Reals:
    """(discs, pairs), for every centre and size."""
    (a, b), waves, q = np.triu_indices(electrodes, 1), _waves(electrodes), mu * RHO[:, None] ** (2 * MODES)
    gains = 2 * q / (1 - q) / (np.pi * MODES)
    return (gains @ (waves[:, a] * waves[:, b].conj()).real.swapaxes(1, 2)).reshape(-1, len(a))


def cracks(electrodes: int) -> Reals:
    """(cracks, pairs): short insulating cuts in four directions, which make discs into other shapes."""
    (a, b), turns = np.triu_indices(electrodes, 1), np.exp(1j * np.pi * np.arange(4) / 4)
    fields = (_waves(electrodes)[:, None, :, 0] * turns[:, None]).real.reshape(-1, electrodes)
    return 0.02 * fields[:, a] * fields[:, b]


def linings(electrodes: int) -> list[Reals]:
    """The matrices of two resistive layers on the wall, a thin one and a thick one."""
    basis, n = electrode_basis(electrodes, SERIES_MODES), orders(SERIES_MODES)
    return [(basis * np.tanh(n * thickness) / n) @ basis.T for thickness in (0.05, 0.15)]


def displacements(electrodes: int) -> Reals:
    """(electrodes, pairs): per radian that each electrode moves along the wall."""
    basis, (a, b) = electrode_basis(electrodes, SERIES_MODES), np.triu_indices(electrodes, 1)
    slope = basis[:, ::2] @ basis[:, 1::2].T - basis[:, 1::2] @ basis[:, ::2].T
    moved = np.arange(electrodes)[:, None]
    return (moved == a) * slope[a, b] + (moved == b) * slope[b, a]
