"""The complete electrode model, assembled by scikit-fem and solved in full, to check the fast solver."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from skfem import Basis, BilinearForm, ElementTetP1, FacetBasis, MeshTet
from skfem.helpers import dot, grad

RADIUS = 0.007  # to the rim, where the contact fades to nothing; it spreads the current by 2.5 mm sd


def resistance(mesh, sigma, places_mm, contact_ohms):
    """R, with U = R I for currents that sum to zero. `sigma` is in S/m, for each element."""
    fem = MeshTet(np.ascontiguousarray(mesh.points.T / 1e3), np.ascontiguousarray(mesh.topology.tets.T))
    body, skin = Basis(fem, ElementTetP1(), intorder=1), FacetBasis(fem, ElementTetP1(), intorder=8)
    x = np.moveaxis(np.asarray(skin.global_coordinates()), 0, -1)
    inner = BilinearForm(lambda u, v, w: w.sigma * dot(grad(u), grad(v))).assemble(body, sigma=sigma[:, None])
    coupling = []
    for centre, ohms in zip(places_mm / 1e3, contact_ohms, strict=True):
        shape = np.maximum(1 - ((x - centre) ** 2).sum(axis=-1) / RADIUS**2, 0) ** 2
        zeta = shape / (ohms * (shape * skin.dx).sum())
        contact = BilinearForm(lambda u, v, w: w.zeta * u * v).assemble(skin, zeta=zeta)
        inner += contact
        coupling.append(-contact @ np.ones(body.N))
    outer, count = sparse.csr_array(np.array(coupling)), len(places_mm)
    system = sparse.block_array([[inner, outer.T], [outer, sparse.diags_array(1 / contact_ohms)]])
    grounded = sparse.csc_array(system)[1:, 1:]
    factor = splu(grounded, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factor.solve(np.eye(grounded.shape[0], count, count - grounded.shape[0]))[-count:]
