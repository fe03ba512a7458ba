"""Ways in which a measurement goes wrong. No model or limit was made with those held out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.draws import log_uniform


class Setup(NamedTuple):
    """What a front end is connected to."""

    pattern: Pattern
    impedance: Reals
    """(electrodes, electrodes), with each contact's own on the diagonal."""
    other: Reals
    """That of another kind of body, with a bleed in it, under the same electrodes."""
    noise: Reals
    """(channels,) ohms."""

    @property
    def ohms(self) -> Reals:
        return self.read(self.impedance)

    def read(self, impedance: Reals) -> Reals:
        return measure(self.pattern, impedance) + self.noise


Spoil = Callable[[Setup, Generator], Reals]
"""Gives the channels' ohms. Each call draws its own size, from barely visible to gross."""


def millivolts_as_volts(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * 1e3 ** rng.choice([-1, 1])


def wrong_current(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * log_uniform(rng, 1.1, 10) ** rng.choice([-1, 1])


def common_offset(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms + rms(setup.ohms) * _signed(rng, 0.003, 1)


def raw_counts(setup: Setup, rng: Generator) -> Reals:
    return np.round(32768 + log_uniform(rng, 300, 30000) * setup.ohms / np.abs(setup.ohms).max())


def amplifier_offsets(setup: Setup, rng: Generator) -> Reals:
    offsets = log_uniform(rng, 0.003, 0.3) * rng.normal(size=setup.pattern.electrodes)
    return setup.ohms + rms(setup.ohms) * setup.pattern.sensing @ offsets


def compression(setup: Setup, rng: Generator) -> Reals:
    ceiling = np.abs(setup.ohms).max() / log_uniform(rng, 0.1, 1.5)
    return ceiling * np.tanh(setup.ohms / ceiling)


def one_electrodes_gain(setup: Setup, rng: Generator) -> Reals:
    pattern, electrode = setup.pattern, _any(setup, rng)
    touching = (pattern.currents[:, electrode] != 0) | (pattern.sensing[:, electrode] != 0)
    return setup.ohms * (1 + _signed(rng, 0.01, 0.5) * touching)


def channel_gains(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * (1 + log_uniform(rng, 0.002, 0.1) * rng.normal(size=setup.pattern.channels))


def coarse_rounding(setup: Setup, rng: Generator) -> Reals:
    step = rms(setup.ohms) * log_uniform(rng, 0.003, 0.5)
    return step * np.round(setup.ohms / step)


def another_body(setup: Setup, rng: Generator) -> Reals:
    return setup.read(setup.other * rms(setup.ohms) / rms(measure(setup.pattern, setup.other)))


def expansion(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * (1 + log_uniform(rng, 0.005, 0.5) * (setup.ohms / np.abs(setup.ohms).max()) ** 2)


def dead_band(setup: Setup, rng: Generator) -> Reals:
    return np.sign(setup.ohms) * (np.abs(setup.ohms) - rms(setup.ohms) * log_uniform(rng, 0.003, 0.3)).clip(0)


def unequal_polarities(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * (1 + _signed(rng, 0.003, 0.3) * (setup.ohms < 0))


def crosstalk(setup: Setup, rng: Generator) -> Reals:
    """Between neighbouring leads, so a driven electrode's large potential leaks too."""
    unit = np.eye(setup.pattern.electrodes)
    leak = np.roll(unit, 1, axis=0) + np.roll(unit, -1, axis=0) - 2 * unit
    return setup.read(setup.impedance @ (unit + log_uniform(rng, 1e-4, 0.03) * leak))


def slow_settling(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms + log_uniform(rng, 0.003, 0.3) * (np.roll(setup.ohms, 1) - setup.ohms)


def drift_within_a_sweep(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms * (1 + _signed(rng, 0.003, 0.3) * np.linspace(0, 1, setup.pattern.channels))


def mains_hum(setup: Setup, rng: Generator) -> Reals:
    phases = rng.uniform(0.05, 3) * np.arange(setup.pattern.channels) + rng.uniform(0, 2 * np.pi)
    return setup.ohms + rms(setup.ohms) * log_uniform(rng, 0.002, 0.2) * np.sin(phases)


def swapped_leads(setup: Setup, rng: Generator) -> Reals:
    order, first = np.arange(setup.pattern.electrodes), _any(setup, rng)
    order[[first, first - 1]] = order[[first - 1, first]]
    return setup.read(setup.impedance[np.ix_(order, order)])


def shifted_channels(setup: Setup, rng: Generator) -> Reals:
    """By one channel, or by one whole injection."""
    return np.roll(setup.ohms, rng.choice([1, setup.pattern.channels // len(setup.pattern.drives)]))


def gel_bridge(setup: Setup, rng: Generator) -> Reals:
    first, z = _any(setup, rng), setup.impedance
    across = z[first] - z[first - 1]
    between = across[first] - across[first - 1]
    return setup.read(z - np.outer(across, across) / (between * (1 + log_uniform(rng, 0.1, 30))))


def leaky_inputs(setup: Setup, rng: Generator) -> Reals:
    """Each input's impedance is finite, and draws current to a common ground."""
    z, count = setup.impedance, setup.pattern.electrodes
    leaks = log_uniform(rng, 0.001, 0.2) / np.trace(z) * count * np.exp(0.3 * rng.normal(size=count))
    admittance = np.diag(leaks) - np.outer(leaks, leaks) / leaks.sum()
    return setup.read(np.linalg.solve(np.eye(count) + z @ admittance, z))


KNOWN: tuple[Spoil, ...] = (
    *(millivolts_as_volts, wrong_current, common_offset, raw_counts, amplifier_offsets),
    *(compression, expansion, one_electrodes_gain, channel_gains, coarse_rounding, another_body),
)
HELD_OUT: tuple[Spoil, ...] = (
    *(dead_band, unequal_polarities, crosstalk, slow_settling, drift_within_a_sweep),
    *(mains_hum, swapped_leads, shifted_channels, gel_bridge, leaky_inputs),
)


def _signed(rng: Generator, least: float, most: float) -> Reals:
    return rng.choice([-1, 1]) * log_uniform(rng, least, most)


def _any(setup: Setup, rng: Generator) -> int:
    """An electrode that is not the reference, and neither is the one before it."""
    return int(
        rng.integers(setup.pattern.reference is not None, setup.pattern.reference or setup.pattern.electrodes)
    )
