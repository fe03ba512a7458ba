"""Measures of waveforms that have been freed of drift and mains, at `WAVE_HZ`."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from stroke_eit.companions.eeg.bands import WAVE_HZ
from stroke_eit.companions.eeg.recording import Signals

MAX_LAG_S = 0.06
VALID_LAG = 0.8  # the correlation from which a lag means something


def zero_crossing_hz(wave: Signals) -> float:
    """Half a cycle lies between each crossing and the next."""
    before = np.flatnonzero(np.diff(np.signbit(wave)))
    if len(before) < 2:
        return 0.0
    first, last = (index + float(wave[index] / (wave[index] - wave[index + 1])) for index in before[[0, -1]])
    return float((len(before) - 1) / 2 * WAVE_HZ / (last - first))


def cross_correlations(waves: Signals) -> NDArray[np.float64]:
    """(lags, channels, channels), with no lag in the middle. At a positive lag the second is later."""
    count, reach = waves.shape[1], round(MAX_LAG_S * WAVE_HZ)
    # Nothing is left above a quarter of the rate, so every second product gives the same sum.
    halves = np.ascontiguousarray(waves[:, ::2]), np.ascontiguousarray(waves[:, 1::2])
    later = []
    for lag in range(reach + 1):
        second = halves[lag % 2][:, lag // 2 :]
        later.append(halves[0][:, : second.shape[1]] @ second.T / np.float64(count - lag))
    size = np.sqrt(np.diag(later[0])) + 1e-30
    return np.clip([*(each.T for each in later[:0:-1]), *later] / np.outer(size, size), -1, 1)


def peaks(correlations: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each pair's highest correlation and its lag in seconds, which is NaN where it means nothing."""
    middle = len(correlations) // 2
    lags = np.arange(-middle, middle + 1)
    # A rhythm correlates as well a cycle later, so of the crests a slight tilt picks the nearest.
    crests = correlations >= maximum_filter1d(correlations, 3, axis=0)
    best = np.where(crests, correlations - 0.01 * np.abs(lags)[:, None, None], -np.inf).argmax(axis=0)
    inner = np.clip(best, 1, len(lags) - 2)
    before, top, after = (np.take_along_axis(correlations, inner[None] + step, 0)[0] for step in (-1, 0, 1))
    shift = (after - before) / (2 * np.maximum(2 * top - before - after, 1e-12))
    highest = correlations.max(axis=0)
    valid = (highest >= VALID_LAG) & (best == inner)
    return highest, np.where(valid, (lags[inner] + shift) / WAVE_HZ, np.nan)
