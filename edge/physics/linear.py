"""The linear algebra of a physical model: the space of channels, and Gaussian variation within it."""

from functools import cached_property

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.scans.reciprocity import MIN_REDUNDANCY, design, rms, row_space
from stroke_eit.firmware_interface.pattern import Pattern

ASSUMED_NOISE = 10 ** (-45 / 20)  # where no channel is spare to show it


def span(columns: Reals) -> Reals:
    """An orthonormal basis for the columns."""
    sizes, vectors = row_space(columns)
    return columns @ (vectors / sizes)


class Space:
    """What a pattern can read of any body, through electrodes with errors of gain and offset.

    `impedance` is a typical body's matrix. It may lack the last electrode, which is then only a reference:
    what that adds to each injection is left out. Rows are in coordinates of this space.
    """

    def __init__(self, pattern: Pattern, impedance: Reals) -> None:
        self.pattern, count = pattern, len(impedance)
        self._pairs = np.triu_indices(pattern.electrodes, 1)[1] < count
        whole = np.pad(impedance, (0, pattern.electrodes - count))
        sums, ohms = design(pattern), measure(pattern, whole)
        idle = (pattern.currents == 0) & (np.arange(pattern.electrodes) < count)
        potentials = pattern.currents @ whole
        potentials -= np.sum(potentials * idle, axis=1, keepdims=True) / idle.sum(axis=1, keepdims=True)
        sensed = pattern.sensing * potentials * idle
        driven = np.abs(pattern.currents) * sensed.sum(axis=1, keepdims=True)
        errors = np.stack(
            [sensed, driven / 2, np.abs(pattern.sensing) * ohms[:, None], rms(ohms) * pattern.sensing]
        )

        self.basis, self._reference = (
            span(np.hstack([sums, *errors / rms(ohms)])),
            np.empty((pattern.channels, 0)),
        )
        self._spare = pattern.channels - self.basis.shape[1]
        if count < pattern.electrodes:
            self._reference = span(sums[:, ~self._pairs])
            self.basis = span(self.basis - self._reference @ (self._reference.T @ self.basis))
        self._sums = self.basis.T @ sums[:, self._pairs]
        self.typical = ohms @ self.basis
        self._weights = self.basis @ self.typical / (self.typical @ self.typical)
        self.size = float(np.linalg.norm(self.typical) / pattern.channels**0.5)
        self.errors = self.basis.T @ errors
        """(4, coordinates, electrodes): per unit of sensing gain, drive gain, a pair's gain, and offset."""

    def of_pairs(self, pairs: Reals) -> Reals:
        """(coordinates, k), from (k, pairs) transfer resistances."""
        return self._sums @ pairs.T

    def of_impedance(self, impedance: Reals) -> Reals:
        return measure(self.pattern, impedance) @ self.basis

    def usual_errors(self, sd: tuple[float, ...]) -> Reals:
        return np.hstack(list(np.reshape(sd, (-1, 1, 1)) * self.errors))

    def read(self, ohms: Reals) -> tuple[Reals, Reals]:
        """Each row's coordinates, and the sd of its noise, from the part that no body could give."""
        rows = ohms @ self.basis
        if self._spare < MIN_REDUNDANCY:
            return rows, np.full(len(rows), ASSUMED_NOISE * self.size)
        energy = (
            (ohms * ohms).sum(axis=1)
            - (rows * rows).sum(axis=1)
            - ((ohms @ self._reference) ** 2).sum(axis=1)
        )
        return rows, np.sqrt(np.abs(energy) / self._spare)

    def scale(self, ohms: Reals) -> Reals:
        """How much of the typical body each row holds."""
        return ohms @ self._weights


class Gaussian:
    """Rows drawn as `root` z + noise e, where z and e are standard normal."""

    def __init__(self, root: Reals) -> None:
        self._root = root

    @cached_property
    def _eigen(self) -> tuple[Reals, Reals]:
        variances, axes = np.linalg.eigh(self._root @ self._root.T)
        return variances.clip(0), axes

    def rotated(self, rows: Reals) -> Reals:
        """Along the principal axes, where the coordinates are independent."""
        return rows @ self._eigen[1]

    def sd(self, noise: Reals | float) -> Reals:
        """Of each principal axis; a row for each noise level."""
        return np.sqrt(self._eigen[0] + np.square(noise)[..., None])

    def misfit(self, rows: Reals, noise: Reals) -> Reals:
        """The rms distance of each row, in standard deviations. At most about 1 for rows of this kind."""
        return rms(self.rotated(rows) / self.sd(noise))

    def gain(self, rows: Reals, noise: Reals, groups: Reals) -> Reals:
        """For each of the rotated (groups, k, coordinates), the fall in chi-square once it is fitted freely.

        The rows share one fit, since a drifted electrode shows alike at every frequency.
        """
        sd = self.sd(float(np.median(noise)))
        return explained_by(groups / sd, np.mean(self.rotated(rows), axis=0) / sd)


def explained_by(groups: Reals, target: Reals) -> Reals:
    """The energy of `target` that lies in the span of each of the (groups, k, coordinates)."""
    gram, along = groups @ groups.swapaxes(1, 2), groups @ target
    ridge = 1e-6 * np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-12
    return np.sum(
        along * np.linalg.solve(gram + ridge * np.eye(groups.shape[1]), along[..., None])[..., 0], axis=1
    )
