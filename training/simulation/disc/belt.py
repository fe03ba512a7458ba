"""From a DN matrix to what electrodes measure: the complete electrode model, as a Fourier series."""

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import electrode_angles, orders
from stroke_eit.training.simulation.disc.solver import SCALP_MODES
from stroke_eit.training.simulation.draws import log_uniform
from stroke_eit.training.simulation.planar.solver import ElectrodeArcs

SERIES_MODES = 192
OWN = 2 * SCALP_MODES  # finer modes fade before they reach the skull, and see a uniform disc


def draw_electrodes(rng: Generator, count: int, misplaced: float) -> ElectrodeArcs:
    """`misplaced` is the standard deviation of their angles."""
    return ElectrodeArcs(
        angles=electrode_angles(count) + misplaced * rng.normal(size=count),
        widths=2 * np.pi / count * rng.uniform(0.3, 0.7) * (1 + 0.01 * rng.normal(size=count)),
        contact=log_uniform(rng, 0.01, 0.3) * np.exp(0.25 * rng.normal(size=count)),
    )


def belt_energy(belt: ElectrodeArcs) -> Reals:
    """The energy of the contacts and of the finer modes, in the head's own modes and then the electrodes."""
    n = np.r_[orders(SERIES_MODES), 0]
    lag = np.r_[np.tile([1, -1j], SERIES_MODES), 0.5**0.5] / np.sqrt(np.pi)  # a term is Re(lag e^{i n theta})
    k = np.arange(-SERIES_MODES, 2 * SERIES_MODES + 1)[:, None]
    conductance = belt.widths / belt.contact
    waves = conductance * np.sinc(k * belt.widths / (2 * np.pi)) * np.exp(1j * k * belt.angles)
    total = waves.sum(axis=1)
    pairs = lag * total[SERIES_MODES + n[:, None] + n] + lag.conj() * total[SERIES_MODES + n[:, None] - n]
    skin = (lag[:, None] * pairs).real / 2 + np.diag(n * (n > SCALP_MODES))
    coupling = -(lag[:, None] * waves[SERIES_MODES + n]).real
    energy = np.block([[skin, coupling], [coupling.T, np.diag(conductance)]])
    fine = np.arange(OWN, len(n))
    kept = np.delete(np.arange(len(energy)), fine)
    return _condensed(energy[np.ix_(np.r_[fine, kept], np.r_[fine, kept])], len(fine))


def impedance(dn: Reals, energy: Reals) -> Reals:
    """Z, as `DiscSolver.impedance` defines it, for DN matrices of `SCALP_MODES` modes. Both may be stacks."""
    energy = energy.copy()
    energy[..., :OWN, :OWN] += dn
    admittance = _condensed(energy, OWN)
    constants = 1 / admittance.shape[-1]  # the null space, lifted for the inversion and then taken out
    return np.linalg.inv(admittance + constants) - constants


def _condensed(energy: Reals, free: int) -> Reals:
    """The least energy over the first `free` unknowns, as a function of the others."""
    coupling = energy[..., :free, free:]
    return energy[..., free:, free:] - coupling.swapaxes(-1, -2) @ np.linalg.solve(
        energy[..., :free, :free], coupling
    )
