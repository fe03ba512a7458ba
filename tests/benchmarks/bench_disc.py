"""A disc head's DN matrix, beside the paper's way to it."""

from functools import partial
from itertools import cycle

import numpy as np

from stroke_eit.training.simulation.disc.population import SHAPES, draw_head
from stroke_eit.training.simulation.disc.solver import dn_matrix
from tests.benchmarks.timing import compare
from tests.training.disc.paper_mesh import distance, paper_dn_matrix


def run():
    rng, shapes = np.random.default_rng(0), cycle(SHAPES)

    def head():
        return draw_head(rng, next(shapes), bleed=True)

    heads = [head() for _ in SHAPES]
    for mesh, fitted in [("fitted", True), ("even", False)]:
        worst = max(distance(dn_matrix(each), paper_dn_matrix(each, fitted=fitted)) for each in heads)
        assert worst < 1e-3 or not fitted, f"the DN matrix is off by {worst:.1e}"
        yield compare(
            f"disc head to DN matrix, within {worst:.1e} of the baseline",
            dn_matrix,
            f"131,072 {mesh} triangles, scikit-fem and splu",
            partial(paper_dn_matrix, fitted=fitted),
            head,
            rounds=4,
        )
