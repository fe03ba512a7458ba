"""What a verdict rests on, and what was left out of it."""

from dataclasses import dataclass, field
from typing import Any

from stroke_eit.edge.scans.scan import Quadruple
from stroke_eit.edge.verdicts.scanner import Observation


@dataclass
class Record:
    dropped_frames: int = 0
    frequencies_hz: set[float] = field(default_factory=set)
    dropped_hz: set[float] = field(default_factory=set)
    lost_electrodes: set[int] = field(default_factory=set)
    missing_channels: set[Quadruple] = field(default_factory=set)

    def add(self, seen: Observation) -> None:
        self.frequencies_hz.update(seen.scan.frequencies)
        self.lost_electrodes.update(seen.scan.numbers[position] for position in seen.lost)
        for scan in filter(None, (seen.scan, seen.baseline)):
            self.dropped_hz.update(scan.dropped_hz)
            self.missing_channels.update(scan.missing)

    def fields(self) -> dict[str, Any]:
        """As a `Verdict` takes them."""
        return {
            name: tuple(sorted(each)) if isinstance(each, set) else each for name, each in vars(self).items()
        }
