"""The complete electrode model, assembled by scikit-fem and solved in full.

The contact conductance of an electrode falls smoothly to zero at its rim, so an electrode may sit
anywhere on the mesh and its readings move smoothly with it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from skfem import Basis, BilinearForm, ElementTetP1, FacetBasis
from skfem.helpers import dot, grad

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh

CONTACT_ORDER = 6


@dataclass(frozen=True)
class Electrodes:
    centres: Reals
    """(electrodes, 3): on the skin."""
    ohms: Reals
    """(electrodes,): the contact impedance of each as a whole."""
    radius: float = 0.007
    """To the rim. 7 mm spreads the current as widely as a uniform disc of 10 mm across."""


def footprint(squared_distance: Reals | float, radius: float) -> Reals:
    return np.maximum(1 - squared_distance / radius**2, 0.0) ** 2


@BilinearForm
def _conduction(u, v, w):  # type: ignore[no-untyped-def]
    return w.sigma * dot(grad(u), grad(v))


@BilinearForm
def _contact(u, v, w):  # type: ignore[no-untyped-def]
    return w.zeta * u * v


def resistance(mesh: HeadMesh, sigma: Reals, electrodes: Electrodes) -> Reals:
    """R, with U = R I for currents that sum to zero. `sigma` is in S/m, for each element."""
    body = Basis(mesh.fem, ElementTetP1(), intorder=1)
    skin = FacetBasis(mesh.fem, ElementTetP1(), intorder=CONTACT_ORDER)
    x = np.moveaxis(np.asarray(skin.global_coordinates()), 0, -1)
    inner, coupling = _conduction.assemble(body, sigma=sigma[:, None]), []
    for centre, ohms in zip(electrodes.centres, electrodes.ohms, strict=True):
        shape = footprint(((x - centre) ** 2).sum(axis=-1), electrodes.radius)
        contact = _contact.assemble(skin, zeta=shape / (ohms * (shape * skin.dx).sum()))
        inner += contact
        coupling.append(-contact @ np.ones(body.N))
    outer = sparse.csr_array(np.array(coupling))
    system = sparse.block_array([[inner, outer.T], [outer, sparse.diags_array(1 / electrodes.ohms)]])
    grounded = sparse.csc_array(system)[1:, 1:]
    factor = splu(grounded, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    count = len(electrodes.ohms)
    return factor.solve(np.eye(grounded.shape[0], count, count - grounded.shape[0]))[-count:]


def transfer(resistances: Reals) -> Reals:
    """(..., n, n) to (..., pairs): all that four-electrode channels can see of R, as `np.triu_indices(n, 1)`.

    They are blind to the diagonal and to adding a_i + a_j, so each row's other entries are made to sum to 0.
    """
    n = resistances.shape[-1]
    rows = resistances.sum(axis=-1) - np.einsum("...ii->...i", resistances)
    a = (rows - rows.sum(axis=-1, keepdims=True) / (2 * n - 2)) / (n - 2)
    i, j = np.triu_indices(n, 1)
    return resistances[..., i, j] - a[..., i] - a[..., j]
