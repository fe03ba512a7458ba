"""A disc head's DN matrix, from finite elements inside the skull and a series outside it.

The mesh follows both faces of the skull, and its nodes run outwards, so the last block of one banded
Cholesky factor gives the energy of any potential on the skull. The scalp is uniform and needs no mesh: its
potential is a sum of r^n and r^-n terms, and only the energy inside changes from head to head.
"""

from functools import cache

import numpy as np
from scipy.linalg import cholesky, cholesky_banded

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import orders
from stroke_eit.training.simulation.disc.population import SKULL, Head, Points, stretched
from stroke_eit.training.simulation.planar.mesh import disc_mesh

RINGS = 18  # the last of them is the skull
RIM = 112
SCALP_MODES = 32
"""The modules on which a stored DN matrix depends."""


def dn_matrix(head: Head, modes: int = 16) -> Reals:
    """In the basis cos(n theta)/sqrt(pi), sin(n theta)/sqrt(pi), for n up to `modes`."""
    values, scalp = _scalp(modes)
    energy = scalp + values.T @ _inside().energy(head) @ values
    factor = cholesky(energy, lower=True, check_finite=False)[-2 * modes :, -2 * modes :]
    return turned(factor @ factor.T, head.tilt)


def turned(matrix: Reals, angle: float) -> Reals:
    """The DN or ND matrix of the same body, turned counter-clockwise."""
    phases = np.exp(1j * angle * np.arange(1, len(matrix) // 2 + 1))
    for _ in range(2):
        matrix = (np.ascontiguousarray(matrix).view(complex) * phases).view(float).T
    return matrix


class _Inside:
    """Linear elements on the brain and the skull."""

    def __init__(self) -> None:
        mesh = disc_mesh(RINGS, RIM)
        self._points, self._corners = mesh.p[0] + 1j * mesh.p[1], np.sort(mesh.t, axis=0)
        self._points[:-RIM] *= RINGS / (RINGS - 1)
        self._in_brain = self._corners[2] < mesh.nvertices - RIM
        self._pairs = np.tril_indices(3)
        row, column = (self._corners[each] for each in self._pairs)
        self._width = int(np.max(row - column)) + 1
        self._slots = (column * self._width + row - column).ravel()

    def energy(self, head: Head) -> Reals:
        """S, such that potentials u on the skull's outer nodes cost u^T S u inside."""
        points = np.r_[stretched(self._points[:-RIM], SKULL - head.skull_width), _rim()]
        corners, sigma = points[self._corners], np.full(len(self._in_brain), head.skull_sigma)
        sigma[self._in_brain] = head.brain(corners.mean(axis=0)[self._in_brain], blur=0.5 / RINGS)

        edges = corners[[2, 0, 1]] - corners[[1, 2, 0]]
        area = np.abs((edges[0] * edges[1].conj()).imag) / 2
        entries = (edges[self._pairs[0]] * edges[self._pairs[1]].conj()).real * (sigma / (4 * area))
        band = np.bincount(self._slots, entries.ravel(), len(points) * self._width).reshape(len(points), -1)
        band[-RIM:, 0] += 1  # constants cost nothing, so the factor would not exist
        factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False)
        row, column = np.tril_indices(RIM)
        last = np.zeros((RIM, RIM))
        last[row, column] = factor[row - column, column - RIM]
        return last @ last.T - np.eye(RIM)


_inside = cache(_Inside)


@cache
def _rim() -> Points:
    return stretched(np.exp(2j * np.pi * np.arange(RIM) / RIM), SKULL)


@cache
def _scalp(modes: int) -> tuple[Reals, Reals]:
    """The scalp's terms at the skull's nodes, and their energy in the scalp.

    Those that vanish on the skin come first, and then the DN matrix's own. Each is the real part of an
    analytic f, so Green's identity gives the energy from Re f d(Im f) round the skin and round the skull.
    """

    def round_ellipse(axes: Reals, count: int) -> tuple[Reals, Reals]:
        circle = np.exp(2j * np.pi * np.arange(count) / count)[:, None]
        z, step = stretched(circle, axes), stretched(2j * np.pi / count * circle, axes)
        n, lag = orders(SCALP_MODES), np.tile([1, -1j], SCALP_MODES) / np.sqrt(np.pi)
        rising, falling, own = lag * z**n, lag.conj() * z**-n, slice(2 * modes)
        f = np.hstack([np.log(z), falling - rising, rising[:, own]])
        slope = np.hstack([np.ones_like(z), -n * (falling + rising), (n * rising)[:, own]]) / z
        return f.real, f.real.T @ (slope * step).imag

    energy = round_ellipse(np.ones(2), 512)[1] - round_ellipse(SKULL, 512)[1]
    return round_ellipse(SKULL, RIM)[0], energy
