"""A bundle's simulated cases on an emulated front end, for the demo."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np

from edge.bundle import Bundle
from firmware_interface.emulators import Emulator
from firmware_interface.frame import Frame

UNPLUGGED = "cable unplugged"
LOOSE = "loose electrode"
LOOSE_POSITION = 4


class Showcase:
    def __init__(self, bundle: Bundle, port: Path) -> None:
        self._frames = dict(_cases(bundle))
        self.cases = [*self._frames, UNPLUGGED]
        self.case = self.cases[0]
        self.emulator = Emulator(self._frames[self.case], link=port)
        self._lock = Lock()

    def play(self, case: str) -> None:
        with self._lock:
            if case == UNPLUGGED:
                self.emulator.unplug()
            else:
                self.emulator.play(self._frames[case])
                if self.case == UNPLUGGED:
                    self.emulator.plug()
            self.case = case


def baseline_of(case: str) -> str:
    return f"{case} (baseline)"


def _cases(bundle: Bundle) -> Iterator[tuple[str, Sequence[Frame]]]:
    for sample in bundle.samples:
        if sample.reference:
            yield baseline_of(sample.name), sample.reference
        yield sample.name, sample.frames
    yield LOOSE, _loosened(bundle.samples[0].frames[0])


def _loosened(frame: Frame) -> list[Frame]:
    """An electrode that has lost contact passes no current, and its input floats."""
    pattern, random = frame.pattern, np.random.default_rng(0)
    driven, sensed = pattern.currents[:, LOOSE_POSITION] != 0, pattern.sensing[:, LOOSE_POSITION]
    floating = 5 * np.abs(frame.volts).max() * random.uniform(0.5, 1, (16, pattern.channels))
    return [replace(frame, volts=np.where(driven, 0, frame.volts) + sensed * each) for each in floating]
