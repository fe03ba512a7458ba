"""The frames that a device would record from a head: a scan that holds still, or a night."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.devices import AnyHead, readings
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.nights import Growth, Night, Sleeper

CONTACT_OHMS = 1000.0
MAX_READINGS = 2e9


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated frames. They are made as they are asked for, and are the same on each pass."""

    pattern: Pattern
    count: int
    _frames: Callable[[], Iterator[Frame]]

    def __iter__(self) -> Iterator[Frame]:
        return self._frames()

    def __len__(self) -> int:
        return self.count


@dataclass(frozen=True, eq=False)
class Scene:
    head: AnyHead
    places_mm: Reals
    pattern: Pattern
    lesions: Sequence[Lesion]
    amperes: float
    snr_db: float
    rate: float
    seed: int

    def scan(self, count: int) -> Simulation:
        """Frames that differ only by their noise."""
        pattern, resistances = self.pattern, {}
        _check_size(count, pattern)
        for hz in pattern.frequencies:
            fields = self.head.solve(self.places_mm, self.head.conductivity(hz))
            contacts = CONTACT_OHMS * np.eye(pattern.electrodes)  # only a driven electrode senses its own
            resistances[hz] = fields.resistance + contacts + self._change(fields, hz)
        volts = self.amperes * readings(pattern, resistances)
        sd = rms(volts[~pattern.senses_driven]) * 10 ** (self.snr_db / -20)

        def frames() -> Iterator[Frame]:
            rng = np.random.default_rng(self.seed)
            for k in range(count):
                yield Frame(pattern, rng.normal(volts, sd), self.amperes, k / self.rate, emulated=True)

        return Simulation(pattern, count, frames)

    def night(self, hours: float, onset_hours: float, growth_hours: float) -> Simulation:
        """At the highest frequency, on the channels that sense on no driven electrode."""
        hz = self.pattern.frequencies[-1]
        pattern = self.pattern.select((self.pattern.hz == hz) & ~self.pattern.senses_driven)
        _check_size(3600 * hours * self.rate, pattern)
        fields, growth = self.head.solve(self.places_mm, self.head.conductivity(hz)), None
        if ml := sum(lesion.ml for lesion in self.lesions):
            changes = [self._change(fields, hz, share) for share in (1 / 3, 1)]
            growth = Growth(3600 * onset_hours, 3600 * growth_hours, (ml / 3, ml), changes)
        sleeper = Sleeper.of_fields(fields)
        night = Night(
            sleeper, pattern, hours, seed=self.seed, snr_db=self.snr_db, rate=self.rate, growth=growth
        )

        def frames() -> Iterator[Frame]:
            for frame in night.frames():
                yield Frame(pattern, self.amperes * frame.ohms, self.amperes, frame.seconds, emulated=True)

        return Simulation(pattern, night.count, frames)

    def _change(self, fields: Any, hz: float, share: float = 1.0) -> Reals:
        changes = [fields.change(replace(lesion, ml=share * lesion.ml), hz) for lesion in self.lesions]
        return sum(changes, np.zeros_like(fields.resistance))


def _check_size(count: float, pattern: Pattern) -> None:
    if count * pattern.channels > MAX_READINGS:
        raise InputError(
            f"{count:.0f} frames of {pattern.channels} channels are over {MAX_READINGS:.0e} readings: "
            "ask for fewer, or for a lower rate"
        )
