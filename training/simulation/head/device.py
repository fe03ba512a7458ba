"""The errors of a front end."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.features.transfers import potentials
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern

GAIN = 0.002
REFERENCE = 0.6  # the sd of a reference electrode's potential, over the frame's rms; as in the UCL mean
STRAY = 0.04  # the most that gains differ between frequencies, as an sd
FLAWED = 0.15  # the share of unusual devices that have each of the rarer flaws


@dataclass(frozen=True, eq=False)
class FrontEndErrors:
    """A batch of devices. The benchmark's has errors of sensing gain alone."""

    unusual: int
    """The first so many have further errors, of sizes that vary from device to device."""
    sense: Singles
    """(batch, electrodes): the gain on each electrode's potential."""
    reference: Singles
    """(batch, electrodes): the potential of a reference electrode, if there is one, per ampere into each."""
    others: Singles
    """(unusual, 3, electrodes): the errors of drive gain, of gain both ways, and of offset."""
    texture: Singles
    """(unusual, pairs): a factor for whatever the simulation lacks, the device's overall gain included."""
    flaws: Singles
    """(unusual, 2): the share by which the largest channel is compressed, and an offset on all channels."""

    @classmethod
    def draw(cls, rng: Generator, electrodes: int, batch: int, unusual_share: float) -> "FrontEndErrors":
        """`electrodes` are those on the scalp."""
        unusual, pairs = rng.binomial(batch, unusual_share), electrodes * (electrodes - 1) // 2
        sense = 1 + GAIN * rng.standard_normal((batch, electrodes), np.float32)
        sense[:unusual] = 1 + _errors(rng, 0.01, unusual, electrodes)
        reference = np.float32(REFERENCE / 2**0.5) * rng.standard_normal((batch, electrodes), np.float32)
        overall = np.exp(0.05 * rng.standard_normal((unusual, 1), np.float32))
        texture = overall * (1 + _errors(rng, 0.03, unusual, pairs, power=5))
        flaws = (rng.random((unusual, 2)) < FLAWED) * rng.uniform([0, -0.01], [0.1, 0.01], (unusual, 2))
        others = _errors(rng, 0.01, unusual, 3, electrodes)
        return cls(unusual, sense, reference, others, texture, flaws.astype(np.float32))

    def drifted(self, rng: Generator, sd: float) -> "FrontEndErrors":
        """The same devices at another time. Gains change by `sd`, unless they are unusual."""
        drift, electrodes = (
            np.float32(sd) * rng.standard_normal(self.sense.shape, np.float32),
            self.sense.shape[1],
        )
        drift[: self.unusual] = _errors(rng, 2 * GAIN, self.unusual, electrodes, power=1)
        others = self.others + _errors(rng, GAIN, *self.others.shape)
        # One electrode may drift far, as when its gel dries.
        rows = np.flatnonzero(rng.random(self.unusual) < FLAWED)
        alone, sizes = rng.integers(electrodes, size=len(rows)), _errors(rng, 0.03, 3, len(rows), 1, power=1)
        drift[rows, alone] += sizes[0, :, 0]
        others[rows, :2, alone] += sizes[1:, :, 0].T
        overall = 1 + _errors(rng, 2 * GAIN, self.unusual, 1)
        return replace(self, sense=self.sense + drift, others=others, texture=self.texture * overall)

    def at_another_frequency(self, rng: Generator) -> "FrontEndErrors":
        """Unusual devices differ. Stray capacitance takes the UCL mean from 1% off reciprocal to 6%."""
        other, stray = self.drifted(rng, 0), rng.random((self.unusual, 1), np.float32) ** 2
        normal = partial(rng.standard_normal, dtype=np.float32)
        other.sense[: self.unusual] += STRAY * stray * normal(other.others[:, 0].shape)
        other.others[:, :2] += STRAY * stray[:, None] * normal(other.others[:, :2].shape)
        other.texture[:] *= 1 + STRAY / 2 * stray * normal(other.texture.shape)
        return other

    def read(self, rng: Generator, pattern: Pattern, scans: Singles, snr_db: Reals | float) -> Singles:
        """(batch, pairs) to (batch, channels), with the same noise on every channel."""
        electrodes, odd = self.sense.shape[1], slice(self.unusual)
        (a, b), (drive, both, offset) = np.triu_indices(electrodes, 1), self.others.swapaxes(0, 1)
        scans = np.r_[scans[odd] * self.texture * (1 + both[:, a] + both[:, b]), scans[self.unusual :]]
        to_potentials, (plus, minus), currents, sensing = _wiring(pattern, electrodes)
        sensed = (scans @ to_potentials).reshape(len(scans), -1, electrodes + 1)
        sensed[..., :-1] *= self.sense[:, None]
        if pattern.electrodes > electrodes:
            size = rms(sensed.reshape(len(scans), -1))[:, None]
            sensed[..., -1] = size * self.reference @ pattern.drives[:, :electrodes].T
        sensed = sensed.reshape(len(scans), -1)
        ohms = sensed.take(plus, axis=1) - sensed.take(minus, axis=1)
        size, (compression, common) = rms(ohms)[:, None], self.flaws.T[..., None]
        squares = ohms[odd] ** 2
        ohms[odd] *= 1 + drive @ currents / 2 - compression * squares / squares.max(axis=1, keepdims=True)
        ohms[odd] += size[odd] * (offset @ sensing + common)
        sd = (size * 10 ** (np.reshape(snr_db, (-1, 1)) / -20)).astype(np.float32)
        return ohms + sd * rng.standard_normal(ohms.shape, np.float32)


def _errors(rng: Generator, largest: float, *shape: int, power: int = 3) -> Singles:
    """Normal errors. Each row has its own sd, up to `largest`; a high power favours small ones."""
    sd = largest * rng.random((*shape[:-1], 1), np.float32) ** power
    return sd * rng.standard_normal(shape, np.float32)


@lru_cache(8)
def _wiring(pattern: Pattern, electrodes: int) -> tuple[Singles, np.ndarray, Singles, Singles]:
    """From pairs to each injection's potentials, a reference's last; and each channel's two of those."""
    places = pattern.injection * (electrodes + 1) + np.array([pattern.plus, pattern.minus])
    to_potentials = np.zeros((len(pattern.drives) * (electrodes + 1), electrodes * (electrodes - 1) // 2))
    to_potentials[places] = potentials(pattern, electrodes)
    tables = to_potentials, np.abs(pattern.currents[:, :electrodes]), pattern.sensing[:, :electrodes]
    first, currents, sensing = (np.ascontiguousarray(table.T, np.float32) for table in tables)
    return first, places, currents, sensing
