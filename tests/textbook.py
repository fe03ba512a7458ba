"""The boundary integral equation as the textbooks give it, in plain NumPy: our oracle and baseline.

With M = 1 + omega, M + 1 = (e^{-ikz} P_mu e^{ikz} + P_0) M, where P f = (f + i H f + mean f) / 2.
A function is its 33 real trigonometric coefficients, real part first and imaginary part after.
"""

import numpy as np

POINTS = 256
THETA = 2 * np.pi * np.arange(POINTS) / POINTS
ORDERS = np.arange(1, 17)
D = np.diag(np.repeat(ORDERS, 2)).astype(float)
ANTIDERIVATIVE = np.kron(np.diag(1 / ORDERS), [[0, -1], [1, 0]])


def basis(theta):
    waves = np.stack([np.cos(np.outer(theta, ORDERS)), np.sin(np.outer(theta, ORDERS))], axis=-1)
    return np.column_stack([np.full(len(theta), np.sqrt(0.5)), waves.reshape(len(theta), -1)]) / np.sqrt(
        np.pi
    )


SYNTHESIS = basis(THETA)
ANALYSIS = SYNTHESIS.T * (2 * np.pi / POINTS)
ONE = np.sqrt(2 * np.pi) * np.eye(66)[0]


def multiplication(values):
    product = (ANALYSIS * values) @ SYNTHESIS
    return np.block([[product.real, -product.imag], [product.imag, product.real]])


def projection(on_real, on_imaginary):
    with_mean = np.diag([2.0] + [1.0] * 32)
    on_real, on_imaginary = np.pad(on_real, (1, 0)), np.pad(on_imaginary, (1, 0))
    return np.block([[with_mean, -on_imaginary], [on_real, with_mean]]) / 2


P_0 = projection(ANTIDERIVATIVE @ D, ANTIDERIVATIVE @ D)


def omega(dn, ks, boundary_points):
    """(2 signs, k, boundary points)."""
    h_plus = ANTIDERIVATIVE @ dn
    h_minus = -np.linalg.inv(h_plus)
    projections = projection(h_plus, h_minus), projection(h_minus, h_plus)
    solutions = np.empty((2, len(ks), 66))
    for i, k in enumerate(ks):
        wave = np.exp(1j * k * np.exp(1j * THETA))
        there, back = multiplication(wave), multiplication(1 / wave)
        for sign, p in enumerate(projections):
            solutions[sign, i] = np.linalg.solve(back @ p @ there + P_0 - np.eye(66), ONE)
    at = basis(2 * np.pi * np.arange(boundary_points) / boundary_points)
    return (solutions[..., :33] + 1j * solutions[..., 33:]) @ at.T - 1


TAU = np.linspace(-4, 4, 33)
TRAPEZOID = np.r_[0.5, np.ones(31), 0.5] * 0.25
TRANSFORM = (TRAPEZOID * np.exp(-0.35 * TAU**2))[:, None] * np.exp(
    -1j * np.outer(TAU, np.linspace(-2, 2, 256))
)


def profiles(dn, boundary_points):
    plus, minus = omega(dn, TAU, boundary_points)
    return (plus - minus).T @ TRANSFORM
