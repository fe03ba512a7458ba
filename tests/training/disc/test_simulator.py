from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_eit.edge.scans.disc import measure, orders
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.disc.belt import belt_energy, draw_electrodes, impedance
from stroke_eit.training.simulation.disc.population import RIGHT, SHAPES, SKULL, Texture, draw_head, stretched
from stroke_eit.training.simulation.disc.solver import SCALP_MODES, dn_matrix
from stroke_eit.training.simulation.planar.mesh import disc_mesh
from stroke_eit.training.simulation.planar.solver import DiscSolver
from tests.training.disc.paper_mesh import distance, paper_dn_matrix

SEEDS = st.integers(0, 2**32 - 1)
X = np.linspace(-1, 1, 201)
GRID = (X + 1j * X[:, None]).ravel()


def test_the_papers_way_converges_to_our_matrix():
    head = draw_head(np.random.default_rng(1), "multiple", bleed=True)
    ours, (coarse, fine) = dn_matrix(head), (paper_dn_matrix(head, coarsening) for coarsening in (4, 2))
    assert distance(ours, fine) == pytest.approx(distance(ours, coarse) / 4, rel=0.2)
    assert distance(ours, (4 * fine - coarse) / 3) < 1e-3
    # The skull and the high modes dwarf the lesion, so it is checked by itself.
    healthy = replace(head, lesions=())
    assert distance(ours - dn_matrix(healthy), fine - paper_dn_matrix(healthy, 2)) < 0.05


def test_a_uniform_head_is_the_uniform_disc():
    uniform = replace(draw_head(np.random.default_rng(0), "circular", False), skull_sigma=1.0, lesions=())
    uniform = replace(uniform, texture=lambda points: np.ones(len(points)))
    assert distance(dn_matrix(uniform), np.diag(orders(16))) < 3e-4


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(SHAPES), st.booleans())
def test_a_bleed_only_raises_the_matrix_and_ischemia_only_lowers_it(seed, shape, bleed):
    head = draw_head(np.random.default_rng(seed), shape, bleed)
    change = np.linalg.eigvalsh(dn_matrix(head) - dn_matrix(replace(head, lesions=()))) * (1 if bleed else -1)
    assert change.min() > -1e-9
    assert change.max() > 1e-4


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(SHAPES))
def test_heads_keep_to_the_papers_table(seed, shape):
    head = draw_head(np.random.default_rng(seed), shape, bleed=True)
    assert 0.03 <= head.skull_width <= (0.05 if shape == "multiple" else 0.04)
    assert len(head.lesions) == 1 + (shape == "multiple")
    for lesion in head.lesions:
        assert lesion.centre.real > RIGHT
        assert 0.1 <= lesion.radius <= 0.15
        area = np.sum(lesion.depth(GRID) > 0) * (X[1] - X[0]) ** 2
        assert area == pytest.approx(np.pi * lesion.radius**2, rel=0.08)


def test_the_texture_just_spans_the_brains_range():
    sigma = Texture.draw(np.random.default_rng(0), SKULL)(GRID[np.abs(stretched(GRID, 1 / SKULL)) < 1])
    assert (sigma.min(), sigma.max()) == pytest.approx((0.8, 1.1), abs=0.01)
    assert np.mean(np.isin(sigma, [sigma.min(), sigma.max()])) < 0.005


def test_the_belt_reads_what_finite_elements_under_the_same_electrodes_do():
    belt, pattern = draw_electrodes(np.random.default_rng(0), 32, 0.01), Pattern.skip(32, 2)
    mesh = disc_mesh(40, 320)
    x, y = mesh.p[:, mesh.t].mean(axis=1)
    solver, sigma = DiscSolver(mesh), np.where(np.hypot(x - 0.3, y - 0.2) < 0.3, 4.0, 1.0)
    uniform = np.ones_like(sigma)
    dn = (
        np.diag(orders(SCALP_MODES))
        + solver.dn_matrix(sigma, SCALP_MODES)
        - solver.dn_matrix(uniform, SCALP_MODES)
    )
    ours, theirs = (
        measure(pattern, z) for z in (impedance(dn, belt_energy(belt)), solver.impedance(sigma, belt))
    )
    assert distance(ours, theirs) < 5e-3
