"""The choice of simulated cases that `demo --keep` offers on the page."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import cycle
from time import monotonic

import numpy as np

from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.frame import Frame

NIGHT = "a night, at speed"
UNPLUGGED = "cable unplugged"
LOOSE = "loose electrode"
LOOSE_POSITION = 4


class RecordedTime(WireFirmware):
    """Sends each frame's own time where it has one, so that a night can be played faster than it passed."""

    def measure(self, subject: Frame) -> bytes:
        if subject.seconds is not None:
            self._born = monotonic() - subject.seconds - 5e-4  # its clock counts whole milliseconds
        return super().measure(subject)


class DemoCases:
    """Each sample, and the night, is a subject of its own. The faults befall whoever is there.

    The emulator must not loop. `night` makes the frames of a night, which carry their own time.
    """

    def __init__(
        self, daemon: Daemon, emulator: Emulator, night: Callable[[], Iterable[Frame]] | None = None
    ) -> None:
        self._daemon, self._emulator, self._night = daemon, emulator, night
        self._samples = {sample.name: sample for sample in daemon.exam.classifier.bundle.samples}
        self.cases = [*self._samples, *[NIGHT] * bool(night), LOOSE, UNPLUGGED]
        self.case = self._subject = self.cases[0]
        daemon.prepare = self._prepare
        self.play(self.case)

    def play(self, case: str) -> None:
        with self._daemon.lock:
            before, self.case = self.case, case
            if case == UNPLUGGED:
                self._emulator.unplug()
            elif case == LOOSE:
                sample = self._samples.get(self._subject) or self._samples[self.cases[0]]
                self._emulator.play(cycle(_loosened(sample.frames[0])))
            elif case == self._subject != NIGHT and before in (LOOSE, UNPLUGGED):
                self._emulator.play(cycle(self._samples[case].frames))
            else:
                self._change_subject(case)
            if before == UNPLUGGED != case:
                self._emulator.plug()

    def _change_subject(self, case: str) -> None:
        daemon, self._subject = self._daemon, case
        activity, recorder = daemon.activity, daemon.exam.recorder
        while alarm := daemon.latch.alarm:
            daemon.acknowledge(alarm.number)
        if recorder.exam:
            daemon.new_exam()
        else:  # the operator has just filled in the form
            daemon.new_exam(recorder.details.note, recorder.details.setup.weak_side, recorder.details.code)
        daemon.begin("baseline" if case == NIGHT else "idle" if activity == "idle" else "contacts")

    def _prepare(self, exam: OpenExam) -> None:
        """A case about a change brings its baseline to every exam, and the night starts again."""
        sample = self._samples.get(self._subject)
        if sample and (reference := sample.reference):
            exam.use_reference(lambda: reference)
        if self.case != LOOSE:
            self._emulator.play(cycle(sample.frames) if sample else self._endless_night())

    def _endless_night(self) -> Iterator[Frame]:
        """In the morning the sleeper lies still, and time passes at its usual pace."""
        assert self._night
        frame = None
        for frame in self._night():
            yield frame
        yield from cycle([replace(frame, seconds=None)] if frame else [])


def _loosened(frame: Frame) -> list[Frame]:
    """An electrode that has lost contact passes no current, and its input floats."""
    pattern, random = frame.pattern, np.random.default_rng(0)
    driven, sensed = pattern.currents[:, LOOSE_POSITION] != 0, pattern.sensing[:, LOOSE_POSITION]
    floating = 5 * np.abs(frame.volts).max() * random.uniform(0.5, 1, (16, pattern.channels))
    return [replace(frame, volts=np.where(driven, 0, frame.volts) + sensed * each) for each in floating]
