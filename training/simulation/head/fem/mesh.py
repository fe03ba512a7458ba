"""A head's tetrahedra, and the layer that each is in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.training.simulation.head.fem.dissection import Front, dissect

LAYERS = ("scalp", "skull", "csf", "brain")
SCALP, SKULL, CSF, BRAIN = range(4)
SIDES = np.transpose(np.triu_indices(4, 1)).copy()
# Four points in each element, each standing for a quarter of it.
QUARTERS = np.full((4, 4), 0.1381966) + 0.4472136 * np.eye(4)
FLATTEST = 1e-3  # six times the volume, over the cube of the edges; a flatter element is softened


@dataclass(frozen=True, eq=False)
class Topology:
    """All that stays the same while a mesh is morphed."""

    points: Reals
    """(nodes, 3): of any one of its shapes."""
    tets: Indices
    layer: Indices
    """(elements,): an index into `LAYERS`."""
    skin: Indices
    """(triangles, 3): the boundary."""

    @cached_property
    def edges(self) -> tuple[Indices, Indices]:
        """(edges, 2) nodes, and the (elements, 6) edges along each element's `SIDES`."""
        ends = np.sort(self.tets[:, SIDES])
        keys, which = np.unique(ends[..., 0] * len(self.points) + ends[..., 1], return_inverse=True)
        return np.column_stack(np.divmod(keys, len(self.points))), which.reshape(-1, 6)

    @cached_property
    def fronts(self) -> list[Front]:
        return dissect(self.points, self.edges[0])

    @cached_property
    def brain(self) -> Indices:
        return np.flatnonzero(self.layer == BRAIN)

    @cached_property
    def cortex(self) -> Indices:
        """The nodes on the brain's surface."""
        return np.intersect1d(self.tets[self.brain], self.tets[self.layer != BRAIN])


class HeadMesh:
    """`points` is (nodes, 3), in mm in the head frame."""

    def __init__(self, topology: Topology, points: Reals) -> None:
        self.topology, self.points = topology, points
        self.centroids, self.volumes, self.gradients, self.siemens = _elements(points, topology.tets)

    def conductances(self, sigma: Reals) -> Reals:
        """Of each edge, in siemens, given the S/m of each element."""
        edges, sides = self.topology.edges
        return _gathered(sides, self.siemens, sigma, len(edges))


@kernel
def _elements(points: Reals, tets: Indices) -> tuple[Reals, Reals, Reals, Reals]:
    """Each one's centre, its mm^3, the gradients of its hat functions, and its sides' siemens at 1 S/m."""
    count = len(tets)
    centres, volumes = np.zeros((count, 3)), np.empty(count)
    gradients, siemens, x = np.zeros((count, 4, 3)), np.zeros((count, 6)), np.empty((3, 3))
    for e in range(count):
        squares = determinant = 0.0
        for i in range(3):
            for k in range(3):
                x[i, k] = points[tets[e, i + 1], k] - points[tets[e, 0], k]
                squares += x[i, k] ** 2 / 3
        for i in range(3):
            for k in range(3):
                a, b, p, q = (i + 1) % 3, (i + 2) % 3, (k + 1) % 3, (k + 2) % 3
                gradients[e, i + 1, k] = x[a, p] * x[b, q] - x[a, q] * x[b, p]
        for k in range(3):
            determinant += x[0, k] * gradients[e, 1, k]
            centres[e, k] = points[tets[e, 0], k] + (x[0, k] + x[1, k] + x[2, k]) / 4
        size = max(abs(determinant), FLATTEST * squares * np.sqrt(squares))
        volumes[e], scale = size / 6, np.copysign(1 / size, determinant)
        for i in range(1, 4):
            for k in range(3):
                gradients[e, i, k] *= scale
                gradients[e, 0, k] -= gradients[e, i, k]
        for side in range(6):
            for k in range(3):
                product = gradients[e, SIDES[side, 0], k] * gradients[e, SIDES[side, 1], k]
                siemens[e, side] -= 1e-3 * volumes[e] * product
    return centres, volumes, gradients, siemens


@kernel
def _gathered(sides: Indices, siemens: Reals, sigma: Reals, edges: int) -> Reals:
    total = np.zeros(edges)
    for e in range(len(sides)):
        if sigma[e]:
            for side in range(6):
                total[sides[e, side]] += sigma[e] * siemens[e, side]
    return total
