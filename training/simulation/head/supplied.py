"""Heads on a mesh that the user supplies, in the MATLAB layout of Tizzard and Bayford (2007)."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from skfem import MeshTet

from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, LAYERS, HeadMesh, Topology

HEAD_WIDTH_MM = 80, 250


def load_mesh(path: Path) -> HeadMesh:
    """`vtx` in mm, with the nose at -y and up +z; `tri`; `materials.names` and `.ref`. Counts are from 1.

    The head's centre is taken to be the brain's centre of volume.
    """
    try:
        file = loadmat(path, simplify_cells=True)
        names = [str(name).strip().lower() for name in file["materials"]["names"]]
        layer = np.array([LAYERS.index(name) for name in names])[file["materials"]["ref"].astype(int) - 1]
        points, tets = (
            np.ascontiguousarray(file["vtx"] * [-1.0, -1, 1]),
            np.ascontiguousarray(file["tri"], np.intp) - 1,
        )
        fem = MeshTet(points.T.copy(), tets.T.copy())
        topology = Topology(
            points, tets, layer, np.ascontiguousarray(fem.facets[:, fem.boundary_facets()].T, np.intp)
        )
        centres = points[tets].mean(axis=1)
        centre = np.average(centres, axis=0, weights=np.abs(fem.mapping().detA) * (layer == BRAIN))
    except Exception as error:  # scipy and the layout can fail in a dozen ways, which all mean the same
        raise InputError(
            f"{path} is not a mesh of {', '.join(LAYERS)} with vtx, tri and materials: {error}"
        ) from error
    if not HEAD_WIDTH_MM[0] < (width := np.ptp(points[:, 0])) < HEAD_WIDTH_MM[1]:
        raise InputError(f"the head in {path} is {width:.3g} mm wide: its coordinates must be in mm")
    return HeadMesh(topology, points - centre)
