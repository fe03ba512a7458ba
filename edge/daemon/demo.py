"""The choice of simulated cases that `demo --keep` offers on the page."""

from dataclasses import replace
from threading import Lock

import numpy as np

from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.verdicts.classifier import Scan
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.frame import Frame

UNPLUGGED = "cable unplugged"
LOOSE = "loose electrode"
LOOSE_POSITION = 4


class DemoCases:
    def __init__(self, daemon: Daemon, emulator: Emulator) -> None:
        self._daemon, self._emulator, self._lock = daemon, emulator, Lock()
        self._samples = {sample.name: sample for sample in daemon.exam.classifier.bundle.samples}
        self._lent: Scan | None = None
        self.cases = [*self._samples, LOOSE, UNPLUGGED]
        self.case = self.cases[0]
        self.play(self.case)

    def play(self, case: str) -> None:
        with self._lock:
            if case == UNPLUGGED:
                self._emulator.unplug()
            elif case == LOOSE:
                self._emulator.play(_loosened(self._frames[0]))
            else:
                self._play_sample(self._samples[case])
            if self.case == UNPLUGGED != case:
                self._emulator.plug()
            self.case = case

    def _play_sample(self, sample: Sample) -> None:
        """A case about a change brings its own baseline, and takes it away again."""
        daemon, exam, reference = self._daemon, self._daemon.exam, sample.reference
        activity = daemon.activity
        daemon.begin("idle")
        self._frames: list[Frame] = sample.frames
        self._emulator.play(self._frames)
        if reference:
            exam.take_baseline(lambda: reference)
            self._lent = exam.baseline
        elif self._lent and exam.baseline is self._lent:
            exam.take_baseline(None)
        daemon.begin(activity)


def _loosened(frame: Frame) -> list[Frame]:
    """An electrode that has lost contact passes no current, and its input floats."""
    pattern, random = frame.pattern, np.random.default_rng(0)
    driven, sensed = pattern.currents[:, LOOSE_POSITION] != 0, pattern.sensing[:, LOOSE_POSITION]
    floating = 5 * np.abs(frame.volts).max() * random.uniform(0.5, 1, (16, pattern.channels))
    return [replace(frame, volts=np.where(driven, 0, frame.volts) + sensed * each) for each in floating]
