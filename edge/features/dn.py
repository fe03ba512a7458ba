"""From a frame to a DN matrix, for any pattern, by one precomputed matrix."""

from functools import lru_cache

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.elimination import invert
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.scans.disc import electrode_basis, orders, uniform_ohms
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.edge.vhed import MODES
from stroke_eit.firmware_interface.pattern import Pattern

ORDERS = orders(MODES)
ROWS, COLUMNS = np.triu_indices(2 * MODES)


class DnPrior(msgspec.Struct, frozen=True, kw_only=True):
    """What the fit assumes. Sizes are standard deviations, and those of channels are shares of the rms."""

    first_mode: float = 0.15
    decay: float = 0.85
    """Per mode, since fine detail barely reaches the boundary."""
    offset: float = 0.3
    noise: float = 0.02
    weak: float = 0.1
    """A channel below this has the noise of one this large, and takes no part in the common scale."""
    coverage: float = 0.5
    """The share of the boundary that lies under electrodes."""

    def entries(self) -> Reals:
        """The sd of each entry of dR's upper triangle. No direction round the ring is favoured."""
        m, n = ORDERS[ROWS], ORDERS[COLUMNS]
        return self.first_mode * self.decay ** (m + n) / np.sqrt(m * n) * np.where(ROWS == COLUMNS, 2**0.5, 1)


USUAL_PRIOR = DnPrior()


class DnFit:
    """Fits dR, the change in the ND matrix, to the channels of one pattern. Arrays may be stacks."""

    def __init__(self, pattern: Pattern, prior: DnPrior = USUAL_PRIOR) -> None:
        self.uniform, entries = uniform_ohms(pattern, prior.coverage), prior.entries()
        self.size = size = float(rms(self.uniform))
        self._strong = np.flatnonzero(np.abs(self.uniform) > prior.weak * size)

        basis = electrode_basis(pattern.electrodes, MODES, prior.coverage)
        drive, sense = pattern.currents @ basis, pattern.sensing @ basis
        per_entry = (
            drive[:, ROWS] * sense[:, COLUMNS] + (ROWS != COLUMNS) * drive[:, COLUMNS] * sense[:, ROWS]
        )
        noise = prior.noise * np.hypot(self.uniform, prior.weak * size)
        a = np.hstack([per_entry * entries, pattern.sensing * prior.offset * size]) / noise[:, None]
        if len(a) < a.shape[1]:
            gain = np.linalg.solve(a @ a.T + np.eye(len(a)), a)
        else:
            gain = a @ np.linalg.inv(a.T @ a + np.eye(a.shape[1]))
        self._matrix = (gain[:, : len(entries)] * entries / noise[:, None]).astype(np.float32)

    def change(self, ohms: Reals, reference: Reals | None = None) -> Reals:
        """The difference from the reference, or from a uniform disc, on the scale of conductivity 1.

        The common scale is removed first: conductivity and gain drift by more than an object shows.
        """
        if reference is None:
            return ohms / self._scale(ohms, self.uniform) - self.uniform
        return (ohms / self._scale(ohms, reference) - reference) / self._scale(reference, self.uniform)

    def nd_change(self, change: Reals) -> np.ndarray:
        """The upper triangle of dR."""
        return change.astype(np.float32) @ self._matrix

    def _scale(self, ohms: Reals, base: Reals) -> Reals:
        ratios = ohms.take(self._strong, axis=-1) / base.take(self._strong, axis=-1)
        ratios.sort()
        return ratios[..., len(self._strong) // 2, None]


dn_fit = lru_cache(8)(DnFit)


def dn_matrices(nd_change: np.ndarray) -> Reals:
    """L = (D^-1 + dR)^-1 for each row of `nd_change`; NaN where it is not positive definite."""
    matrices = np.empty((len(nd_change), 2 * MODES, 2 * MODES))
    _fill_inverses(nd_change, matrices)
    return matrices


@kernel
def _fill_inverses(nd_change: np.ndarray, matrices: Reals) -> None:
    for each in range(len(matrices)):
        matrix = matrices[each]
        for entry in range(len(ROWS)):
            i, j = ROWS[entry], COLUMNS[entry]
            matrix[i, j] = matrix[j, i] = nd_change[each, entry] + (i == j) / ORDERS[i]
        if not invert(matrix):
            matrix[:] = np.nan
