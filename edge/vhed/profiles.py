"""The VHED profiles of Agnelli et al. (2020): CGO traces, transformed from tau to pseudo-time."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.edge.vhed.solver import MODES, SIZE, Solver
from stroke_eit.errors import InputError

TAU = np.linspace(-4, 4, 33)
PSEUDO_TIMES = np.linspace(-2, 2, 256)
MAX_BOUNDARY_POINTS = 65_536


def vhed_profiles(dn: ArrayLike, boundary_points: int = 64) -> NDArray[np.complex128]:
    """The integral over tau of exp(-0.35 tau^2) e^{-i t tau} (omega+ - omega-)(z, tau).

    Parameters
    ----------
    dn
        The 32x32 Dirichlet-to-Neumann matrix of a unit disc whose rim has conductivity 1, in the basis
        cos(n theta)/sqrt(pi), sin(n theta)/sqrt(pi), ordered cos 1, sin 1, cos 2...
    boundary_points
        How many places z = e^{2 pi i j / boundary_points} get a profile.

    Returns
    -------
    ndarray
        Complex, with a row for each z and 256 columns for the pseudo-time t in [-2, 2].

    Examples
    --------
    >>> stroke_eit.vhed_profiles(np.diag(np.repeat(np.arange(1.0, 17), 2)), 2).shape
    (2, 256)
    """
    matrix = np.asarray(dn)
    if matrix.shape != (SIZE, SIZE) or matrix.dtype.kind not in "fiu":
        raise InputError(f"a DN matrix is {SIZE}x{SIZE} and real, not {matrix.shape} of {matrix.dtype}")
    solver, transform = _tables()
    omega = _powers(boundary_points) @ solver.coefficients(matrix)[0].T
    if not np.isfinite(omega.sum()):
        raise InputError("this is not a DN matrix: it must be finite and positive definite")
    return omega @ transform


@lru_cache(1)
def _tables() -> tuple[Solver, NDArray[np.complex128]]:
    weights = np.exp(-0.35 * TAU**2) * (TAU[1] - TAU[0])
    weights[[0, -1]] /= 2
    return Solver(TAU), weights[:, None] * np.exp(-1j * np.outer(TAU, PSEUDO_TIMES))


@lru_cache(8)
def _powers(points: int) -> NDArray[np.complex128]:
    """z^-n at each boundary point."""
    if not isinstance(points, int | np.integer) or not 1 <= points <= MAX_BOUNDARY_POINTS:
        raise InputError(f"boundary_points is a whole number from 1 to {MAX_BOUNDARY_POINTS}, not {points!r}")
    return np.exp(-2j * np.pi * np.outer(np.arange(points), np.arange(1, MODES + 1)) / points)
