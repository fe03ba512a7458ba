"""Front ends that report each electrode's potential, turned into differential channels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern


class SingleEnded:
    """Differences around the ring, between consecutive electrodes that an injection leaves undriven.

    An injection that drives most electrodes, as a trigonometric one does, keeps every adjacent pair.
    With a `reference`, counted from 0, each of those electrodes is taken against that one instead.
    """

    def __init__(self, currents: NDArray[np.float64], hz: ArrayLike, reference: int | None = None) -> None:
        """`currents` is (rows, electrodes) in rms amperes; `hz` is one frequency, or one per row."""
        undriven = currents == 0
        sensed = undriven | (2 * undriven.sum(axis=1, keepdims=True) < currents.shape[1])
        if reference is not None:
            sensed[:, reference] = False
        if not sensed.any():
            raise InputError("there is no injection")
        self._row, plus = np.nonzero(sensed)
        if reference is None:
            minus = np.concatenate([np.roll(np.flatnonzero(row), -1) for row in sensed])
        else:
            minus = np.full_like(plus, reference)
        hz = np.broadcast_to(np.asarray(hz), len(currents))[self._row]
        self.pattern, self._amperes = Pattern.from_currents(currents, self._row, plus, minus, hz)

    def frame(self, potentials: NDArray[np.inexact], seconds: float | None = None) -> Frame:
        """`potentials` is (rows, inputs) in rms volts. Inputs beyond the last electrode are ignored."""
        with np.errstate(invalid="ignore", over="ignore"):
            volts = potentials[self._row, self.pattern.plus] - potentials[self._row, self.pattern.minus]
        return Frame(self.pattern, volts, self._amperes, seconds)


def pair_currents(pairs: ArrayLike, amperes: float, electrodes: int) -> NDArray[np.float64]:
    """(rows, electrodes): the currents of (source, sink) pairs whose electrodes count from 1."""
    pairs = np.asarray(pairs, np.intp)
    if pairs.min() < 1 or not pairs.max() <= electrodes <= MAX_ELECTRODES:
        raise InputError(f"injections must be among electrodes 1 to {min(electrodes, MAX_ELECTRODES)}")
    unit = np.eye(electrodes)
    return amperes * (unit[pairs[:, 0] - 1] - unit[pairs[:, 1] - 1])
