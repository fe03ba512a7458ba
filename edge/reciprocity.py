"""What any passive body could have measured on a pattern.

Whatever lies inside, a channel reads I^T Z M for one symmetric matrix Z. What no Z explains is the
device's error, so one frame measures its own noise, and errors that persist are counted too.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from firmware_interface.pattern import Pattern

Reals = NDArray[np.float64]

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
        self._offsets = directions[:, seen]
        self._basis = np.hstack([reciprocal, self._offsets])
        offsets_in_z = reciprocal.T @ pattern.sensing @ (mixtures[seen].T / sizes[seen])
        self._z = (vectors / singular_values) @ np.hstack([np.eye(len(singular_values)), -offsets_in_z])
        spare = pattern.channels - self._basis.shape[1]
        self.noise_per_residual = (pattern.channels / spare) ** 0.5 if spare >= MIN_REDUNDANCY else np.nan

    def residual(self, ohms: Reals) -> Reals:
        return ohms - (ohms @ self._basis) @ self._basis.T

    def noise(self, residual: Reals) -> Reals:
        """The error's standard deviation on one channel; NaN if the pattern has too few channels to spare."""
        return rms(residual) * self.noise_per_residual

    def offsets(self, ohms: Reals) -> Reals:
        """The rms, over channels, of what the offsets had to explain."""
        return np.linalg.norm(ohms @ self._offsets, axis=-1) / len(self._offsets) ** 0.5

    def predictor(self, sums: Reals) -> Reals:
        """The matrix that takes a frame to these sums over Z, given as `design` gives them."""
        return sums @ self._z @ self._basis.T


reciprocity = lru_cache(8)(Reciprocity)
