"""Heads on a mesh that the user supplies, in the MATLAB layout of Tizzard and Bayford (2007)."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from skfem import MeshTet

from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, TISSUES, HeadMesh
from stroke_eit.training.simulation.head.population.anatomy import BELT_HEIGHT, Anatomy, Tissues, tilt
from stroke_eit.training.simulation.head.population.belt import TURN_SD, Belt

HEAD_WIDTH = 0.08, 0.25


def load_mesh(path: Path) -> HeadMesh:
    """`vtx` in mm, with the nose at -y and up +z; `tri`; `materials.names` and `.ref`. Counts are from 1.

    The head's centre is taken to be the brain's centre of volume.
    """
    try:
        file = loadmat(path, simplify_cells=True)
        names = [str(name).strip().lower() for name in file["materials"]["names"]]
        tissue = np.array([TISSUES.index(name) for name in names])[file["materials"]["ref"].astype(int) - 1]
        points, tets = file["vtx"] * [-1e-3, -1e-3, 1e-3], file["tri"].astype(np.intp) - 1
        order = np.argsort(points[:, 2], kind="stable")
        points, tets = points[order], np.argsort(order)[tets]
        fem = MeshTet(points.T.copy(), tets.T.copy())
        mesh = HeadMesh(points, tets, tissue, fem.facets[:, fem.boundary_facets()].T.astype(np.intp))
        centre = np.average(mesh.centroids, axis=0, weights=mesh.volumes * (tissue == BRAIN))
    except Exception as error:  # scipy and the layout can fail in a dozen ways, which all mean the same
        raise InputError(
            f"{path} is not a mesh of {', '.join(TISSUES)} with vtx, tri and materials: {error}"
        ) from error
    if not HEAD_WIDTH[0] < (width := np.ptp(points[:, 0])) < HEAD_WIDTH[1]:
        raise InputError(f"the head in {path} is {1e3 * width:.3g} mm wide: its coordinates must be in mm")
    return HeadMesh(points - centre, tets, tissue, mesh.skin)


def on_mesh(mesh: HeadMesh, rng: np.random.Generator) -> Anatomy:
    """The four-layer population's conductivities and belt, on this one shape."""
    return Anatomy(mesh, Tissues().draw(mesh, rng), Belt(BELT_HEIGHT, tilt(TURN_SD, rng)))
