"""The errors of a belt's front end."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.features.belt import potentials
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern

GAIN = 0.002


@dataclass(frozen=True, eq=False)
class FrontEndErrors:
    """A batch of devices. The benchmark's has errors of sensing gain alone."""

    unusual: int
    """The first so many have further errors, of sizes that vary from device to device."""
    sense: Singles
    """(batch, electrodes): the gain on each electrode's potential."""
    others: Singles
    """(unusual, 3, electrodes): the errors of drive gain, of gain both ways, and of offset."""
    texture: Singles
    """(unusual, pairs): a factor for whatever the simulation lacks, the device's overall gain included."""

    @classmethod
    def draw(cls, rng: Generator, electrodes: int, batch: int, wider: float) -> "FrontEndErrors":
        unusual, pairs = rng.binomial(batch, wider), electrodes * (electrodes - 1) // 2
        sense = 1 + GAIN * rng.standard_normal((batch, electrodes), np.float32)
        sense[:unusual] = 1 + _errors(rng, 0.01, unusual, electrodes)
        overall = np.exp(0.05 * rng.standard_normal((unusual, 1), np.float32))
        texture = overall * (1 + _errors(rng, 0.03, unusual, pairs, power=5))
        return cls(unusual, sense, _errors(rng, 0.01, unusual, 3, electrodes), texture)

    def drifted(self, rng: Generator, sd: float) -> "FrontEndErrors":
        """The same devices at another time or frequency. Gains change by `sd`, unless they are unusual."""
        drift = np.float32(sd) * rng.standard_normal(self.sense.shape, np.float32)
        drift[: self.unusual] = _errors(rng, 2 * GAIN, self.unusual, self.sense.shape[1], power=1)
        others = self.others + _errors(rng, GAIN, *self.others.shape)
        overall = 1 + _errors(rng, 2 * GAIN, self.unusual, 1)
        return FrontEndErrors(self.unusual, self.sense + drift, others, self.texture * overall)

    def read(self, rng: Generator, pattern: Pattern, scans: Singles, snr_db: Reals | float) -> Singles:
        """(batch, pairs) to (batch, channels), with the same noise on every channel."""
        (a, b), odd = np.triu_indices(pattern.electrodes, 1), slice(self.unusual)
        drive, both, offset = self.others.swapaxes(0, 1)
        scans = np.r_[scans[odd] * self.texture * (1 + both[:, a] + both[:, b]), scans[self.unusual :]]
        plus, minus = scans @ _potentials(pattern)
        ohms = plus * self.sense.take(pattern.plus, axis=1) - minus * self.sense.take(pattern.minus, axis=1)
        size = rms(ohms)[:, None]
        ohms[odd] += (
            ohms[odd] * (drive @ np.abs(pattern.currents).T / 2) + size[odd] * offset @ pattern.sensing.T
        )
        sd = (size * 10 ** (np.reshape(snr_db, (-1, 1)) / -20)).astype(np.float32)
        return ohms + sd * rng.standard_normal(ohms.shape, np.float32)


def _errors(rng: Generator, largest: float, *shape: int, power: int = 3) -> Singles:
    """Normal errors. Each row has its own sd, up to `largest`; a high power favours small ones."""
    sd = largest * rng.random((*shape[:-1], 1), np.float32) ** power
    return sd * rng.standard_normal(shape, np.float32)


@lru_cache(8)
def _potentials(pattern: Pattern) -> Singles:
    return np.ascontiguousarray(potentials(pattern).swapaxes(1, 2), np.float32)
