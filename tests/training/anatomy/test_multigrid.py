import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay

from stroke_eit.training.simulation.anatomy.graph import Graph
from stroke_eit.training.simulation.anatomy.multigrid import Multigrid


@pytest.mark.parametrize(("seed", "nodes"), [(0, 60), (1, 2000), (2, 5000)])
def test_any_network_agrees_with_a_direct_solve(seed, nodes):
    rng = np.random.default_rng(seed)
    triangles = Delaunay(rng.random((nodes, 2))).simplices.astype(np.uint32)
    graph, _ = Graph.joining(nodes, triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    siemens = np.exp(rng.uniform(-8, 0, len(graph.low))).astype(np.float32)
    amperes = rng.normal(size=(nodes, 5))
    amperes -= amperes.mean(axis=0)

    solver = Multigrid(graph, siemens)
    solver.set_conductances(siemens)
    solver.solve(np.arange(nodes), amperes, 1e-5)

    upper = sparse.csr_array((siemens.astype(float), (graph.low, graph.high)), shape=(nodes, nodes))
    direct = spsolve(sparse.csc_array(laplacian(upper + upper.T))[1:, 1:], amperes[1:])
    found = solver.potentials[1:, :5] - solver.potentials[0, :5]
    assert np.linalg.norm(found - direct) < 1e-3 * np.linalg.norm(direct)
