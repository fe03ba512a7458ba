"""Linear elements for div(sigma grad u) = 0, with one banded factorisation per conductivity.

Both boundary maps are Schur complements, E - C^T A^-1 C, so neither needs the potential inside:
with A = F F^T and Y = F^-1 C, the second term is Y^T Y.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee
from skfem import Basis, BilinearForm, ElementTriP1, MeshTri
from skfem.helpers import dot, grad

from stroke_eit.arrays import Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.lanes import WIDTH, load, store
from stroke_eit.edge.scans.disc import orders


@BilinearForm
def conduction(u: Any, v: Any, _: Any) -> Any:
    return dot(grad(u), grad(v))


@dataclass(frozen=True, eq=False)
class ElectrodeArcs:
    """Arcs of the boundary. They need not begin or end at a node."""

    angles: Reals
    widths: Reals
    contact: Reals
    """The contact impedance, in units of the radius over unit conductivity."""


class DiscSolver:
    """Set up once for a mesh. A conductivity is one value per triangle."""

    def __init__(self, mesh: MeshTri) -> None:
        elemental = conduction.elemental(Basis(mesh, ElementTriP1()))
        self._nodes, self._elements = mesh.nvertices, mesh.nelements
        self._place = np.argsort(reverse_cuthill_mckee(elemental.tocsr(), symmetric_mode=True))
        self._rows, self._columns = self._place[elemental.indices]
        self._element = np.tile(np.arange(mesh.nelements), 9)
        self._entries = elemental.data
        self._width = int(np.max(self._rows - self._columns)) + 1
        lower = self._rows >= self._columns
        self._to_band = csr_array(
            (self._entries[lower], (self._slot(self._rows, self._columns)[lower], self._element[lower])),
            shape=(self._nodes * self._width, self._elements),
        ).tocsc()

        boundary = mesh.boundary_nodes()
        angles = np.arctan2(*mesh.p[::-1, boundary])
        self._angles, self._boundary = np.sort(angles), self._place[boundary[np.argsort(angles)]]

    def impedance(self, sigma: Reals, electrodes: ElectrodeArcs) -> Reals:
        """The complete electrode model: Z, such that currents I that sum to zero give potentials Z I."""
        start, end = self._boundary, np.roll(self._boundary, -1)
        length = np.diff(self._angles, append=self._angles[0] + 2 * np.pi)
        centre = (electrodes.angles[:, None] - self._angles + np.pi) % (2 * np.pi) - np.pi
        a, b = (np.clip((centre + side * electrodes.widths[:, None] / 2) / length, 0, 1) for side in (-1, 1))
        # The integrals of 1, t and t^2 over the covered part of each edge, where t runs from 0 to 1 along it.
        weight = length / electrodes.contact[:, None]
        one, t, t_squared = (
            weight * (b - a),
            weight * (b * b - a * a) / 2,
            weight * (b * b * b - a * a * a) / 3,
        )

        band = self._to_band @ sigma
        band[self._slot(start, start)] += (one - 2 * t + t_squared).sum(axis=0)
        band[self._slot(end, end)] += t_squared.sum(axis=0)
        band[self._slot(start, end)] += (t - t_squared).sum(axis=0)
        coupling = np.zeros((self._nodes, len(weight)))
        coupling[start] = (one - t + np.roll(t, 1, axis=1)).T
        admittance = np.diag(one.sum(axis=1)) - self._energy(band, coupling)
        constants = 1 / len(admittance)  # the null space, lifted for the inversion and then taken out
        return np.linalg.inv(admittance + constants) - constants

    def dn_matrix(self, sigma: Reals, modes: int = 16) -> Reals:
        """The Dirichlet-to-Neumann map in the basis cos(n theta)/sqrt(pi), sin(n theta)/sqrt(pi)."""
        data = np.zeros((self._nodes, 2 * modes))
        phases = np.outer(self._angles, orders(modes)) - np.tile([0, np.pi / 2], modes)
        data[self._boundary] = np.cos(phases) / np.sqrt(np.pi)
        flux = csr_array((self._entries * sigma[self._element], (self._rows, self._columns))) @ data
        # A huge diagonal holds the boundary nodes at zero, and leaves the interior's own system.
        band = self._to_band @ sigma
        band[self._slot(self._boundary, self._boundary)] = 1e100
        return data.T @ flux - self._energy(band, flux)

    def _slot(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Where entry (i, j) of a symmetric matrix lies in LAPACK's lower band, flattened by columns."""
        return np.minimum(i, j) * self._width + np.abs(i - j)

    def _energy(self, band: Reals, loads: Reals) -> Reals:
        """loads^T A^-1 loads."""
        factor = cholesky_banded(
            band.reshape(-1, self._width).T, overwrite_ab=True, lower=True, check_finite=False
        )
        count = loads.shape[1]
        solved = np.zeros((self._nodes, count + -count % WIDTH))
        solved[:, :count] = loads
        _substitute(factor.T, solved.reshape(self._nodes, -1, WIDTH))
        return (solved.T @ solved)[:count, :count]


@kernel
def _substitute(factor: Reals, loads: Reals) -> None:
    """loads = F^-1 loads. LAPACK would take the right-hand sides one at a time."""
    nodes, width = factor.shape
    for j in range(nodes):
        for part in range(loads.shape[1]):
            solved = (1 / factor[j, 0]) * load(loads, (j, part))
            store(loads, (j, part), solved)
            for below in range(1, min(width, nodes - j)):
                store(loads, (j + below, part), load(loads, (j + below, part)) - factor[j, below] * solved)
