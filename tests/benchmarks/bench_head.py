"""The cost of one labelled 3D sample, beside one forward solve on the same mesh."""

from dataclasses import replace

import numpy as np
from pyeit.eit import protocol
from pyeit.eit.fem import EITForward
from pyeit.mesh import PyEITMesh
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from stroke_eit.training.simulation.head.population.anatomy import four_layer
from stroke_eit.training.simulation.head.population.template import template
from stroke_eit.training.simulation.head.splits import SPLITS, examine
from tests.benchmarks.timing import compare

# Each placement of the belt counts as one sample, though training pairs it with every lesion of its head.
SAMPLES = SPLITS["train"].belts


def run():
    rng, shape = np.random.default_rng(0), template()
    head = four_layer(shape, rng)
    mesh, nodes = head.mesh, len(head.mesh.points)
    electrodes = KDTree(mesh.points).query(head.belt.fit(mesh, 16, 1, rng)[0].centres)[1]
    theirs = PyEITMesh(node=mesh.points, element=mesh.tets, el_pos=electrodes)
    pyeit = EITForward(theirs, protocol.create(16, dist_exc=3, step_meas=3, parser_meas="std"))

    entries = mesh.tets.repeat(4, axis=1).ravel(), np.tile(mesh.tets, 4).ravel()
    ground = csc_array(([1.0], ([0], [0])), shape=(nodes, nodes))
    loads = np.zeros((nodes, 16))
    loads[electrodes, range(16)] = 1

    def one_factorisation(sigma):
        stiffness = csc_array(((sigma[:, None, None] * mesh.stiffness).ravel(), entries)) + ground
        factors = splu(stiffness, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factors.solve(loads)[electrodes]

    for name, baseline in [
        ("pyEIT 1.2.4, one frequency", pyeit.solve_eit),
        ("one sparse LU, point electrodes", one_factorisation),
    ]:
        whole_head = compare(
            f"3D sample at two frequencies, {len(mesh.tets)} tetrahedra",
            lambda _: examine(four_layer(shape, rng), 16, SAMPLES, 0, rng),
            name,
            baseline,
            lambda: head.sigma[0] * rng.uniform(0.9, 1.1, len(mesh.tets)),
            rounds=5,
        )
        yield replace(whole_head, seconds=whole_head.seconds / SAMPLES)
