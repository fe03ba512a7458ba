"""What any passive body could have measured on a pattern.

Whatever lies inside, a channel reads I^T Z M for one symmetric matrix Z. What no Z explains is the
device's error, so one frame measures its own noise, and errors that persist are counted too.
"""

from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.firmware_interface.pattern import Pattern

# With fewer spare channels than this, the misfit says too little about the noise.
MIN_REDUNDANCY = 24


def design(pattern: Pattern) -> Reals:
    """(channels, pairs): each channel, clear of its drive, as a sum over the upper triangle of Z."""
    a, b = np.triu_indices(pattern.electrodes, 1)
    currents, sensing = pattern.currents, pattern.sensing
    return currents[:, a] * sensing[:, b] + currents[:, b] * sensing[:, a]


def row_space(matrix: Reals) -> tuple[Reals, Reals]:
    """The nonzero singular values, and their right singular vectors as columns."""
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    kept = squares > 1e-10 * squares[-1]
    return np.sqrt(squares[kept]), vectors[:, kept]


def rms(values: Reals) -> Reals:
    return np.sqrt(np.einsum("...i,...i", values, values) / values.shape[-1])


@kernel
def energy(values: Reals) -> float:
    total = 0.0
    for value in values:
        total += value * value
    return total


class Reciprocity:
    """The fit of Z, with one additive offset per electrode because real amplifiers have them."""

    def __init__(self, pattern: Pattern) -> None:
        sums = design(pattern)
        singular_values, vectors = row_space(sums)
        reciprocal = sums @ (vectors / singular_values)
        # Z is given whatever both could explain, so offsets keep only what breaks reciprocity.
        beyond = pattern.sensing - reciprocal @ (reciprocal.T @ pattern.sensing)
        directions, sizes, mixtures = np.linalg.svd(beyond, full_matrices=False)
        seen = sizes > 1e-6
        self._basis, self._reciprocal = np.hstack([reciprocal, directions[:, seen]]), len(singular_values)
        offsets_in_z = reciprocal.T @ pattern.sensing @ (mixtures[seen].T / sizes[seen])
        self._z = (vectors / singular_values) @ np.hstack([np.eye(len(singular_values)), -offsets_in_z])
        spare = pattern.channels - self._basis.shape[1]
        self.noise_per_residual = (pattern.channels / spare) ** 0.5 if spare >= MIN_REDUNDANCY else np.nan

    def residual(self, ohms: Reals) -> Reals:
        return ohms - (ohms @ self._basis) @ self._basis.T

    def errors(self, ohms: Reals) -> Reals:
        """For (rows, channels), three rms values of each row: its own, its noise's, and its offsets'.

        The noise is NaN if the pattern has too few channels to spare.
        """
        sizes = np.empty((3, len(ohms)))
        _split_energy(ohms, ohms @ self._basis, self._reciprocal, self.noise_per_residual, sizes)
        return sizes

    def predictor(self, sums: Reals) -> Reals:
        """The matrix that takes a frame to these sums over Z, given as `design` gives them."""
        return sums @ self._z @ self._basis.T


@kernel
def _split_energy(
    ohms: Reals, fitted: Reals, reciprocal: int, noise_per_residual: float, sizes: Reals
) -> None:
    """The basis is orthonormal, so the residual holds whatever energy the fit does not."""
    channels = ohms.shape[1]
    for row in range(len(ohms)):
        whole, offsets = energy(ohms[row]), energy(fitted[row, reciprocal:])
        residual = abs(whole - energy(fitted[row, :reciprocal]) - offsets)
        sizes[0, row] = (whole / channels) ** 0.5
        sizes[1, row] = (residual / channels) ** 0.5 * noise_per_residual
        sizes[2, row] = (offsets / channels) ** 0.5


reciprocity = lru_cache(10)(Reciprocity)
