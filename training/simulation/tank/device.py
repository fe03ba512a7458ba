"""The errors of a bench device. The largest are those of the measured sets in docs/data.md."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import measure, uniform_ohms
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.draws import log_uniform

RARE = 0.05  # the share of devices with each gross error


@dataclass(frozen=True, eq=False)
class BenchErrors:
    """The errors that persist, for a batch of devices. Additive ones are shares of a frame's rms."""

    sense_gain: Reals
    """(batch, electrodes). It acts on potentials, so it also leaks their common mode."""
    drive_gain: Reals
    offset: Reals
    channel_gain: Reals
    """(batch, channels): the gain of its injection, of its amplifier, and its own. It breaks reciprocity."""
    channel_offset: Reals
    compression: Reals
    """(batch, 1): how far into tanh a uniform tank's largest reading goes."""
    stray_gain: Reals
    """(batch, channels): on all the channels of one electrode. Like compression, it keeps reciprocity."""

    @classmethod
    def draw(cls, rng: Generator, pattern: Pattern, batch: int) -> "BenchErrors":
        def errors(low: float, high: float, count: int) -> Reals:
            return log_uniform(rng, low, high, (batch, 1)) * rng.standard_normal((batch, count), np.float32)

        def rare() -> np.ndarray:
            return rng.random((batch, 1)) < RARE

        n = pattern.electrodes
        touching = (pattern.currents != 0).T | (pattern.sensing != 0).T
        pairs, amplifier = np.unique(pattern.plus * n + pattern.minus, return_inverse=True)
        return cls(
            sense_gain=errors(0.0003, 0.01, n),
            drive_gain=errors(0.0003, 0.01, n),
            offset=log_uniform(rng, 0.001, 0.12, (batch, 1)) * rng.standard_t(5, (batch, n)),
            channel_gain=errors(0.001, 0.02, len(pattern.drives))[:, pattern.injection]
            + errors(0.001, 0.02, len(pairs))[:, amplifier]
            + errors(0.001, 0.05, pattern.channels),
            channel_offset=errors(0.0003, 0.02, len(pairs))[:, amplifier]
            + errors(0.0003, 0.03, pattern.channels),
            compression=rare() * rng.uniform(0, 1.3, (batch, 1)),
            stray_gain=rare() * rng.uniform(-0.5, 0.5, (batch, 1)) * touching[rng.integers(n, size=batch)],
        )

    def drifted(self, rng: Generator, pattern: Pattern) -> "BenchErrors":
        batch = len(self.offset)
        other, share = self.draw(rng, pattern, batch), log_uniform(rng, 0.003, 0.15, (batch, 1))
        moved = BenchErrors(
            *(getattr(self, each.name) + share * getattr(other, each.name) for each in fields(self))
        )
        lasting = rng.random((batch, 1)) < 0.5
        return replace(moved, compression=lasting * self.compression, stray_gain=lasting * self.stray_gain)

    def read(self, rng: Generator, pattern: Pattern, impedance: Reals, snr_db: Reals) -> Reals:
        """(batch, channels) ohms. The water's conductivity varies, and the offsets do not follow it."""
        gains = (1 + self.drive_gain[:, :, None]) * (1 + self.sense_gain[:, None, :])
        water = np.exp(0.08 * rng.normal(size=(len(impedance), 1)))
        ohms = water * measure(pattern, impedance * gains) * (1 + self.channel_gain + self.stray_gain)
        ceiling = np.abs(uniform_ohms(pattern)).max() / (self.compression + 1e-6)
        ohms = ceiling * np.tanh(ohms / ceiling)
        noise = 10 ** (-snr_db[:, None] / 20) * rng.standard_normal(ohms.shape, np.float32)
        return ohms + rms(uniform_ohms(pattern)) * (
            self.offset @ pattern.sensing.T + self.channel_offset + noise
        )
