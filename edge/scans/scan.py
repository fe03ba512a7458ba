"""A measurement that passed the quality check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.faults import Fault
from stroke_eit.firmware_interface.pattern import Pattern

Quadruple = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Scan:
    """The mean of steady frames, at every sound frequency. `pattern` is in standard order."""

    pattern: Pattern
    frequencies: tuple[float, ...]
    """Rising; 0 where the source does not say."""
    spectrum: Reals
    """(frequencies, channels) ohms."""
    faults: dict[int, Fault]
    """The electrodes to go without, by position."""
    numbers: tuple[int, ...]
    """What the user calls each position."""
    current_stated: bool = True
    dropped_hz: tuple[float, ...] = ()
    missing: tuple[Quadruple, ...] = ()
    """The channels that were marked NaN, by the user's numbers of source, sink, plus and minus."""

    @property
    def hz(self) -> float:
        """The highest frequency, which a model of one frequency takes."""
        return self.frequencies[-1]

    @property
    def ohms(self) -> Reals:
        """The channels at that frequency."""
        return self.spectrum[-1]

    def at(self, frequencies: Sequence[float]) -> "Scan":
        """The same scan at some of its frequencies."""
        if tuple(frequencies) == self.frequencies:
            return self
        rows = [self.frequencies.index(hz) for hz in frequencies]
        return replace(self, frequencies=tuple(frequencies), spectrum=self.spectrum[rows])
