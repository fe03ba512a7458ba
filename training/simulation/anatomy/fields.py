"""Each electrode's field in a head, and all that follows from the fields by reciprocity.

When each edge's conductance changes by a little dg, the resistance between electrodes a and b changes by
-sum(dg v_a v_b), where v_a is the voltage along the edge for one ampere into a.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from stroke_eit.arrays import Floats, Indices, Reals, Singles
from stroke_eit.training.simulation.anatomy.body import Body
from stroke_eit.training.simulation.anatomy.lesions import ISCHEMIA, with_lesion
from stroke_eit.training.simulation.anatomy.multigrid import LANES, Multigrid
from stroke_eit.training.simulation.anatomy.tissues import TISSUES, label_of
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.spectra import load_spectra

TOLERANCE = 3e-3
LESION_TOLERANCE = 0.15
"""Of a field. The resistances are stationary in the fields, so their errors go with its square."""
STEP = 2.0**-9


class Blocks(NamedTuple):
    centres_mm: Reals
    """(blocks, 3): of the tissue in each cube."""
    ml: Reals
    slopes: Singles
    """(blocks, electrodes, electrodes): ohms per unit of log conductivity."""


class Fields:
    """A solved head. Every matrix is (electrodes, electrodes), in ohms, and is read as `resistance` is."""

    resistance: Reals
    """Current from a to b gives U(c) - U(d) = R[a, c] - R[a, d] - R[b, c] + R[b, d]. Rows sum to zero."""
    potentials: Singles
    """(nodes, electrodes): the volts when one ampere enters an electrode and leaves by all evenly."""

    def __init__(self, body: Body, places_mm: Reals, conductivity: Singles) -> None:
        pads, *self._pad_slopes = body.skin.pads(places_mm)
        self._body, self._conductivity, self._sigma = body, conductivity, conductivity[body.labels]
        self._siemens = body.conductances(self._sigma)
        self._solver = Multigrid(body.graph, self._siemens)

        touched, count = np.unique(pads.indices), len(places_mm)
        shares = pads[:, touched].toarray().T
        fields, product = self._respond(self._siemens, touched, shares[:, 1:] - shares[:, :1], TOLERANCE)
        evenly = (np.eye(count) - 1 / count)[1:]
        self.resistance = evenly.T @ product @ evenly
        self.potentials = fields @ evenly.astype(np.float32)

    def tissue_slopes(self) -> Reals:
        """(5, electrodes, electrodes): by the log conductivity of scalp, skull, CSF, grey and white."""
        slopes = [self._growth(self._body.labels == label_of(tissue)) for tissue in TISSUES[:5]]
        return np.array([-self._power(*each) for each in slopes])

    def place_slopes(self) -> Reals:
        """(electrodes, 3, electrodes): what row and column e gain as e slides 1 mm along each axis."""
        return np.stack([slopes @ self.potentials for slopes in self._pad_slopes], axis=1)

    def blocks(self, tissues: str | Sequence[str], size_mm: float) -> Blocks:
        """The slopes by those tissues' conductivity within each cube of a grid, one cube being at the origin.

        Any smooth change of conductivity is a weighted sum of them.
        """
        body, names = self._body, [tissues] if isinstance(tissues, str) else tissues
        chosen = np.isin(body.labels, [label_of(name) for name in names], kind="table")
        ml, (edges, siemens) = body.node_ml(chosen), self._growth(chosen)
        nodes = np.flatnonzero(ml)
        cubes = np.floor(body.nodes_mm[nodes] / size_mm + 0.5).astype(int)
        block = np.full(len(ml), -1)
        block[nodes] = np.unique(cubes @ [2**40, 2**20, 1], return_inverse=True)[1]
        volumes = np.bincount(block[nodes], ml[nodes]).astype(float)
        moments = [np.bincount(block[nodes], ml[nodes] * x) for x in body.nodes_mm[nodes].T]

        low, high = block[body.graph.low[edges]], block[body.graph.high[edges]]
        owner = np.where(low >= 0, low, high)
        order = np.argsort(owner, kind="stable")
        bounds = np.searchsorted(owner[order], np.arange(len(volumes) + 1))
        slopes = np.empty((len(volumes), *self.resistance.shape), np.float32)
        for k in range(len(volumes)):
            own = order[bounds[k] : bounds[k + 1]]
            slopes[k] = -self._power(edges[own], siemens[own])
        return Blocks(np.column_stack(moments) / volumes[:, None], volumes, slopes)

    def change(self, lesion: Lesion, hz: float | None = None) -> Reals:
        """What a lesion adds to `resistance`, in full and not only to first order.

        Ischemia leaves the share of conductivity that the tissue spectra give at `hz`, or else 0.6.
        With U the fields and dA the change of the network's matrix, this is
        -U' dA U + (dA U)' (A + dA)^-1 (dA U).
        """
        graph, ischemia = self._body.graph, ISCHEMIA if hz is None else load_spectra().at(hz)["ischemia"]
        siemens = self._body.conductances(with_lesion(self._body, self._conductivity, lesion, ischemia))
        edges = np.flatnonzero(siemens != self._siemens)
        if not len(edges):
            return np.zeros_like(self.resistance)
        added = (siemens[edges] - self._siemens[edges]).astype(np.float32)
        pairs, touched = np.c_[graph.low[edges], graph.high[edges]], np.zeros(graph.nodes, bool)
        touched[pairs] = True
        ends, node = np.flatnonzero(touched), (touched.cumsum() - 1)[pairs]
        signs, rows = np.tile(np.array([1, -1], np.float32), len(edges)), 2 * np.arange(len(edges) + 1)
        incidence = sparse.csr_array((signs, node.ravel(), rows), shape=(len(edges), len(ends)))
        volts = incidence @ self.potentials[ends]
        amperes = added[:, None] * volts
        sources = incidence.T @ amperes

        # Few combinations of the fields reach a lesion in strength. What they scatter is found by a solve,
        # and serves as a Galerkin basis for the rest.
        power, modes = np.linalg.eigh((volts.T @ (abs(added)[:, None] * volts)).astype(float))
        kept = np.flatnonzero(power > 1e-6 * power[-1])[-LANES:]
        strong = (modes[:, kept] / np.sqrt(power[kept])).astype(np.float32)
        scattered, product = self._respond(siemens, ends, sources @ strong, LESION_TOLERANCE)
        seen = (scattered[ends].T @ sources).astype(float)
        direct = seen @ strong
        change = seen.T @ np.linalg.solve(direct + direct.T - product, seen) - volts.T @ amperes
        return (change + change.T) / 2

    def _respond(
        self, siemens: Floats, nodes: Indices, amperes: Floats, tolerance: float
    ) -> tuple[Singles, Reals]:
        """The fields X of the currents B, and 2 B'X - X'AX, which has only the square of the error of X."""
        solver, count = self._solver, amperes.shape[1]
        solver.set_conductances(siemens)
        fields, missed = np.empty((solver.graph.nodes, count), np.float32), np.zeros((count, count))
        for first in range(0, count, LANES):
            last = min(first + LANES, count)
            solver.solve(nodes, amperes[:, first:last], tolerance)
            fields[:, first:last] = solver.potentials[:, : last - first]
            missed[:last, first:last] = fields[:, :last].T @ solver.residual[:, : last - first]
        product = np.triu(amperes.T @ fields[nodes].astype(float) + missed)
        return fields, product + np.triu(product, 1).T

    def _growth(self, chosen: np.ndarray) -> tuple[Indices, Floats]:
        """The edges whose conductance follows those elements' log conductivity, and their slopes."""
        raised = self._sigma * (1 + np.float32(STEP) * chosen)
        slopes = (self._body.conductances(raised) - self._siemens) / STEP
        edges = np.flatnonzero(slopes)
        return edges, slopes[edges].astype(np.float32)

    def _power(self, edges: Indices, siemens: Floats) -> Reals:
        graph, total = self._body.graph, np.zeros_like(self.resistance)
        for first in range(0, len(edges), 2048):  # few enough to stay in the cache
            some = edges[first : first + 2048]
            volts = self.potentials.take(graph.low[some], 0) - self.potentials.take(graph.high[some], 0)
            total += volts.T @ (siemens[first : first + 2048, None] * volts)
        return total
