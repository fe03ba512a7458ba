"""The potentials in a network of resistors, for sixteen patterns of current at once.

Flexible conjugate gradients, preconditioned by a Gauss-Seidel sweep each way around two such steps on a
coarser network: the K-cycle of Notay and Vassilevski (2008). Memory limits the speed, so a step makes only
three passes, in single precision, and the sixteen potentials of a node share a cache line.
"""

import numpy as np

from stroke_eit.arrays import Floats, Indices, Reals, Singles
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.lanes import load, spread, store
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.graph import Graph, Nodes, add_up

LANES = 16
DENSE_NODES = 400
MAX_STEPS = 100
OVERCORRECTION = 1.4
"""Merged nodes make a network stiffer than it is, so its corrections fall short."""
RUN = 512
"""Nodes to a partial sum. A longer sum would lose its small terms."""

Side = tuple[Nodes, Nodes, Singles]
"""Each node's edges to earlier nodes, or to later ones: where they start, their far ends, their siemens."""


class Multigrid:
    """A solver for one graph. `siemens` guides the merging; later conductances may differ from it."""

    def __init__(self, graph: Graph, siemens: Floats) -> None:
        self.graph = graph
        self.potentials, self.residual, self._z, self._p, self._q = _zeros(5, graph.nodes)
        self._coarse: Multigrid | None = None
        if graph.nodes > DENSE_NODES:
            coarse, self._group, self._edge = graph.coarsened(siemens)
            self._coarse = Multigrid(coarse, add_up(self._edge, siemens, len(coarse.low)))

    def set_conductances(self, siemens: Floats) -> None:
        graph, siemens = self.graph, siemens.astype(np.float32, copy=False)
        if self._coarse is None:
            self._inverse = _grounded_inverse(graph, siemens.astype(float))
            return
        self._above = graph.above, graph.high, siemens
        self._below = graph.below, graph.nodes_below, siemens.take(graph.edges_below)
        self._ohms = 1 / graph.degrees(siemens)
        self._coarse.set_conductances(add_up(self._edge, siemens, len(self._coarse.graph.low)))

    def solve(self, nodes: Indices, amperes: Floats, tolerance: float) -> None:
        """Find `potentials` for the (nodes, up to 16) currents, and the `residual` currents that they miss.

        It stops once a step changes the field by less than `tolerance` of its size, in the norm of power.
        """
        self.residual.fill(1e-20)  # a sweep away from a source would reach denormals, which are slow
        self.residual[nodes, : amperes.shape[1]] = amperes
        if not self._descend(MAX_STEPS, tolerance, amperes.shape[1]):
            raise InputError("the solver does not converge: are the conductivities those of tissues, in S/m?")

    def _descend(self, steps: int, tolerance: float = 0.0, lanes: int = LANES) -> bool:
        x, r, z, p, q = self.potentials, self.residual, self._z, self._p, self._q
        if (coarse := self._coarse) is None:
            x[:], r[:] = self._inverse @ r, 0
            return True
        power, pq = np.zeros(LANES), np.full(LANES, np.inf)
        for step in range(steps):
            coarse.residual.fill(0)
            _sweep_up(self._below, self._ohms, self._group, r, z, coarse.residual)
            coarse._descend(2)
            sums = _sweep_down(self._below, self._above, self._ohms, self._group, coarse.potentials, r, q, z)
            zr, zq, zaz = sums.sum(axis=0, dtype=float)
            beta = -zq / pq
            pq = np.maximum(zaz + beta * zq, 1e-30)
            alpha = zr / pq
            factors = np.array([alpha, beta, np.full(LANES, step > 0)], np.float32)
            _advance(self._below, self._above, factors, z, p, q, x, r)
            power += alpha * zr
            if np.all((alpha * zr <= tolerance**2 * power)[:lanes]):
                return True
        return False


def _zeros(count: int, nodes: int) -> Singles:
    """(count, nodes, LANES), starting on a cache line."""
    raw = np.zeros((count * nodes + 1) * LANES, np.float32)
    return raw[-raw.ctypes.data % 64 // 4 :][: count * nodes * LANES].reshape(count, nodes, LANES)


def _grounded_inverse(graph: Graph, siemens: Reals) -> Reals:
    degree = graph.degrees(siemens)
    matrix = np.diag(degree)
    matrix[graph.low, graph.high] = matrix[graph.high, graph.low] = -siemens
    return np.linalg.inv(matrix + np.outer(degree, degree) / degree.sum())


@kernel
def _sweep_up(below: Side, ohms: Singles, group: Nodes, r: Singles, z: Singles, missed: Singles) -> None:
    """Gauss-Seidel from z = 0. Adds the currents that it misses to the coarse nodes'."""
    start, node, siemens = below
    for i in range(len(ohms)):
        inflow = load(r, (i,))
        for k in range(start[i], start[i + 1]):
            inflow += siemens[k] * load(z, (node[k],))
        value = ohms[i] * inflow
        store(z, (i,), value)
        for k in range(start[i], start[i + 1]):
            coarse = (group[node[k]],)
            store(missed, coarse, load(missed, coarse) + siemens[k] * value)


@kernel
def _sweep_down(
    below: Side, above: Side, ohms: Singles, group: Nodes, coarse: Singles, r: Singles, q: Singles, z: Singles
) -> Singles:
    """Add the coarse correction to z, and sweep back. Returns partial sums of z r, z q and z A z."""
    (start_below, low, siemens_below), (start_above, high, siemens_above) = below, above
    sums = np.empty((-(-len(ohms) // RUN), 3, LANES), np.float32)
    for run in range(len(sums) - 1, -1, -1):
        zr = zq = zaz = spread(np.float32(0))
        for i in range(min((run + 1) * RUN, len(ohms)) - 1, run * RUN - 1, -1):
            inflow = load(r, (i,))
            for k in range(start_below[i], start_below[i + 1]):
                correction = np.float32(OVERCORRECTION) * load(coarse, (group[low[k]],))
                inflow += siemens_below[k] * (load(z, (low[k],)) + correction)
            for k in range(start_above[i], start_above[i + 1]):
                inflow += siemens_above[k] * load(z, (high[k],))
            value = ohms[i] * inflow
            store(z, (i,), value)
            zr += value * load(r, (i,))
            zq += value * load(q, (i,))
            for k in range(start_above[i], start_above[i + 1]):
                drop = value - load(z, (high[k],))
                zaz += siemens_above[k] * drop * drop
        store(sums, (run, 0), zr)
        store(sums, (run, 1), zq)
        store(sums, (run, 2), zaz)
    return sums


@kernel
def _advance(
    below: Side, above: Side, factors: Singles, z: Singles, p: Singles, q: Singles, x: Singles, r: Singles
) -> None:
    """p = z + beta p, q = A p, x = keep x + alpha p, r = r - alpha q."""
    (start_below, low, siemens_below), (start_above, high, siemens_above) = below, above
    alpha, beta, keep = load(factors, (0,)), load(factors, (1,)), load(factors, (2,))
    for i in range(len(z)):
        value, outflow = load(z, (i,)), beta * load(q, (i,))
        for k in range(start_below[i], start_below[i + 1]):
            outflow += siemens_below[k] * (value - load(z, (low[k],)))
        for k in range(start_above[i], start_above[i + 1]):
            outflow += siemens_above[k] * (value - load(z, (high[k],)))
        direction = value + beta * load(p, (i,))
        store(p, (i,), direction)
        store(q, (i,), outflow)
        store(x, (i,), keep * load(x, (i,)) + alpha * direction)
        store(r, (i,), load(r, (i,)) - alpha * outflow)
