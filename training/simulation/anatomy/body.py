"""A head as a network of resistors, whether it came as voxels or as tetrahedra."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stroke_eit.arrays import Floats, Indices, Mask, Reals, Singles
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.graph import Graph
from stroke_eit.training.simulation.anatomy.skin import Skin
from stroke_eit.training.simulation.anatomy.tissues import GREY, SCALP, SKULL, WHITE, Labels

HEAD_MM = 60, 450


@dataclass(frozen=True, eq=False)
class Body:
    graph: Graph
    nodes_mm: Floats
    labels: Labels
    """(elements,): of each voxel or tetrahedron."""
    conductances: Callable[[Singles], Singles]
    """From the S/m of each element to the siemens of each edge."""
    node_ml: Callable[[Mask], Reals]
    """From a choice of elements to the volume of them that each node stands for."""
    skin: Skin
    inside: Indices
    """The elements of CSF, brain and blood."""
    inside_mm: Floats
    inside_ml: Floats

    def moved(self, matrix: Reals) -> "Body":
        """The same body after a rigid motion or a reflection, given as a (4, 4) matrix."""
        skin = replace(self.skin, points_mm=transformed(matrix, self.skin.points_mm))
        nodes_mm, inside_mm = transformed(matrix, self.nodes_mm), transformed(matrix, self.inside_mm)
        return replace(self, nodes_mm=nodes_mm, inside_mm=inside_mm, skin=skin)


def transformed(matrix: Reals, points: Floats) -> Singles:
    return points @ matrix[:3, :3].T.astype(points.dtype) + matrix[:3, 3].astype(points.dtype)


def check_size(extent_mm: Reals) -> None:
    if not HEAD_MM[0] <= extent_mm.max() <= HEAD_MM[1]:
        guess = "; it looks like metres" * bool(extent_mm.max() < 1)
        raise InputError(
            f"the head is {extent_mm.max():.3g} long: its coordinates must be millimetres{guess}"
        )


def check_tissues(labels: Labels, outermost: Labels) -> None:
    """`outermost` has the labels of the elements at the surface."""
    for name, kinds in [("scalp", [SCALP]), ("skull", [SKULL]), ("grey or white matter", [GREY, WHITE])]:
        if not any((labels == kind).any() for kind in kinds):
            raise InputError(f"it has no {name} (label {kinds[0]}, unless you name another numbering)")
    if np.mean(outermost == SCALP) < 0.25:
        raise InputError("its surface is not scalp (label 1): name its numbering of the tissues")


def largest_piece(nodes: int, first: Indices, second: Indices) -> Indices:
    """The nodes of the largest connected piece. Specks beside the head would have no potential."""
    joined = sparse.csr_array((np.ones(len(first), bool), (first, second)), shape=(nodes, nodes))
    piece = connected_components(joined, directed=False)[1]
    return np.flatnonzero(piece == np.bincount(piece).argmax())
