"""A head's tetrahedra and their tissues."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from skfem import MeshTet

from stroke_eit.arrays import Indices, Reals

TISSUES = ("scalp", "skull", "csf", "brain")
SCALP, SKULL, CSF, BRAIN = range(4)


@dataclass(frozen=True, eq=False)
class HeadMesh:
    """In metres, from the head's centre. Numbering the nodes from bottom to top keeps the solver fast."""

    points: Reals
    """(nodes, 3)"""
    tets: Indices
    """(elements, 4)"""
    tissue: Indices
    """(elements,): an index into `TISSUES`."""
    skin: Indices
    """(triangles, 3): the boundary."""

    @cached_property
    def fem(self) -> MeshTet:
        return MeshTet(np.ascontiguousarray(self.points.T), np.ascontiguousarray(self.tets.T))

    @cached_property
    def centroids(self) -> Reals:
        return sum(self.points[corner] for corner in self.tets.T) / 4  # type: ignore[return-value]

    @cached_property
    def volumes(self) -> Reals:
        return np.abs(self.fem.mapping().detA) / 6

    @cached_property
    def gradients(self) -> Reals:
        """(elements, 4, 3): of each corner's hat function."""
        inverse = self.fem.mapping().invA
        return np.ascontiguousarray(np.concatenate([-inverse.sum(axis=0)[None], inverse]).transpose(2, 0, 1))

    @cached_property
    def stiffness(self) -> Reals:
        """(elements, 4, 4): each element's matrix at 1 S/m."""
        return self.gradients @ (self.gradients * self.volumes[:, None, None]).transpose(0, 2, 1)

    def nodes_of(self, elements: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.bincount(self.tets[elements].ravel(), minlength=len(self.points)) > 0
