"""Sciospec's EIT-16, -32, -64 and -128, on their full-speed USB port."""

import math
from time import monotonic

import numpy as np

from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.drivers.base import TICK_SECONDS, Driver
from stroke_eit.firmware_interface.drivers.serial_link import SerialLink
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.limit import check_current
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols import sciospec
from stroke_eit.firmware_interface.protocols.sciospec import Assembler, Parser, Potentials, Status

BURST_SECONDS = 1.0


class SciospecDriver(Driver):
    """The device has no keep-alive, so it is asked for one short burst of frames after another."""

    def __init__(self, profile: Profile) -> None:
        hz, amperes, rate = sorted(profile.hz), profile.amperes_rms, profile.frames_per_second
        if not hz or hz[0] < 100 or hz[-1] > 1e6 or not np.allclose(hz, np.linspace(hz[0], hz[-1], len(hz))):
            raise SetupError("for a Sciospec, set hz in the profile: evenly spaced, from 100 to 1000000")
        if not 1e-7 <= amperes <= 1e-2 or rate > 100:
            raise SetupError("for a Sciospec, amperes_rms is 1e-7 to 0.01, and frames_per_second at most 100")
        try:
            electrodes = profile.wired_pattern().electrodes
            pairs = [(i + 1, (i + profile.skip + 1) % electrodes + 1) for i in range(electrodes)]
            self._assembler = Assembler(pairs, hz, amperes, electrodes)
        except InputError as error:
            raise SetupError(str(error)) from error
        # Whether the device's amplitude is peak or rms is not published. As rms it is the larger current.
        check_current(self._assembler.channels.pattern, amperes, profile.subject, "lower amperes_rms")
        super().__init__(profile, SerialLink(profile, default_baud=115_200))
        self._burst = math.ceil(rate * BURST_SECONDS)
        self._setup = sciospec.setup_commands(pairs, hz, amperes, rate, self._burst)
        self._pause = 1 / rate + BURST_SECONDS
        self.patience_seconds += 2 / rate
        self._parser, self._awaited, self._due = Parser(), 0, 0.0

    def begin(self) -> None:
        """Every setting must be acknowledged, or the device might run with an earlier, larger current."""
        self.link.write(sciospec.STOP)
        while self.read(TICK_SECONDS):
            pass
        self._parser = Parser()
        for command in self._setup:
            self.link.write(command)
            codes: list[int] = []
            while sciospec.DONE not in codes:
                messages = self._parser.feed(self.read(TICK_SECONDS))
                codes = [_accepted(each, command) for each in messages if isinstance(each, Status)]
        self._assembler.restart()
        self._awaited = 0

    def decode(self, data: bytes) -> list[Frame]:
        frames, damaged = [], self._parser.damaged
        for message in self._parser.feed(data):
            if isinstance(message, Potentials):
                self._due = monotonic() + self._pause
                self._awaited -= self._assembler.is_last(message)
                frames.append(self._assembler.add(message))
            else:
                _accepted(message, sciospec.START)
        self.damaged += self._parser.damaged - damaged
        self.lost = self._assembler.lost
        return [frame for frame in frames if frame]

    def keep_alive(self) -> None:
        """Nothing marks the end of a burst, so it is over when its frames have come, or after a pause."""
        if self._awaited <= 0 or monotonic() >= self._due:
            self._awaited, self._due = self._burst, monotonic() + self._pause
            self.link.write(sciospec.STOP + sciospec.START)

    def end(self) -> None:
        self.link.write(sciospec.STOP)


def _accepted(status: Status, command: bytes) -> int:
    if reason := sciospec.REFUSALS.get(status.code):
        raise SetupError(
            f"the Sciospec refused the command {command.hex(' ').upper()} ({reason}): "
            "check electrodes, hz, amperes_rms and frames_per_second in the profile"
        )
    return status.code
