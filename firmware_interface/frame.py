"""One sweep over a pattern: what every driver and reader yields."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.pattern import Pattern


@dataclass(frozen=True, eq=False)
class Frame:
    """Signed transfer measurements in SI units. Values may be anything; the quality check judges them.

    Parameters
    ----------
    pattern
        Which electrodes each channel drives and senses, and at what frequency.
    volts
        (channels,), rms. Where they are complex, the real part is in phase with the current.
        NaN marks a channel that was not measured.
    amperes
        The rms current through the most strongly driven electrode: one value, or one per channel.
    seconds
        The source's own clock, which may wrap or restart.
    emulated
        Whether the frame is simulated or replayed, and not from a live subject.
    current_stated
        False where nobody stated the current, so that `amperes` is a default and `ohms` has no known scale.

    Examples
    --------
    >>> frame = Frame(Pattern.skip(16), np.full(208, 0.002), amperes=0.001)
    >>> float(frame.ohms[0])
    2.0
    """

    pattern: Pattern
    volts: NDArray[np.inexact]
    amperes: NDArray[np.float64] | float
    seconds: float | None = None
    emulated: bool = False
    current_stated: bool = True

    def __post_init__(self) -> None:
        shape = (self.pattern.channels,)
        if np.shape(self.volts) != shape or np.shape(self.amperes) not in ((), shape):
            raise InputError(
                f"the pattern has {shape[0]} channels, but the frame has {np.size(self.volts)} values"
            )

    @property
    def ohms(self) -> NDArray[np.float64]:
        """The in-phase transfer resistance of each channel."""
        return np.divide(self.volts.real, self.amperes, dtype=np.float64)
