import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.elimination import invert, solve
from stroke_eit.edge.lanes import WIDTH
from stroke_eit.edge.vhed import Solver, vhed_profiles
from stroke_eit.errors import InputError
from tests import textbook

seeds = st.integers(0, 2**32 - 1)


def relative_error(ours, truth):
    return np.abs(ours - truth).max() / np.abs(truth).max()


def on_boundary(coefficients, points):
    return coefficients @ np.exp(-2j * np.pi * np.outer(np.arange(1, 17), np.arange(points)) / points)


def noisy_dn(seed, noise):
    return 0.7 * textbook.D + noise * np.random.default_rng(seed).normal(size=(32, 32))


@given(seeds, st.sampled_from([1e-4, 1e-2, 0.1]), st.integers(1, 70))
def test_profiles_match_the_textbook_equation(seed, noise, points):
    dn = noisy_dn(seed, noise)
    assert relative_error(vhed_profiles(dn, points), textbook.profiles(dn, points)) < 1e-6


@given(seeds, st.lists(st.floats(0.1, 4), min_size=1, max_size=11), st.floats(-7, 7))
def test_any_k_matches_the_textbook_equation(seed, tau, direction):
    dn = noisy_dn(seed, 0.05)
    ours = on_boundary(Solver(tau, [direction]).traces(dn)[:, 0], 32)
    assert relative_error(ours, textbook.omega(dn, np.multiply(tau, np.exp(1j * direction)), 32)) < 1e-6


def test_profiles_match_the_reference(data):
    reference = np.load(data / "vhed_reference/reference.npz")
    assert relative_error(vhed_profiles(reference["head_dn"]), reference["head_profiles"]) < 1e-6


def test_traces_match_the_beltrami_equation_solved_in_the_plane(data):
    reference = np.load(data / "vhed_reference/reference.npz")
    for k, truth in zip(reference["k"], reference["smooth_omega"].swapaxes(0, 1), strict=True):
        ours = Solver([abs(k)], [np.angle(k)]).traces(reference["smooth_dn"])[:, 0, 0]
        assert np.abs(on_boundary(ours, 64) - truth).max() < 2e-5


def test_a_uniform_disc_has_no_profile():
    assert np.abs(vhed_profiles(textbook.D)).max() < 1e-12


def test_a_stack_is_solved_matrix_by_matrix():
    solver = Solver([-2, 0, 1], [0, 1], modes=3)
    stack = np.array([noisy_dn(0, 0.01), -2 * textbook.D, noisy_dn(1, 0.01)])
    together = solver.coefficients(stack)
    assert np.isnan(together[1]).all()
    assert np.array_equal(together[2], solver.coefficients(stack[2]))


@pytest.mark.parametrize(
    "dn", [np.eye(33), np.full((32, 32), np.nan), -3 * textbook.D, textbook.D * 1j, [["a"] * 32] * 32]
)
def test_what_is_not_a_dn_matrix_is_refused(dn):
    with pytest.raises(InputError, match="DN matrix"):
        vhed_profiles(dn)


@pytest.mark.parametrize("points", [0, 2.5, 10**9])
def test_boundary_points_are_checked(points):
    with pytest.raises(InputError, match="boundary_points"):
        vhed_profiles(textbook.D, points)


@given(seeds, st.integers(2, 20))
def test_elimination_pivots_past_a_zero_diagonal(seed, size):
    systems = np.random.default_rng(seed).normal(size=(WIDTH, size, size + 2))
    systems[::2, range(size), range(size)] = 0
    lanes = np.ascontiguousarray(np.moveaxis(systems, 0, -1))
    solve(lanes, size)
    truth = np.linalg.solve(systems[..., :size], systems[..., size:])
    assert relative_error(np.moveaxis(lanes, -1, 0)[..., size:], truth) < 1e-8


def test_inversion_tells_whether_a_matrix_is_positive_definite():
    matrix = noisy_dn(0, 0.05)
    inverse = matrix.copy()
    assert invert(inverse)
    assert np.allclose(inverse @ matrix, np.eye(32))
    assert not invert(np.diag([1.0] * 7 + [-1.0]))
