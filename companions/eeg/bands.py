"""The five band filters and their powers, and the two indices of stroke that follow from them.

The filters weight a cosine transform, so they delay nothing, and neighbouring bands' powers add up.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct, idct

from stroke_eit.companions.eeg.electrodes import pairs
from stroke_eit.companions.eeg.recording import Signals

BANDS = {"delta": (0.5, 4), "theta": (4, 8), "alpha": (8, 13), "beta1": (13, 22), "beta2": (22, 30)}
CROSSOVER_HZ = 0.5
WAVE_HZ = 200
"""The rate at which waveforms are measured, whatever the recording's."""
MAINS_EDGE_HZ, MAINS_CROSSOVER_HZ = 42, 12
SYMMETRY_HZ = np.arange(1, 26)


def rising(hz: Signals, edge: float, width: float) -> Signals:
    """A gain that goes from 0 to 1 about the edge, where it passes half the power."""
    return np.sin(np.pi / 2 * np.clip((hz - edge) / width + 0.5, 0, 1))


def below_mains(hz: Signals) -> Signals:
    return rising(-hz, -MAINS_EDGE_HZ, MAINS_CROSSOVER_HZ) ** 2


class Spectrum:
    """Of signals along their last axis, each less its straight line, and up to half of `WAVE_HZ`."""

    def __init__(self, signals: Signals, hz: float) -> None:
        count = signals.shape[-1]
        self.seconds = count / hz
        self.samples = max(round(self.seconds * WAVE_HZ), 1)
        ramp = np.linspace(-1, 1, count, dtype=np.float32)
        level = signals - signals.mean(axis=-1, keepdims=True)
        level -= (level @ ramp / (ramp @ ramp))[..., None] * ramp
        self.amplitudes = dct(level, norm="forward", overwrite_x=True)[..., : self.samples]
        self.hz = np.arange(self.amplitudes.shape[-1], dtype=np.float32) / np.float32(2 * self.seconds)

    def gain(self, band: str) -> Signals:
        low, high = BANDS[band]
        return rising(self.hz, low, CROSSOVER_HZ) * rising(-self.hz, -high, CROSSOVER_HZ)

    def filtered(self, gain: Signals) -> Signals:
        """At `WAVE_HZ`."""
        return idct(self.amplitudes * gain, n=self.samples, norm="forward", overwrite_x=True)

    def waves(self) -> Signals:
        """Without drift or mains."""
        return self.filtered(rising(self.hz, BANDS["delta"][0], CROSSOVER_HZ) * below_mains(self.hz))

    @cached_property
    def power(self) -> Signals:
        return 2 * self.amplitudes**2

    def band_powers(self) -> NDArray[np.float64]:
        """(..., bands): the mean square of each filter's output."""
        return np.stack([self.power @ self.gain(band) ** 2 for band in BANDS], axis=-1).astype(float)

    def power_by_hertz(self) -> NDArray[np.float64]:
        edges = np.searchsorted(self.hz, SYMMETRY_HZ)
        return np.add.reduceat(self.power, edges, axis=-1, dtype=float)[..., :-1]


def delta_alpha_ratio(powers: NDArray[np.float64]) -> float:
    """Of the band powers' mean over the channels."""
    total = dict(zip(BANDS, powers.reshape(-1, len(BANDS)).sum(axis=0), strict=True))
    return float(total["delta"] / total["alpha"])


def symmetry(power_by_hertz: NDArray[np.float64], names: Sequence[str]) -> tuple[float, float] | None:
    """The mean of |R - L| / (R + L) over mirrored pairs and frequencies, and the same with its sign."""
    if not (sides := pairs(names)):
        return None
    left, right = power_by_hertz[np.transpose(sides)]
    contrast = (right - left) / (right + left)
    return float(np.abs(contrast).mean()), float(contrast.mean())
