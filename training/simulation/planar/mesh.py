"""Triangles in the unit disc."""

import numpy as np
from scipy.spatial import Delaunay
from skfem import MeshTri


def disc_mesh(rings: int, boundary_nodes: int) -> MeshTri:
    """Nodes on evenly spaced rings, so that a layer whose radius is a ring's is fitted exactly.

    With `boundary_nodes` near 6 `rings` the triangles are about equilateral.
    """
    points = [np.zeros(1, complex)]
    for ring in range(1, rings + 1):
        count = round(boundary_nodes * ring / rings)
        points.append(ring / rings * np.exp(2j * np.pi * (np.arange(count) + (rings - ring) % 2 / 2) / count))
    xy = np.concatenate(points).view(float).reshape(-1, 2)
    return MeshTri(np.ascontiguousarray(xy.T), np.ascontiguousarray(Delaunay(xy).simplices.T))
