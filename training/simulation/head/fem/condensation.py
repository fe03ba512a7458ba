"""Green's functions between chosen nodes, by block Cholesky elimination of all the others.

All the work is in large matrix products, in single precision: its error stays under the noise of 80 dB.
"""

from itertools import pairwise

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.linalg.blas import sgemm, ssyrk, strmm
from scipy.linalg.lapack import spotrf, spotri, strtri

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh

LEAST_BLOCK = 64


class Ordering:
    """Splits the nodes that go into blocks, each touching only its two neighbours and the nodes that stay."""

    def __init__(self, mesh: HeadMesh, stays: NDArray[np.bool_]) -> None:
        self.mesh, gone = mesh, int(np.count_nonzero(~stays))
        self.rank = np.empty(len(stays), np.intp)
        self.rank[~stays] = np.arange(gone)
        # Kept nodes go in the order in which the elimination first meets them, which keeps its columns short.
        reach, first = _neighbours(mesh.tets, stays, self.rank, gone)
        self.kept = np.flatnonzero(stays)[np.argsort(first[stays], kind="stable")]
        self.rank[self.kept] = np.arange(gone, len(stays))
        self.ends = [0, min(gone, LEAST_BLOCK)]
        while self.ends[-1] < gone:
            self.ends.append(
                min(gone, max(int(reach[: self.ends[-1]].max()) + 1, self.ends[-1] + LEAST_BLOCK))
            )
        self.met = np.searchsorted(first[self.kept], self.ends[1:])
        self.ground = np.linalg.norm(mesh.points[self.kept], axis=1).argmin()

    def among_kept(self, nodes: Indices) -> Indices:
        return self.rank[nodes] - self.ends[-1]


class Greens:
    """`matrix[i, j]` is the potential at kept node i for one ampere into kept node j."""

    def __init__(self, ordering: Ordering, sigma: Reals) -> None:
        self._ordering, self._steps = ordering, []
        mesh, gone, kept = ordering.mesh, ordering.ends[-1], len(ordering.kept)
        blocks = [*pairwise(ordering.ends), (gone, gone)]
        ranks = ordering.rank[mesh.tets]
        lowest, highest = ranks.min(axis=1), ranks.max(axis=1)

        def part(rows: tuple[int, int], columns: tuple[int, int]) -> Singles:
            return _assemble(ranks, lowest, highest, mesh.stiffness, sigma, *rows, *columns).T

        schur = part((gone, gone + kept), (gone, gone + kept))
        schur[ordering.ground, ordering.ground] *= 2
        link = border = np.zeros((0, 0), np.float32)
        for (rows, following), met in zip(pairwise(blocks), ordering.met, strict=True):
            diagonal, coupling = part(rows, rows), part(rows, (gone, gone + met))
            if link.size:
                diagonal = ssyrk(-1, link, 1, diagonal, trans=1, lower=1, overwrite_c=1)
            if link.size and border.size:
                sgemm(-1, link, border, 1, coupling[:, : border.shape[1]], trans_a=1, overwrite_c=1)
            inverse = strtri(_cholesky(diagonal), lower=1, overwrite_c=1)[0]
            link, border = (
                strmm(1, inverse, each, lower=1, overwrite_b=1) for each in (part(rows, following), coupling)
            )
            if met:
                schur[:met, :met] -= ssyrk(1, border, trans=1, lower=1)
            self._steps.append((inverse, link, border))
        self.matrix: Singles = _mirrored(spotri(_cholesky(schur), lower=1, overwrite_c=1)[0].T)

    def everywhere(self, kept: Singles) -> Singles:
        """Potentials (kept, fields) to (nodes, fields), where current enters at kept nodes alone."""
        parts = [kept, kept[:0]]
        for inverse, link, border in reversed(self._steps):
            parts.append(-inverse.T @ (link @ parts[-1] + border @ kept[: border.shape[1]]))
        return np.concatenate(parts[::-1])[self._ordering.rank]


def _cholesky(matrix: Singles) -> Singles:
    factor, failure = spotrf(matrix, lower=1, overwrite_a=1)
    if failure:
        raise np.linalg.LinAlgError("the mesh has flat elements, or parts that do not touch")
    return factor


@njit(cache=True)
def _neighbours(tets: Indices, stays: NDArray[np.bool_], rank: Indices, gone: int) -> tuple[Indices, Indices]:
    """The last neighbour of each node that goes, and the first of every node, among those that go."""
    reach, first = np.zeros(gone, np.intp), np.full(len(stays), gone)
    for tet in tets:
        for a in tet:
            for b in tet:
                if not stays[a]:
                    first[b] = min(first[b], rank[a])
                    if not stays[b]:
                        reach[rank[a]] = max(reach[rank[a]], rank[b])
    return reach, first


@njit(cache=True)
def _assemble(
    ranks: Indices,
    lowest: Indices,
    highest: Indices,
    stiffness: Reals,
    sigma: Reals,
    top: int,
    bottom: int,
    left: int,
    right: int,
) -> Singles:
    """The transpose of one dense block of the stiffness matrix."""
    block = np.zeros((right - left, bottom - top), np.float32)
    for e in range(len(ranks)):
        if lowest[e] < bottom and highest[e] >= left:
            for a in range(4):
                if top <= ranks[e, a] < bottom:
                    for b in range(4):
                        if left <= ranks[e, b] < right:
                            block[ranks[e, b] - left, ranks[e, a] - top] += sigma[e] * stiffness[e, a, b]
    return block


@njit(cache=True)
def _mirrored(upper: Singles) -> Singles:
    for i in range(len(upper)):
        for j in range(i):
            upper[i, j] = upper[j, i]
    return upper
