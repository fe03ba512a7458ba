"""The cost of one labelled 3D sample, and of one solve, beside a forward solve on the same mesh."""

from dataclasses import replace

import numpy as np
from pyeit.eit import protocol
from pyeit.eit.fem import EITForward
from pyeit.mesh import PyEITMesh
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, template
from stroke_eit.training.simulation.head.population import draw_head
from stroke_eit.training.simulation.head.splits import LESIONS, examine
from tests.benchmarks.timing import compare

SAMPLES = 2 * (1 + len(LESIONS))  # the healthy head and each of its lesions, at each of two frequencies


def run():
    rng, shape = np.random.default_rng(0), template(UNDER_A_BELT)
    head = draw_head(rng, shape)
    mesh, nodes, places = head.mesh, len(head.mesh.points), head.belt()
    sigma, tets = head.solve(places, head.conductivity()).sigma, mesh.topology.tets
    electrodes = KDTree(mesh.points).query(places)[1]
    theirs = PyEITMesh(node=mesh.points / 1e3, element=tets, el_pos=electrodes)
    pyeit = EITForward(theirs, protocol.create(16, dist_exc=3, step_meas=3, parser_meas="std"))
    loads = np.zeros((nodes, 16))
    loads[electrodes, range(16)] = 1

    def one_factorisation(sigma):
        upper = coo_array((mesh.conductances(sigma), tuple(mesh.topology.edges[0].T)), (nodes, nodes))
        both = upper + upper.T
        stiffness = (diags_array(both.sum(axis=0) + (np.arange(nodes) == 0)) - both).tocsc()
        factors = splu(stiffness, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factors.solve(loads)[electrodes]

    def fresh():
        return sigma * rng.uniform(0.9, 1.1, len(tets))

    plain = "one sparse LU, point electrodes"
    for name, baseline in ("pyEIT 1.2.4, one frequency", pyeit.solve_eit), (plain, one_factorisation):
        whole_head = compare(
            f"3D sample, {len(tets)} tetrahedra",
            lambda _: examine(draw_head(rng, shape), 16, 1, rng),
            name,
            baseline,
            fresh,
            rounds=5,
        )
        yield replace(whole_head, seconds=whole_head.seconds / SAMPLES)
    yield compare(
        f"3D solve for 16 electrodes, {len(tets)} tetrahedra",
        lambda _: head.resistance(places, head.conductivity()),
        plain,
        one_factorisation,
        fresh,
        rounds=5,
    )
