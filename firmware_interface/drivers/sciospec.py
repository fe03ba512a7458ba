"""Sciospec's EIT-16, -32, -64 and -128, on their full-speed USB port."""

import math
from time import monotonic

import numpy as np

from stroke_eit.errors import SetupError
from stroke_eit.firmware_interface.drivers.base import TICK_SECONDS, Driver
from stroke_eit.firmware_interface.drivers.serial_link import SerialLink
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.limit import check_current
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols import sciospec
from stroke_eit.firmware_interface.protocols.sciospec import Assembler, Parser, Status

BURST_SECONDS = 1.0
PAUSE_SECONDS = 2.0
"""A reply that is this late is not coming."""


class SciospecDriver(Driver):
    """The device has no keep-alive, so it is asked for one short burst of frames after another.

    After a boot it runs whatever settings it saved, perhaps a larger current and an endless burst. So it is
    started only while it is trusted to hold ours, and set up again when in doubt.
    """

    def __init__(self, profile: Profile) -> None:
        hz, amperes, rate = sorted(profile.hz), profile.amperes_rms, profile.frames_per_second
        if not hz or hz[0] < 100 or hz[-1] > 1e6 or not np.allclose(hz, np.linspace(hz[0], hz[-1], len(hz))):
            raise SetupError("for a Sciospec, set hz in the profile: evenly spaced, from 100 to 1000000")
        if not 1e-7 <= amperes <= 1e-2 or rate > 100:
            raise SetupError("for a Sciospec, amperes_rms is 1e-7 to 0.01, and frames_per_second at most 100")
        electrodes = profile.wired_pattern().electrodes
        pairs = [(source + 1, sink + 1) for source, sink in profile.pairs(electrodes)]
        self._assembler = Assembler(pairs, hz, amperes, electrodes, profile.reference_index(electrodes))
        # Whether the device's amplitude is peak or rms is not published. As rms it is the larger current.
        check_current(self._assembler.channels.pattern, amperes, profile.subject, "lower amperes_rms")
        frame_seconds = max(1 / rate, sciospec.sweep_seconds(len(pairs), hz))
        super().__init__(profile, SerialLink(profile, default_baud=115_200), frame_seconds)
        self._burst = math.ceil(BURST_SECONDS / frame_seconds)
        self._setup = sciospec.setup_commands(pairs, hz, amperes, rate, self._burst)
        self._parser, self._awaited, self._due = Parser(), 0, 0.0
        self._trusted = self._stopping = False

    def begin(self) -> None:
        while not self._set_up():
            pass
        self._assembler.restart()
        self._awaited, self._trusted, self._stopping = 0, True, False

    def decode(self, data: bytes) -> list[Frame]:
        frames, damaged = [], self._parser.damaged
        stopped = False
        for message in self._parser.feed(data):
            if isinstance(message, Status):
                self._trusted &= _accepted(message, sciospec.START) != sciospec.BOOTED
                stopped |= message.code == sciospec.DONE and self._stopping
            elif self._trusted:
                self._expect_more()
                self._awaited -= self._assembler.is_last(message)
                frames.append(self._assembler.add(message))
        # A boot's message can be lost, or hide in a reading that it cut short; the pause then shows it.
        self._trusted &= stopped or monotonic() < self._due
        if stopped and self._trusted:
            self._awaited, self._stopping = self._burst, False
            self._expect_more()
            self.link.write(sciospec.START)
        self.damaged += self._parser.damaged - damaged
        self.lost = self._assembler.lost
        return [frame for frame in frames if frame]

    def keep_alive(self) -> None:
        """Nothing marks the end of a burst, so it is over when its frames have come.

        START waits for the answer to STOP, so that any report of a boot has been read by then.
        """
        if not self._trusted:
            self.begin()
        if self._awaited <= 0 and not self._stopping:
            self._stopping = True
            self._expect_more()
            self.link.write(sciospec.STOP)

    def end(self) -> None:
        self.link.write(sciospec.STOP)

    def _expect_more(self) -> None:
        self._due = monotonic() + self.frame_seconds + PAUSE_SECONDS

    def _set_up(self) -> bool:
        """Whether every setting was acknowledged, with no boot since the first."""
        self.link.write(sciospec.STOP)
        while self.read(TICK_SECONDS):
            pass
        self._parser = Parser()
        for command in self._setup:
            self.link.write(command)
            codes: list[int] = []
            due = monotonic() + PAUSE_SECONDS
            while sciospec.DONE not in codes:
                messages = self._parser.feed(self.read(TICK_SECONDS))
                codes = [_accepted(each, command) for each in messages if isinstance(each, Status)]
                if sciospec.BOOTED in codes or (not codes and monotonic() > due):
                    return False
        return True


def _accepted(status: Status, command: bytes) -> int:
    if reason := sciospec.REFUSALS.get(status.code):
        raise SetupError(
            f"the Sciospec refused the command {command.hex(' ').upper()} ({reason}): "
            "check electrodes, hz, amperes_rms and frames_per_second in the profile"
        )
    return status.code
