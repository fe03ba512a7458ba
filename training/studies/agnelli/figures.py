"""Figures like the paper's first four, and its sixth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import orders
from stroke_eit.edge.vhed import MODES, Solver
from stroke_eit.training.simulation.disc.population import SHAPES, Head, Lesion, draw_head
from stroke_eit.training.simulation.disc.solver import dn_matrix
from stroke_eit.training.studies.agnelli.noise import perturbed
from stroke_eit.training.studies.paper import Plot

X = np.linspace(-1, 1, 401)
GRID = X + 1j * X[:, None]
NESTED = ((0.2, 0.5), (0.55, 2.0))  # the radius and conductivity of each inclusion, from the inside
SHARP, REAL = 60, 4  # cut-offs in tau


def figures() -> Iterator[Plot]:
    rng = np.random.default_rng(0)
    healthy = replace(draw_head(rng, "circular", False), lesions=())
    bleed, ischemia = (replace(healthy, lesions=(Lesion(0.4 + 0.2j, 0.14, sigma),)) for sigma in (3.5, 0.75))
    yield Plot(
        "figure-1",
        "Like Figure 1: VHED functions of a resistive disc within a conductive one, from the exact DN matrix "
        "with a cut-off of 12. Grey lines mark the edges. The boundary average evens out the two sides.",
        _nested(),
    )
    yield Plot(
        "figure-2",
        "Like Figure 2: ten draws of noise on a head's ND matrix. More noise narrows the stable range.",
        _stability(dn_matrix(bleed), rng),
    )
    yield Plot(
        "figure-3",
        f"Like Figure 3: the averaged VHED function with a cut-off of {SHARP}. No DN matrix reaches so far, "
        "so this is its first-order term, computed from the conductivity.",
        _heads({"no stroke": healthy, "bleed": bleed, "ischemia": ischemia}, profiles=True),
    )
    yield Plot(
        "figure-4",
        "Like Figure 4: the first-order term again, and the whole function from the DN matrix at the cut-off "
        "that the networks get.",
        _blurring(bleed, ischemia),
    )
    yield Plot(
        "figure-6",
        "Like Figure 6: a bleed from each test set.",
        _heads({shape: draw_head(rng, shape, True) for shape in SHAPES}, profiles=False),
    )


def windowed(values: np.ndarray, tau: Reals) -> np.ndarray:
    """Equation (17) at t = -2 x, with a window that falls as far by its cut-off as the paper's does."""
    window = np.exp(-0.35 * (REAL * tau / tau[-1]) ** 2)
    return (values * window * (tau[1] - tau[0])) @ np.exp(2j * np.outer(tau, X))


def first_order(head: Head, tau: Reals) -> np.ndarray:
    """The term of a_1 of omega+ - omega- that is linear in mu: the Fourier transform of an X-ray along y."""
    sigma = head.conductivity(GRID.ravel()).reshape(GRID.shape)
    ray = ((1 - sigma) / (1 + sigma)).sum(axis=0) * (X[1] - X[0]) ** 2
    return -2j * tau / np.pi * (np.exp(-2j * np.outer(tau, X)) @ ray)


def _taus(cut_off: float) -> Reals:
    return np.linspace(-cut_off, cut_off, 241)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(12, min(4, 13 / count)), layout="constrained")
    return figure, list(figure.subplots(1, count))


def _nested() -> Figure:
    n, reflection = orders(MODES), np.zeros(2 * MODES)
    for (radius, inner), (_, outer) in zip(NESTED, [*NESTED[1:], (1, 1)], strict=True):
        seen = inner * (1 - reflection / radius ** (2 * n)) / (1 + reflection / radius ** (2 * n))
        reflection = (outer - seen) / (outer + seen) * radius ** (2 * n)
    plus, minus = Solver(tau := _taus(12)).traces(np.diag(n * (1 - reflection) / (1 + reflection)))[:, 0]
    curves = {
        "ω⁺ at z = 1": plus.sum(axis=1),
        "ω⁺ - ω⁻ at z = 1": (plus - minus).sum(axis=1),
        "ω⁺ - ω⁻, averaged": (plus - minus)[:, 0],
    }
    figure, panels = _panels(3)
    for axes, (title, values) in zip(panels, curves.items(), strict=True):
        for radius, _ in NESTED:
            axes.axvline(radius, color="silver")
            axes.axvline(-radius, color="silver")
        axes.plot(X, windowed(values, tau).real)
        axes.set(title=title, xlabel="x = -t / 2")
    return figure


def _stability(dn: Reals, rng: np.random.Generator) -> Figure:
    solver, (figure, panels) = Solver(tau := _taus(8)), _panels(2)
    for axes, level in zip(panels, (5e-5, 1e-3), strict=True):
        noisy = perturbed(np.array([dn] * 10), level, "ND", rng)
        axes.plot(tau, solver.traces(noisy)[:, 0, 0].sum(axis=-1).real.T, linewidth=0.7)
        axes.set(title=f"noise {level:g}", xlabel="τ", ylabel="Re ω⁺(1, τ)", ylim=(-3, 3))
    return figure


def _heads(heads: dict[str, Head], profiles: bool) -> Figure:
    figure, panels = _panels(len(heads))
    for axes, (title, head) in zip(panels, heads.items(), strict=True):
        sigma = np.where(np.abs(GRID) < 1, head.conductivity(GRID.ravel()).reshape(GRID.shape), np.nan)
        image = axes.imshow(sigma, "coolwarm", LogNorm(0.25, 4), origin="lower", extent=(-1, 1, -1, 1))
        if profiles:
            profile = windowed(first_order(head, _taus(SHARP)), _taus(SHARP)).real
            axes.plot(X, 0.9 * profile / np.abs(profile).max(), "k", linewidth=0.8)
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="conductivity", extend="min")
    return figure


def _blurring(bleed: Head, ischemia: Head) -> Figure:
    figure, (sharp, real) = _panels(2)
    for head, label, colour in [(bleed, "bleed", "tab:red"), (ischemia, "ischemia", "tab:blue")]:
        sharp.plot(X, windowed(first_order(head, _taus(SHARP)), _taus(SHARP)).real, color=colour)
        averaged = Solver(_taus(REAL)).coefficients(dn_matrix(head))[0, :, 0]
        real.plot(X, windowed(averaged, _taus(REAL)).real, color=colour, label=label)
    sharp.set(title=f"cut-off {SHARP}, first order", xlabel="x = -t / 2")
    real.set(title=f"cut-off {REAL}", xlabel="x = -t / 2")
    real.legend()
    return figure
