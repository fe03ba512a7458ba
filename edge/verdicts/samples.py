"""The simulated cases that a bundle carries, for the demo and the self-test."""

from functools import cached_property

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.verdicts.verdict import Finding, Outcome
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

AMPERES = 50e-6  # within the patient limit at any frequency


class Sample(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    name: str
    expected: Outcome
    electrodes: int
    quadruples: list[tuple[int, int, int, int]]
    """Source, sink, plus and minus, counted from 0."""
    hz: list[float]
    ohms: list[float]
    reference_ohms: list[float] | None = None
    probabilities: dict[Finding, float] | None = None
    """What the model gave when it was exported."""

    @classmethod
    def of(
        cls, name: str, expected: Outcome, pattern: Pattern, ohms: Reals, reference: Reals | None
    ) -> "Sample":
        columns = (
            pattern.currents.argmax(axis=1),
            pattern.currents.argmin(axis=1),
            pattern.plus,
            pattern.minus,
        )
        return cls(
            name=name,
            expected=expected,
            electrodes=pattern.electrodes,
            quadruples=np.transpose(columns).tolist(),
            hz=pattern.hz.tolist(),
            ohms=ohms.tolist(),
            reference_ohms=None if reference is None else reference.tolist(),
        )

    @cached_property
    def pattern(self) -> Pattern:
        source, sink, plus, minus = np.transpose(self.quadruples)
        return Pattern.from_quadruples(self.electrodes, source, sink, plus, minus, self.hz)

    @property
    def frames(self) -> list[Frame]:
        return self._frames(self.ohms)

    @property
    def reference(self) -> list[Frame] | None:
        return None if self.reference_ohms is None else self._frames(self.reference_ohms)

    def _frames(self, ohms: list[float]) -> list[Frame]:
        return [Frame(self.pattern, np.multiply(ohms, AMPERES), AMPERES, emulated=True)]
