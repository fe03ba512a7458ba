"""One row of features for each stretch: the mean and the spread of its windows' own."""

from functools import lru_cache

import numpy as np
from scipy.fft import rfft

from stroke_eit.companions.declaration import Rows
from stroke_eit.companions.eeg.recording import EegRecording
from stroke_eit.companions.eeg.windows import WINDOW, WINDOW_S, stretches, windows

EDGES_HZ = np.array([0.5, 1.5, 2.5, 4, 6, 8, 10, 13, 17, 22, 26, 30, 35, 40])
TAPER = np.hanning(WINDOW).astype(np.float32)
TINY = 1e-20


@lru_cache(maxsize=1)  # the classifiers and the novelty check share it
def feature_rows(recording: EegRecording) -> Rows:
    cut = windows(recording)
    return summarised(np.concatenate([window_features(channel) for channel in cut])[stretches(cut)])


def summarised(by_stretch: Rows) -> Rows:
    """Of (stretches, windows, features)."""
    return np.hstack([by_stretch.mean(axis=1), by_stretch.std(axis=1)])


def window_features(wave: Rows) -> Rows:
    """Of (windows, 256): the spectrum's shape, then the size and shape of the wave, its slope and its bend.

    None depends on the sign, which is the montage's choice.
    """
    power = np.abs(rfft(wave * TAPER)) ** 2 + TINY
    bands = np.add.reduceat(power, (EDGES_HZ * WINDOW_S).astype(int), axis=1)[:, :-1]
    shares = power / power.sum(axis=1, keepdims=True)
    columns = [
        *np.log(bands / bands.sum(axis=1, keepdims=True)).T,
        -np.vecdot(shares, np.log(shares + TINY)),
        shares.max(axis=1),
    ]
    for order in range(3):
        values = np.diff(wave, order)
        size = np.sqrt(np.vecdot(values, values) / values.shape[1] + TINY)
        unit = values / size[:, None]
        squares = unit * unit
        columns += [
            np.log(size),
            np.abs(unit).mean(axis=1),
            np.abs(np.vecdot(squares, unit)) / values.shape[1],
            np.log(np.vecdot(squares, squares) / values.shape[1] + TINY),
            np.ptp(unit, axis=1),
            np.diff(np.signbit(unit)).mean(axis=1),
        ]
    return np.array(columns, np.float32).T
