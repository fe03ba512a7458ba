import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.scans.disc import electrode_angles, measure, orders
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.planar.mesh import disc_mesh
from stroke_eit.training.simulation.planar.solver import DiscSolver, ElectrodeArcs

RADIUS = 0.5


def layered_eigenvalues(n, inner):
    """The DN map of a disc with conductivity `inner` within RADIUS and 1 outside."""
    reflection = (1 - inner) / (1 + inner) * RADIUS ** (2 * n)
    return n * (1 - reflection) / (1 + reflection)


def layered(rings, inner):
    mesh = disc_mesh(rings, 6 * rings)
    inside = np.hypot(*mesh.p)[mesh.t].max(axis=0) < RADIUS + 1e-9
    return DiscSolver(mesh), np.where(inside, inner, 1.0)


def spectral_impedance(belt, inner, modes=400):
    """The complete electrode model by a Fourier series, with no mesh."""
    n = np.arange(-modes, modes + 1)

    def over_electrodes(k):
        k = k[..., None]
        return (
            belt.widths / belt.contact * np.sinc(k * belt.widths / 2 / np.pi) * np.exp(-1j * k * belt.angles)
        )

    mass = over_electrodes(np.arange(-2 * modes, 2 * modes + 1)).sum(axis=-1)[n[:, None] - n + 2 * modes]
    system, coupling = np.diag(2 * np.pi * layered_eigenvalues(abs(n), inner)) + mass, over_electrodes(n)
    admittance = (
        np.diag(belt.widths / belt.contact) - (coupling.conj().T @ np.linalg.solve(system, coupling)).real
    )
    return np.linalg.pinv(admittance, 1e-8)


def uneven_belt(rng, count=16):
    angles = electrode_angles(count) + 0.02 * rng.normal(size=count)
    return ElectrodeArcs(angles, rng.uniform(2, 4, count) / count, rng.uniform(0.05, 0.3, count))


def order_of_convergence(errors):
    return -np.polyfit(np.log(list(errors)), np.log(list(errors.values())), 1)[0]


@pytest.mark.parametrize("inner", [0.1, 4.0])
def test_the_dn_matrix_converges_to_the_layered_disc_at_second_order(inner):
    truth, errors = np.diag(layered_eigenvalues(orders(4), inner)), {}
    for rings in (8, 16, 32):
        solver, sigma = layered(rings, inner)
        errors[rings] = np.linalg.norm(solver.dn_matrix(sigma, modes=4) - truth, 2) / 4
    assert errors[32] < 2e-3
    assert order_of_convergence(errors) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("inner", [0.1, 4.0])
def test_the_electrode_model_converges_to_a_fourier_series(inner):
    belt, pattern, errors = uneven_belt(np.random.default_rng(0)), Pattern.skip(16), {}
    truth = spectral_impedance(belt, inner)
    for rings in (12, 24, 48):
        solver, sigma = layered(rings, inner)
        ours = solver.impedance(sigma, belt)
        errors[rings] = np.linalg.norm(measure(pattern, ours - truth)) / np.linalg.norm(
            measure(pattern, truth)
        )
    assert errors[48] < 2e-3
    assert np.diag(ours) == pytest.approx(np.diag(truth), rel=0.01)
    assert order_of_convergence(errors) > 1.6


def test_the_dn_matrix_matches_the_reference_for_an_asymmetric_body(data):
    mesh = disc_mesh(48, 288)
    x, y = mesh.p[:, mesh.t].mean(axis=1)

    def bump(x0, y0, r):
        q = np.minimum(((x - x0) ** 2 + (y - y0) ** 2) / r**2, 1 - 1e-9)
        return np.exp(1 - 1 / (1 - q))

    dn = DiscSolver(mesh).dn_matrix(1 + 1.5 * bump(0.35, 0.2, 0.45) - 0.6 * bump(-0.3, -0.35, 0.4), modes=4)
    assert dn == pytest.approx(np.load(data / "vhed_reference/reference.npz")["smooth_dn"][:8, :8], abs=4e-3)


@given(st.integers(0, 2**32 - 1), st.sampled_from([12, 16, 32]))
def test_any_body_is_reciprocal_and_more_conductivity_lowers_its_impedance(seed, count):
    rng = np.random.default_rng(seed)
    solver, sigma = layered(8, 1.0)
    sigma, belt = np.exp(rng.normal(size=len(sigma))), uneven_belt(rng, count)
    impedance = solver.impedance(sigma, belt)
    assert impedance == pytest.approx(impedance.T, abs=1e-10)
    assert impedance.sum(axis=0) == pytest.approx(0, abs=1e-9)
    assert (
        np.linalg.eigvalsh(impedance - solver.impedance(sigma + rng.random(len(sigma)), belt)).min() > -1e-9
    )
