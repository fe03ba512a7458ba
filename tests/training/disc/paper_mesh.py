"""The paper's way to a DN matrix: Neumann problems on 131,072 linear triangles, by scikit-fem and splu."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.sparse.linalg import splu
from skfem import Basis, BilinearForm, ElementTriP1, FacetBasis, LinearForm, MeshTri
from skfem.helpers import dot, grad

from stroke_eit.training.simulation.disc.population import SKULL, stretched
from stroke_eit.training.simulation.planar.mesh import disc_mesh

FACES = (0, 0.4375, 0.5, 1)  # the rings that become the centre, the skull's two faces and the skin


@cache
def _plain(rings, skin_nodes):
    """A mesh of rings x skin_nodes triangles, and the 32 currents on its skin."""
    mesh = disc_mesh(rings, skin_nodes)
    skin = FacetBasis(mesh, ElementTriP1(), intorder=4)
    wave = LinearForm(lambda v, w: v * np.cos(w.order * np.arctan2(w.x[1], w.x[0]) - w.lag) / np.sqrt(np.pi))
    loads = [wave.assemble(skin, order=n, lag=lag) for n in range(1, 17) for lag in (0.0, np.pi / 2)]
    return mesh, np.transpose(loads)


def _fitted(points, head):
    """Nodes moved along their rays: onto the skull's faces, and towards the skin, where high modes live."""
    ray = np.exp(1j * np.angle(points))
    ellipses = (SKULL - head.skull_width, SKULL)
    inner, outer = (1 / np.abs(stretched(ray * np.exp(-1j * head.tilt), 1 / axes)) for axes in ellipses)
    brain, skull, scalp = (np.interp(np.abs(points), ends, [0, 1]) for ends in pairwise(FACES))
    return ray * (inner * brain + (outer - inner) * skull + (1 - outer) * scalp * (1.8 - 0.8 * scalp))


def paper_dn_matrix(head, coarsening=1, fitted=True):
    """Unless it is fitted, the mesh is even and its triangles straddle the skull."""
    mesh, loads = _plain(*(count // coarsening for count in ((64, 2048) if fitted else (128, 1024))))
    points = mesh.p[0] + 1j * mesh.p[1]
    points = _fitted(points, head) if fitted else points
    basis = Basis(MeshTri(np.array([points.real, points.imag]), mesh.t), ElementTriP1(), intorder=1)
    conduction = BilinearForm(lambda u, v, w: w.sigma * dot(grad(u), grad(v)))
    stiffness = conduction.assemble(basis, sigma=head.conductivity(points[mesh.t].mean(axis=0))[:, None])
    grounded = stiffness.tocsc()[1:, 1:]
    factors = splu(grounded, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return np.linalg.inv(loads[1:].T @ factors.solve(loads[1:]))


def distance(matrix, reference):
    """The paper's equation (14)."""
    return np.linalg.norm(matrix - reference, 2) / np.linalg.norm(reference, 2)
