"""What every physical check does, whatever the body: it weighs the size of the signal, and then its shape."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.physics.linear import Space
from stroke_eit.edge.scans.faults import naming


class Evidence(NamedTuple):
    doubt: str = ""
    """Why no body of the model's kind explains the data; empty if one does."""
    unsound: bool = False
    """They are so far out that the measurement itself must be at fault."""
    bleed_free: bool = False
    """A body without a bleed explains them too."""


class Tolerances(msgspec.Struct, frozen=True, kw_only=True):
    """How closely a body must fit. Errors are the sd of sensing, drive and pair gain, and of offset."""

    scale: tuple[float, float]
    """The least and the most that a scan may be, as a multiple of the typical body's ohms."""
    fall_per_decade: float = 1.45
    """The most that ohms may fall as frequency rises tenfold. They never rise, beyond `gain_flatness`."""
    gain_flatness: float = 1.06
    scan_errors: tuple[float, ...] = (0.01, 0.01, 0.01, 0.003)
    change_errors: tuple[float, ...] = (0.003, 0.002, 0.001, 0.0005)
    scan_floor: float = 0.005
    change_floor: float = 0.0002
    """The model's own error, as a share of the rms. It is added to the noise."""
    max_misfit: float = 2.5
    """In standard deviations, as an rms."""
    unsound_misfit: float = 8.0


class Check(ABC):
    """For one pattern. Scans are (frequencies, channels) ohms, at rising `hz`."""

    def __init__(self, body: Tolerances, space: Space, kind: str) -> None:
        self._limits, self.space, self._kind = body, space, kind

    def scan(self, ohms: Reals, hz: Reals, current_stated: bool = True, alone: bool = True) -> Evidence:
        """Whether such a body could give this scan. Without a stated current, its size says nothing.

        A scan that is not judged `alone`, but against a baseline, need only be of the right kind of body.
        """
        scale = self.space.scale(ohms)
        if doubt := self._implausible(scale, hz, current_stated):
            return Evidence(doubt, unsound=True)
        return self._scan(ohms / scale[:, None], alone)

    @abstractmethod
    def change(self, ohms: Reals, baseline: Reals, numbers: tuple[int, ...]) -> Evidence:
        """Whether such a body could have changed so. `numbers` name the electrodes."""

    @abstractmethod
    def _scan(self, ohms: Reals, alone: bool) -> Evidence:
        """The scan is at the typical body's size."""

    def _implausible(self, scale: Reals, hz: Reals, current_stated: bool) -> str:
        limits, ohms = self._limits, scale * self.space.size
        if not scale.min() > 0:
            return f"the values are unlike those of any {self._kind}: check their signs and the pattern"
        if current_stated and not limits.scale[0] <= scale.min() <= scale.max() <= limits.scale[1]:
            low, high = (each * self.space.size for each in limits.scale)
            return (
                f"the channels read {np.median(ohms):.3g} ohm rms, where a {self._kind} gives {low:.2g} to "
                f"{high:.2g}: check the units of the values, and the current"
            )
        for i, j in [*pairwise(range(len(hz))), *[(0, -1)] * (len(hz) > 2)]:
            fall, most = scale[i] / scale[j], limits.fall_per_decade ** np.log10(hz[j] / hz[i])
            if not 1 / limits.gain_flatness <= fall <= most * limits.gain_flatness:
                return (
                    f"the ohms at {hz[i]:g} Hz are {fall:.3g} times those at {hz[j]:g} Hz, which no "
                    f"{self._kind} gives: check the current and the gain at each frequency"
                )
        return ""

    def _misfitting(self, misfit: float, what: str) -> Evidence | None:
        if misfit <= self._limits.max_misfit:
            return None
        doubt = (
            f"no {self._kind} explains {what}: check the front end's linearity, the electrodes and the model"
        )
        return Evidence(doubt, unsound=not misfit <= self._limits.unsound_misfit)


def drifted(position: int, numbers: tuple[int, ...]) -> Evidence:
    return Evidence(
        f"{naming([position], numbers)} has drifted or moved: check its contact, then take a new baseline"
    )
