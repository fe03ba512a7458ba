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
            raise _misfit(self.pattern, self.volts)

    def with_volts(self, volts: NDArray[np.inexact], seconds: float | None) -> Frame:
        """The next frame of a stream."""
        return self._with(self.pattern, volts, seconds)

    def with_pattern(self, pattern: Pattern) -> Frame:
        """The same values under another description of their channels."""
        return self._with(pattern, np.asarray(self.volts), self.seconds)

    @property
    def ohms(self) -> NDArray[np.float64]:
        """The in-phase transfer resistance of each channel."""
        return np.divide(self.volts.real, self.amperes, dtype=np.float64)

    def _with(self, pattern: Pattern, volts: NDArray[np.inexact], seconds: float | None) -> Frame:
        """As `dataclasses.replace`, which takes longer than parsing the frame did."""
        if not volts.shape == pattern.plus.shape == self.pattern.plus.shape:
            raise _misfit(pattern, volts)
        frame = object.__new__(Frame)
        frame.__dict__.update(self.__dict__, pattern=pattern, volts=volts, seconds=seconds)
        return frame


def _misfit(pattern: Pattern, volts: NDArray[np.inexact]) -> InputError:
    return InputError(
        f"the pattern has {pattern.channels} channels, but the frame has {np.size(volts)} values"
    )
