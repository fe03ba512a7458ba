"""Frames of a uniform disc with point electrodes, which is physics enough to test the door."""

import numpy as np

from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern


def disc_ohms(pattern):
    angle = 2 * np.pi * np.arange(pattern.electrodes) / pattern.electrodes
    distance = np.abs(np.exp(1j * angle)[:, None] - np.exp(1j * angle))
    green = -np.log(np.maximum(distance, 0.05)) / np.pi
    return 100 * np.sum(pattern.currents @ green * pattern.sensing, axis=1)


def disc(pattern=None, amperes=1e-4, scale=1.0, **fields):
    pattern = pattern or Pattern.skip(16, hz=[10_000])
    return Frame(pattern, disc_ohms(pattern) * amperes * scale, amperes, **fields)


def by_channel(frame):
    """Ohms by drive, sensing positions and frequency: equal for frames that differ only in order."""
    pattern = frame.pattern
    keys = zip(map(tuple, pattern.currents), pattern.plus, pattern.minus, pattern.hz, strict=True)
    return dict(zip(keys, frame.ohms, strict=True))
