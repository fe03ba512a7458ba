"""A picture of the conductivity, by back-projecting the VHED profiles.

To first order, (a_1+ - a_1-)(k) / 2 = -i conj(k) / pi * F(k), where F(k) is the integral of
mu(z) exp(-2i Re(kz)) and mu = (1 - sigma) / (1 + sigma). So each direction of k gives one projection of mu,
as in an X-ray scanner, and the picture is their filtered back-projection.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stroke_eit.edge.vhed import Solver

PIXELS = 96
AXIS = (np.arange(PIXELS) + 0.5) * 2 / PIXELS - 1
"""Pixel centres, in radii."""
DIRECTIONS = 16
CUT_OFF = 2.5
"""Beyond this |k|, noise brings the CGO system near its poles, and the picture turns to stripes."""
STEP = CUT_OFF / 8

PHI = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
TAU = np.arange(-CUT_OFF + STEP / 2, CUT_OFF, STEP)
K = np.outer(np.exp(1j * PHI), TAU)
WINDOW = np.exp(-0.35 * TAU**2) * STEP


@dataclass(frozen=True)
class Picture:
    """The contrast -mu: above zero where the subject conducts better, as blood does."""

    image: NDArray[np.float64]
    """[y, x] on `AXIS`, zero outside the disc. The nose is at +y, and the subject's left at -x."""
    profiles: NDArray[np.float64]
    """[j, s] on `AXIS`: the contrast summed along the line Re(z exp(i PHI[j])) = s."""

    @property
    def peak(self) -> tuple[complex, float]:
        """The place and the value of the strongest contrast."""
        y, x = np.unravel_index(np.abs(self.image).argmax(), self.image.shape)
        return complex(AXIS[x], AXIS[y]), float(self.image[y, x])


def picture(dn: NDArray[np.float64]) -> Picture:
    solver, along_x, along_y, along_s, inside = _operators()
    a_1 = solver.coefficients(dn)[..., 0]
    spectrum = np.nan_to_num(-1j * np.pi * a_1 / (2 * K.conj())) * WINDOW
    image = (along_y * (spectrum * np.abs(TAU)).ravel()) @ along_x.T / (np.pi * DIRECTIONS)
    return Picture(image.real * inside, (spectrum @ along_s.T).real / np.pi)


@cache
def _operators() -> tuple[Solver, NDArray, NDArray, NDArray, NDArray]:
    """exp(2i Re(kz)) is a product of a wave in x and a wave in y."""
    along_x, along_y, along_s = (np.exp(2j * np.outer(AXIS, k)) for k in (K.real, -K.imag, TAU))
    return Solver(TAU, PHI), along_x, along_y, along_s, np.hypot.outer(AXIS, AXIS) <= 1 + 1 / PIXELS
