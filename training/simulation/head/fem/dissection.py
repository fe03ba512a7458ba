"""Sparse Cholesky factors of a network of conductances, by nested dissection.

The order of elimination depends on the edges alone, so it is found once for all the heads on one mesh. The
work is then in dense matrix products, in single precision: its error stays under the noise of 80 dB.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ssyrk, strmm
from scipy.linalg.lapack import spotrf, strtri

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.edge.kernel import kernel

LEAF = 128  # nodes; a smaller part is not worth cutting
CUTS = (0.4, 0.45, 0.5, 0.55, 0.6)


class Front(NamedTuple):
    """Nodes that are eliminated together. A place counts through `pivots`, then through `border`."""

    pivots: Indices
    border: Indices
    """The later nodes that they touch, once all earlier ones are gone."""
    edges: Indices
    ends: Indices
    """(edges, 2): the places of their nodes, the later first."""
    children: list[Indices]
    """The places of each child's border, the latest child first."""


def dissect(points: Reals, edges: Indices) -> list[Front]:
    """The fronts in their order of elimination."""
    parts = list(_parts(points, np.arange(len(points)), edges))
    order = np.concatenate([pivots for pivots, _ in parts])
    rank = np.argsort(order)
    ranked = np.sort(rank[edges], axis=1)[:, ::-1]
    fronts, borders, stop = [], list[Indices](), 0
    for pivots, count in parts:
        start, stop = stop, stop + len(pivots)
        own = np.flatnonzero((start <= ranked[:, 1]) & (ranked[:, 1] < stop))
        below = [borders.pop() for _ in range(count)]
        nodes = np.unique(np.concatenate([np.arange(start, stop), ranked[own, 0], *below]))
        borders.append(nodes[len(pivots) :])
        children = [np.searchsorted(nodes, each) for each in below]
        fronts.append(Front(pivots, order[borders[-1]], own, np.searchsorted(nodes, ranked[own]), children))
    return fronts


def _parts(points: Reals, nodes: Indices, edges: Indices) -> Iterator[tuple[Indices, int]]:
    """Two halves, and then the nodes that separate them, each with its number of children."""

    def cuts() -> Iterator[tuple[np.ndarray, Indices]]:
        for along in points.T:
            for level in np.quantile(along[nodes], CUTS):
                above = along > level
                crossing = edges[above[edges[:, 0]] != above[edges[:, 1]]]
                # Of an edge's two ends, the one on more such edges does more to separate.
                weight = np.bincount(crossing.ravel(), minlength=len(points)) + 0.5 * above
                yield above, np.unique(crossing[np.arange(len(crossing)), weight[crossing].argmax(axis=1)])

    above, separator = min(cuts(), key=lambda cut: len(cut[1])) if len(nodes) > LEAF else (None, nodes[:0])
    if above is None or not len(separator):
        yield nodes, 0
        return
    left = np.zeros(len(points), bool)
    left[np.setdiff1d(nodes, separator)] = True
    halves = [half for half in (left & above, left & ~above) if half.any()]
    for half in halves:
        yield from _parts(points, np.flatnonzero(half), edges[half[edges].all(axis=1)])
    yield separator, len(halves)


def potentials(fronts: list[Front], siemens: Reals, diagonal: Reals, currents: Singles) -> Singles:
    """Solve for (nodes, fields), given each edge's conductance and the matrix's diagonal."""
    x, steps, updates = currents.copy(), [], list[Singles]()
    for front in fronts:
        k, m = len(front.pivots), len(front.border)
        a, b, c = (np.zeros(shape, np.float32, "F") for shape in ((k, k), (m, k), (m, m)))
        _assemble(a, b, diagonal[front.pivots], front.ends, siemens[front.edges])
        for places in front.children:
            _add_update(a.T, b.T, c.T, updates.pop().T, places)
        factor, failure = spotrf(a, lower=1, overwrite_a=1)
        if failure:
            raise np.linalg.LinAlgError("the mesh has flat elements, or parts that do not touch")
        inverse = strtri(factor, lower=1, overwrite_c=1)[0]
        x[front.pivots] = forward = inverse @ x[front.pivots]
        if m:
            b = strmm(1, inverse, b, side=1, lower=1, trans_a=1, overwrite_b=1)
            c = ssyrk(-1, b, 1, c, lower=1, overwrite_c=1)
            x[front.border] -= b @ forward
        steps.append((inverse, b))
        updates.append(c)
    for front, (inverse, b) in zip(reversed(fronts), reversed(steps), strict=True):
        x[front.pivots] = inverse.T @ (x[front.pivots] - b.T @ x[front.border])
    return x


@kernel
def _assemble(a: Singles, b: Singles, diagonal: Reals, ends: Indices, siemens: Reals) -> None:
    for i in range(len(a)):
        a[i, i] = diagonal[i]
    for edge in range(len(ends)):
        row, column = ends[edge, 0], ends[edge, 1]
        if row < len(a):
            a[row, column] = -siemens[edge]
        else:
            b[row - len(a), column] = -siemens[edge]


@kernel
def _add_update(a: Singles, b: Singles, c: Singles, update: Singles, places: Indices) -> None:
    """Each matrix is transposed, so that the inner loops run along memory."""
    k = len(a)
    split = np.searchsorted(places, k)
    for j in range(split):
        for i in range(j, split):
            a[places[j], places[i]] += update[j, i]
        for i in range(split, len(places)):
            b[places[j], places[i] - k] += update[j, i]
    for j in range(split, len(places)):
        for i in range(j, len(places)):
            c[places[j] - k, places[i] - k] += update[j, i]
